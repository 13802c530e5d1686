#include "compile/core_step.h"

#include "base/path.h"
#include "compile/unit_step.h"
#include "source/line_markers.h"

#define CORE_NAME "core.ii"

void add_core_step(UnitBuild *unit) {
    if (!unit->binding_core || !unit->binding_core->size) return;
    PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    Step *step = unit_new_step(unit, STEP_COMPILE, path_name(unit->host_command.items[0]), "pybind11",
                               without_preprocessor_flags(arena, unit->host_command));
    step->shared = true;
    prepare_host_compile(unit, step);
    STRS_ADD(arena, &step->argv, "-w", "-c", "-x", "c++-cpp-output", step_argument(arena, step, CORE_NAME),
             "-o", step_argument(arena, step, "core.o"));
    graph_add_input(build->graph, step, CORE_NAME, unit->binding_core);
    unit->core_object = graph_add_output(build->graph, step, "core.o");
    graph_submit(build->graph, step);
}

void expect_binding_core(UnitBuild *unit, Step *step) {
    const Plan *plan = unit->build->plan;
    if (!plan->link.count || unit->unit->object || !plan->abilities.links_binding_core ||
        unit->effects.debug_info || unit->effects.lto)
        return;
    unit->binding_core = graph_add_output(unit->build->graph, step, CORE_NAME);
}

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
