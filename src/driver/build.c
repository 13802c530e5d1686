#include "driver/build.h"

#include "base/env.h"
#include "base/path.h"
#include "diagnose/explain/diagnose.h"
#include "driver/compile_commands.h"
#include "driver/deliver.h"
#include "driver/flag_repairs.h"
#include "driver/link_check.h"
#include "driver/overwrite.h"
#include "driver/report.h"
#include "host/journal.h"
#include "os/files.h"
#include "plan/configured.h"
#include "plan/plan_tools.h"
#include "plan/planner.h"
#include "toolchain/choose/choose.h"

// Warnings travel among the executor's notes, so that they too are silent on a cache hit.
typedef struct {
    Events events;
    Strs warnings;
} Relay;

static void relay_event(void *context, Event event) {
    const Relay *relay = context;
    if (event.kind == EVENT_NOTE && strs_contain(relay->warnings, event.text)) event.kind = EVENT_WARNING;
    if (relay->events.send) relay->events.send(relay->events.context, event);
}

static bool choose_tools(Arena *arena, const Machine *machine, Built *built, Error *error) {
    const Needs *needs = &built->inputs.needs;
    if (!request_builder(&built->request)->repairs_aged_code)
        return toolchain_choose(arena, machine, needs, &built->toolchain, error);
    return toolchain_choose_for_project(arena, machine, needs, &built->toolchain, &built->flag_repairs,
                                        error) &&
           repair_flags(arena, machine, &built->toolchain, &built->inputs.flags, &built->flag_repairs, error);
}

// So that the stock commands, by which it may be verified, have them too.
static void keep_repairs(Arena *arena, Built *built) {
    EACH(i, built->plan.units) {
        Unit *unit = &built->plan.units.items[i];
        if (built->outcome.units[i].repairs.count)
            *unit = unit_with_flags(arena, *unit, built->outcome.units[i].repair_flags);
    }
    built->plan.repairs.wanted = false;
}

static bool prepare(Arena *arena, const Machine *machine, Built *built, Strs *warnings, Error *error) {
    request_add_framework_flags(arena, &built->request);
    if (!request_configure(arena, machine, &built->request, warnings, error) ||
        !inputs_read(arena, machine, &built->request, &built->inputs, error) ||
        !choose_tools(arena, machine, built, error))
        return false;
    if (built->request.kernels.keeps_ptx)
        EACH(i, built->toolchain.archs) built->toolchain.archs.items[i].ptx = true;
    built->plan =
        plan_commands(arena, machine, &built->request, &built->inputs, &built->toolchain, real_disk());
    plan_describe_tools(arena, machine->env, &built->toolchain, &built->plan);
    return true;
}

static bool write_text(Arena *arena, const Machine *machine, const char *given, const char *text,
                       Error *error) {
    const char *path = path_absolute(arena, machine->cwd, given);
    return cache_put_named(arena, path, bytes_of(text), false) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

// One file for each result, since many processes of one command may build at once.
bool build_write_reports(Arena *arena, const Machine *machine, const Built *built, size_t count,
                         Error *error) {
    for (size_t i = 0; i < count; i++)
        EACH(j, built[i].flag_repairs.names)
            journal_add(machine->env, "repair", built[i].flag_repairs.names.items[j]);
    const char *folder = env_get(machine->env, "CUWELD_REPORT_DIR");
    for (size_t i = 0; folder && i < count; i++) {
        const char *path = str_format(arena, "%s/%s.json", folder, built[i].plan.name);
        if (!write_text(arena, machine, path, str_format(arena, "%s\n", report_json(arena, &built[i])),
                        error))
            return false;
    }
    return true;
}

// If the tools were at fault, choosing again may help. If not, the error gets its cause.
static void blame_tools(Arena *arena, const Machine *machine, const Built *built, Error *error) {
    error->may_pass =
        error->code == ERR_COMPILE_FAILED && toolchain_at_fault(arena, machine, &built->toolchain);
    if (!error->may_pass && !error->hint)
        diagnose_build(arena, machine, &built->inputs.needs, &built->toolchain, error);
}

static bool build_all(Arena *arena, const Machine *machine, BuildJob *job, Error *error) {
    size_t count = job->count;
    const BuildOptions *options = &job->options;
    Built *built = job->built = NEW_ARRAY(arena, Built, count);
    if (!count) return true;
    Plan *plans = NEW_ARRAY(arena, Plan, count);
    Outcome *outcomes = NEW_ARRAY(arena, Outcome, count);
    Relay relay = {.events = machine->events};
    const char *trace_file =
        options->trace_file ? options->trace_file : env_get(machine->env, "CUWELD_TRACE");
    ExecuteOptions execution = {.jobs = options->jobs, .verbose = options->verbose, .trace_file = trace_file};
    for (size_t i = 0; i < count; i++) {
        built[i] = (Built){.request = job->requests[i]};
        if (!prepare(arena, machine, &built[i], &relay.warnings, error)) return false;
        const char *outputs[] = {delivery_path(arena, machine, &built[i]), trace_file,
                                 options->compile_commands};
        if (!check_outputs(arena, machine, &built[i], outputs, COUNT_OF(outputs), error)) return false;
        plans[i] = built[i].plan;
        Strs notes = both_lists(arena, built[i].toolchain.notes, built[i].flag_repairs.notes);
        EACH(j, notes) strs_add_new(arena, &execution.notes, notes.items[j]);
    }
    strs_extend(arena, &execution.notes, relay.warnings);
    // Before compiling: an editor needs it most while the code is broken.
    if (options->compile_commands && !write_text(arena, machine, options->compile_commands,
                                                 compile_commands_json(arena, machine, built, count), error))
        return false;

    Machine relayed = *machine;
    relayed.events = (Events){relay_event, &relay};
    if (!execute(arena, &relayed, plans, count, &execution, outcomes, error)) {
        for (size_t i = 0; i < count; i++)
            if (outcomes[i].failed_status) blame_tools(arena, machine, &built[i], error);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        built[i].outcome = outcomes[i];
        keep_repairs(arena, &built[i]);
        bool replays =
            options->verbose && !outcomes[i].steps_run && !request_builder(&built[i].request)->of_framework;
        if (replays && outcomes[i].output && *outcomes[i].output)
            emit(machine->events, EVENT_OUTPUT, outcomes[i].output);
        if (!link_check(arena, machine, &built[i], error) || !deliver(arena, machine, &built[i], error))
            return false;
    }
    return build_write_reports(arena, machine, built, count, error);
}

bool build_describe_only(Arena *arena, const Machine *machine, const BuildJob *job, Error *error) {
    const char *path = job->options.compile_commands;
    Built *built = NEW_ARRAY(arena, Built, job->count);
    for (size_t i = 0; i < job->count; i++) {
        built[i].request = job->requests[i];
        if (!prepare(arena, machine, &built[i], &(Strs){0}, error) ||
            !check_outputs(arena, machine, &built[i], &path, 1, error))
            return false;
    }
    return write_text(arena, machine, path, compile_commands_json(arena, machine, built, job->count), error);
}

Delivered build_delivered(const BuildJob *job, size_t index) {
    const Built *built = &job->built[index];
    return (Delivered){&built->plan, &built->outcome, built->path,
                       .is_edited = built->request.wheel_root != NULL,
                       .options = {.jobs = job->options.jobs, .verbose = job->options.verbose}};
}

bool build_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    BuildJob *job = context;
    if (!build_all(arena, machine, job, error)) return false;
    for (size_t i = 0; i < job->count; i++) {
        Delivered delivered = build_delivered(job, i);
        if (!verify_if_asked(arena, machine, &delivered, error)) return false;
    }
    return true;
}
