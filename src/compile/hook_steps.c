#include "compile/hook_steps.h"

#include "compile/unit_step.h"
#include "exec/runner.h"
#include "host/tools.h"
#include "lazy/embedding.h"
#include "lazy/symbols.h"
#include "os/files.h"

static Strs host_driver(const UnitBuild *unit) {
    Arena *arena = unit->build->run->arena;
    Strs command = unit->host_command;
    if (!command.count && unit->unit->kind == UNIT_NVCC)
        strs_add(arena, &command, unit->build->plan->nvcc_host);
    return with_only_target_flags(arena, command.count ? command : unit->unit->command);
}

static bool compile_hooks(StepTask *task, Completed *completed, Error *error) {
    Arena *arena = task->scratch;
    const char *path = own_executable(arena);
    Bytes program;
    if (!path || !os_read_file(arena, path, &program))
        return fail(error, ERR_IO, "cannot read the cuweld executable: %s", os_last_error(arena));
    return step_write(arena, task->step, EMBEDDED_PROGRAM_NAME, program, error) &&
           step_write(arena, task->step, "hooks.c", bytes_of(hooks_source(arena)), error) &&
           task_spawn(task, task->step->argv, completed, error);
}

void add_hooks_step(UnitBuild *unit) {
    Arena *arena = unit->build->run->arena;
    Step *step = unit_new_step(unit, STEP_HOOKS, "hooks", NULL, host_driver(unit));
    STRS_ADD(arena, &step->argv, "-x", "c", "-std=gnu11", "-D_GNU_SOURCE", "-O2", "-fPIC", "-w", "-c",
             "hooks.c", "-o", "hooks.o");
    step->perform = compile_hooks;
    step->shared = true;
    const char *program = own_executable(arena);
    Hasher settings = hash_begin();
    if (program) hash_tool(&settings, program);
    step->settings = hash_end(&settings);
    unit->hooks_object = graph_add_output(unit->build->graph, step, "hooks.o");
    graph_submit(unit->build->graph, step);
}

bool attach_hooks(UnitBuild *unit) {
    PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    if (!build->plan->lazy || !unit->unit->object || unit->hooks_object || unit->effects.lto ||
        !cuda_calls_of(arena, unit->host_object->path).takes_kernels)
        return false;
    add_hooks_step(unit);
    Step *step = unit_new_step(unit, STEP_HOOKS, "merge", "hooks", host_driver(unit));
    STRS_ADD(arena, &step->argv, "-r", "-nostdlib", hook_link_flag(arena), "host.o", "hooks.o", "-o",
             "unit.o");
    graph_add_input(build->graph, step, "host.o", unit->host_object);
    graph_add_input(build->graph, step, "hooks.o", unit->hooks_object);
    unit->host_object = graph_add_output(build->graph, step, "unit.o");
    graph_submit(build->graph, step);
    return true;
}
