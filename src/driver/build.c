#include "driver/build.h"

#include "base/env.h"
#include "base/path.h"
#include "diagnose/explain/diagnose.h"
#include "driver/link_check.h"
#include "driver/overwrite.h"
#include "driver/report.h"
#include "driver/sidecar_dlls.h"
#include "driver/wheel_copy.h"
#include "os/files.h"
#include "plan/aged_flags.h"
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

static bool prepare(Arena *arena, const Machine *machine, Built *built, Strs *warnings, Error *error) {
    request_add_framework_flags(arena, &built->request);
    if (!request_configure(arena, machine, &built->request, warnings, error) ||
        !inputs_read(arena, machine, &built->request, &built->inputs, error) ||
        !toolchain_choose(arena, machine, &built->inputs.needs, &built->toolchain, error))
        return false;
    if (request_builder(&built->request)->repairs_aged_flags)
        adjust_aged_flags(arena, &built->toolchain, &built->inputs.flags, warnings);
    built->plan =
        plan_commands(arena, machine, &built->request, &built->inputs, &built->toolchain, real_disk());
    plan_describe_tools(arena, machine->env, &built->toolchain, &built->plan);
    return true;
}

static Digest delivery_stamp(const char *binary, const char *path) {
    Hasher hasher = cache_key("delivery");
    hash_str(&hasher, "binary", binary);
    hash_stamp(&hasher, path);
    return hash_end(&hasher);
}

// NULL if it stays in the cache.
static const char *delivery_path(Arena *arena, const Machine *machine, const Built *built) {
    const char *folder = built->request.output_dir;
    return folder ? path_join(arena, path_absolute(arena, machine->cwd, folder), built->plan.file_name)
                  : NULL;
}

static bool copy_binary(Arena *arena, const Machine *machine, const Built *built, Error *error) {
    const char *from = built->outcome.binary, *to = built->path;
    Bytes content;
    if (!os_map_file(from, &content))
        return fail(error, ERR_IO, "cannot read %s: %s", from, os_last_error(arena));
    Bytes copy = built->request.wheel_root ? wheel_copy(arena, machine, built, content) : content;
    bool written = cache_put_named(arena, to, copy, true) ||
                   fail(error, ERR_IO, "cannot write %s: %s", to, os_last_error(arena));
    os_unmap_file(content);
    return written;
}

// A record under the copy's stamp says that it is still what was put there, without reading it.
static bool deliver(Arena *arena, const Machine *machine, Built *built, Error *error) {
    const char *binary = built->path = built->outcome.binary;
    if (!built->request.output_dir) return true;
    const char *path = built->path = delivery_path(arena, machine, built), *folder = path_parent(arena, path);
    // Python would prefer an earlier build that has the interpreter's own suffix.
    if (built->request.abi3 && built->request.kind == KIND_MODULE) {
        const char *rival =
            str_format(arena, "%s/%s%s", folder, built->plan.name, built->toolchain.python->module_suffix);
        if (!check_not_read(arena, &built->plan, &built->outcome, rival, error)) return false;
        if (os_is_file(rival)) os_remove_tree(arena, rival);
    }
    bool shares_folder = request_builder(&built->request)->has_ninja_folder;
    if ((shares_folder && is_same_file(os_file_info(binary), os_file_info(path))) ||
        cache_get_record(arena, &machine->cache, delivery_stamp(binary, path), &(Bytes){0}))
        return true;
    if (!check_not_read(arena, &built->plan, &built->outcome, path, error)) return false;
    // That builder's callers may load this path too. As a second name for the same file it is not loaded
    // twice.
    bool linked =
        shares_folder && os_make_folders(arena, folder) && os_replace_with_link(arena, binary, path);
    if (!linked && !copy_binary(arena, machine, built, error)) return false;
    // Ninja would take our file for the one that its log describes.
    if (shares_folder) os_remove_tree(arena, path_join(arena, folder, ".ninja_log"));
    cache_put_record(arena, &machine->cache, delivery_stamp(binary, path), bytes_of(""));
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
    const char *folder = env_get(machine->env, "CUWELD_REPORT_DIR");
    for (size_t i = 0; folder && i < count; i++) {
        const char *path = str_format(arena, "%s/%s.json", folder, built[i].plan.name);
        if (!write_text(arena, machine, path, str_format(arena, "%s\n", report_json(arena, &built[i])),
                        error))
            return false;
    }
    return true;
}

// Whether the tools were at fault, so that choosing again may help. If not, the error gets its cause.
static bool blame_tools(Arena *arena, const Machine *machine, const Built *built, Error *error) {
    if (error->code == ERR_COMPILE_FAILED && toolchain_at_fault(arena, machine, &built->toolchain))
        return true;
    diagnose_build(arena, machine, &built->inputs.needs, &built->toolchain, error);
    return false;
}

static bool attempt(Arena *arena, const Machine *machine, BuildJob *job, bool *choose_again, Error *error) {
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
        for (size_t j = 0; j < COUNT_OF(outputs); j++)
            if (!check_not_named_input(arena, machine, &built[i], outputs[j], error)) return false;
        if (!check_kept_files(arena, machine, &built[i], error)) return false;
        plans[i] = built[i].plan;
        EACH(j, built[i].toolchain.notes)
            strs_add_new(arena, &execution.notes, built[i].toolchain.notes.items[j]);
    }
    strs_extend(arena, &execution.notes, relay.warnings);
    // Before compiling: an editor needs it most while the code is broken.
    if (options->compile_commands && !write_text(arena, machine, options->compile_commands,
                                                 report_compile_commands(arena, plans, count), error))
        return false;

    Machine relayed = *machine;
    relayed.events = (Events){relay_event, &relay};
    if (!execute(arena, &relayed, plans, count, &execution, outcomes, error)) {
        for (size_t i = 0; i < count; i++)
            if (outcomes[i].failed_status) *choose_again = blame_tools(arena, machine, &built[i], error);
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        built[i].outcome = outcomes[i];
        if (!link_check(arena, machine, &built[i], error) || !deliver(arena, machine, &built[i], error) ||
            !deliver_sidecar_dlls(arena, machine, &built[i], error))
            return false;
    }
    return build_write_reports(arena, machine, built, count, error);
}

Delivered build_delivered(const BuildJob *job, size_t index) {
    const Built *built = &job->built[index];
    return (Delivered){&built->plan, &built->outcome, built->path,
                       .is_edited = built->request.wheel_root != NULL,
                       .options = {.jobs = job->options.jobs, .verbose = job->options.verbose}};
}

static bool verify_all(Arena *arena, const Machine *machine, const BuildJob *job, Error *error) {
    for (size_t i = 0; i < job->count; i++) {
        Delivered delivered = build_delivered(job, i);
        if (!verify_if_asked(arena, machine, &delivered, error)) return false;
    }
    return true;
}

bool build_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    enum { MOST_ATTEMPTS = 4 };
    bool choose_again = true;
    for (int i = 0; i < MOST_ATTEMPTS && choose_again; i++) {
        choose_again = false;
        *error = (Error){.arena = error->arena};
        if (attempt(arena, machine, context, &choose_again, error))
            return verify_all(arena, machine, context, error);
    }
    return false;
}
