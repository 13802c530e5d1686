#include "compile/core_step.h"

#include "base/path.h"
#include "compile/unit_step.h"
#include "source/line_markers.h"

#define CORE_NAME "core.ii"

enum { CORE_SECONDS = 2 }; // more than other text of its size takes

// Without debug information, which would tie it to this folder.
static void prepare_core_compile(const UnitBuild *unit, Step *step) {
    UnitBuild *plain = NEW(unit->build->run->arena, UnitBuild);
    *plain = *unit;
    plain->effects.debug_info = false;
    prepare_host_compile(plain, step);
    if (unit->has_line_tables) strs_add(unit->build->run->arena, &step->argv, "-g0");
}

void add_core_step(UnitBuild *unit) {
    if (!unit->binding_core || !unit->binding_core->size) return;
    PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    Step *step = unit_new_step(unit, STEP_COMPILE, path_name(unit->host_command.items[0]), "pybind11",
                               without_preprocessor_flags(arena, unit->host_command));
    step->shared = true;
    if (!step->cost.is_measured) step->cost.seconds += CORE_SECONDS;
    prepare_core_compile(unit, step);
    STRS_ADD(arena, &step->argv, "-w", "-c", "-x", "c++-cpp-output", step_argument(arena, step, CORE_NAME),
             "-o", step_argument(arena, step, "core.o"));
    graph_add_input(build->graph, step, CORE_NAME, unit->binding_core);
    unit->core_object = graph_add_output(build->graph, step, "core.o");
    graph_submit(build->graph, step);
}

void expect_binding_core(UnitBuild *unit, Step *step) {
    const Plan *plan = unit->build->plan;
    if (!plan->link.count || unit->unit->object || !plan->abilities.links_binding_core ||
        (unit->effects.debug_info && !unit->has_line_tables) || unit->effects.lto)
        return;
    unit->binding_core = graph_add_output(unit->build->graph, step, CORE_NAME);
    if (unit->costs.of_bindings > 0)
        step->cost.seconds += CORE_SECONDS; // the graph does not have that step yet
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
