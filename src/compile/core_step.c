#include "compile/core_step.h"

#include "base/path.h"
#include "compile/preprocess.h"
#include "compile/unit.h"
#include "source/line_markers.h"

#define CORE_NAME "core.ii"

static void add_compile_step(UnitBuild *unit) {
    Build *build = unit->build;
    Arena *arena = build->run->arena;
    Step *step = unit_new_step(unit, path_name(unit->host_command.items[0]), "pybind11",
                               without_preprocessor_flags(arena, unit->host_command));
    step->rank = RANK_CXX;
    step->shared = true;
    prepare_host_compile(unit, step);
    STRS_ADD(arena, &step->argv, "-w", "-c", "-x", "c++-cpp-output", step_argument(arena, step, CORE_NAME),
             "-o", step_argument(arena, step, "core.o"));
    step_add_input(build, step, CORE_NAME, unit->binding_core);
    unit->core_object = step_add_output(build, step, "core.o");
    graph_submit(build->run->graph, step);
}

static void text_finished(Step *step) {
    UnitBuild *unit = step->context;
    if (step->state == STEP_DONE && unit->binding_core->size) add_compile_step(unit);
    unit_step_finished(step);
}

void expect_binding_core(UnitBuild *unit, Step *step) {
    const Plan *plan = unit->build->plan;
    if (!plan->link.count || unit->unit->object || plan->clang || unit->effects.debug_info ||
        unit->effects.lto)
        return;
    unit->binding_core = step_add_output(unit->build, step, CORE_NAME);
    step->finished = text_finished;
}

bool parts_binding_core(const Step *step) { return step->finished == text_finished; }

// Units that differ only in their own files then have one text.
static const char *name_for_any_unit(Arena *arena, const char *file, void *context) {
    const Plan *plan = ((const UnitBuild *)context)->build->plan;
    return is_library_header(arena, plan->narrowable_dirs, path_absolute(arena, plan->cwd, file)) ? file
                                                                                                  : "source";
}

bool write_binding_core(Arena *scratch, const Step *step, Bytes text, Error *error) {
    return step_write(scratch, step, CORE_NAME,
                      rename_marked_files(scratch, text, name_for_any_unit, step->context), error);
}
