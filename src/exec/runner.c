#include "exec/step.h"

#include "base/env.h"
#include "base/path.h"
#include "cache/lock.h"
#include "exec/remote/cluster.h"
#include "exec/step_faults.h"
#include "exec/step_key.h"
#include "host/windows_run.h"
#include "os/system.h"
#include "source/depfile.h"

enum { TURN_POLL_MS = 1000 };

const char *step_path(Arena *arena, const Step *step, const char *name) {
    return path_join(arena, step->folder, name);
}

const char *step_argument(Arena *arena, const Step *step, const char *name) {
    return step->in_cwd ? step_path(arena, step, name) : name;
}

static bool fail_to_read(Arena *arena, const Step *step, const char *name, Error *error) {
    return fail(error, ERR_IO, "cannot read %s, which %s should have written: %s", name, step->tool,
                os_last_error(arena));
}

bool step_read(Arena *arena, const Step *step, const char *name, Bytes *content, Error *error) {
    return os_read_file(arena, step_path(arena, step, name), content) ||
           fail_to_read(arena, step, name, error);
}

bool step_write(Arena *arena, const Step *step, const char *name, Bytes content, Error *error) {
    const char *path = step_path(arena, step, name);
    return os_write_file(path, content) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

bool step_spawn(Arena *scratch, Step *step, const Machine *machine, Strs argv, Completed *completed,
                Error *error) {
    if (step->cluster) {
        if (!cluster_run(scratch, step, argv, completed, error)) {
            step->stays_here = !error->code;
            return false;
        }
        step->cpu_time += completed->cpu_time;
        return true;
    }
    // Temporary files of a compiler that is killed then go with the folder.
    Strs env =
        strpbrk(step->folder, " ,$\"'`\\") ? step->env : env_with(scratch, step->env, "TMPDIR", step->folder);
    Command command = {.argv = argv,
                       .env = env,
                       .cwd = step->in_cwd ? step->site->cwd : step->folder,
                       .kill_switch = &step->kill_switch};
    if (ON_WINDOWS ? !windows_run(scratch, machine, command, step->folder, completed, error)
                   : !os_run(scratch, machine->processes, &command, completed, error))
        return false;
    if (os_was_killed(machine->processes, &step->kill_switch))
        return fail(error, ERR_INTERRUPTED, "interrupted");
    if (completed->peak_memory > step->peak_memory) step->peak_memory = completed->peak_memory;
    step->cpu_time += completed->cpu_time;
    return step_was_undisturbed(scratch, step, completed, error);
}

void step_take_turn(Step *step) {
    if (step->has_turn) return;
    os_monitor_enter(step->turns->monitor);
    while (!step->turns->free) os_monitor_wait(step->turns->monitor, TURN_POLL_MS);
    step->turns->free--;
    os_monitor_leave(step->turns->monitor);
    step->has_turn = true;
}

static void end_turn(Step *step) {
    if (!step->has_turn) return;
    step->has_turn = false;
    os_monitor_enter(step->turns->monitor);
    step->turns->free++;
    os_monitor_wake(step->turns->monitor);
    os_monitor_leave(step->turns->monitor);
}

static void publish(Step *step, const Port *output, Digest digest, uint64_t size) {
    output->artifact->path = step_path(step->arena, step, output->name);
    output->artifact->digest = digest;
    output->artifact->size = size;
}

void step_remove_outputs(Arena *scratch, const Step *step) {
    EACH(i, step->outputs) os_remove_tree(scratch, step_path(scratch, step, step->outputs.items[i].name));
}

void step_take_result(Arena *scratch, Step *step, StepResult result) {
    step->status = result.status;
    step->output = str_copy(step->arena, restore_root(scratch, step->site, result.output));
    step->note = str_copy(step->arena, result.note);
    step->manifest =
        (Bytes){str_slice(step->arena, result.manifest.data, result.manifest.size), result.manifest.size};
}

// NULL if the result was restored, else why not.
static const char *restore_result(Arena *scratch, Step *step, const Cache *cache, StepResult result,
                                  Map *seen) {
    const char *change = manifest_broken(scratch, step->site, result.manifest, seen);
    if (change) return change;
    for (size_t i = 0; !result.status && i < step->outputs.count; i++) {
        const char *path = step_path(scratch, step, step->outputs.items[i].name);
        StoredFile file = i < result.files.count ? result.files.items[i] : (StoredFile){.size = 1};
        if (file.size ? !cache_get_file(scratch, cache, file.digest, path, &file.size)
                      : !os_write_file(path, bytes_of(""))) {
            step_remove_outputs(scratch, step);
            return "its result was evicted or damaged";
        }
        publish(step, &step->outputs.items[i], file.digest, file.size);
    }
    step_take_result(scratch, step, result);
    return NULL;
}

// If not, `why` may say what is wrong with the newest result.
static bool restore(Arena *scratch, Step *step, const Cache *cache, const char **why) {
    Bytes record = {0};
    cache_get_record(scratch, cache, step->key, &record);
    StepResults results = results_read(scratch, record);
    Map seen = {0};
    EACH(i, results) {
        const char *obstacle = restore_result(scratch, step, cache, results.items[i], &seen);
        if (!obstacle) return true;
        if (!i) *why = obstacle;
    }
    return false;
}

static bool prepare_folder(Arena *scratch, Step *step) {
    // Without this link, warnings would only lack their source line.
    if (step->site->root) os_symlink(step->site->root, step_path(scratch, step, ROOT_ALIAS));
    EACH(i, step->inputs) {
        const Port *input = &step->inputs.items[i];
        const char *path = step_path(scratch, step, input->name);
        Bytes content;
        // gcc would record where a symbolic link leads, which differs from run to run.
        bool linked =
            os_replace_with_link(scratch, input->artifact->path, path) ||
            os_symlink(input->artifact->path, path) ||
            (os_read_file(scratch, input->artifact->path, &content) && os_write_file(path, content));
        if (!linked) return fail(&step->error, ERR_IO, "cannot write %s: %s", path, os_last_error(scratch));
    }
    return true;
}

// Takes the linker's list of files out of its standard output.
static Strs take_linked_files(Arena *scratch, const Step *step, Completed *completed) {
    Strs lines = str_split(scratch, completed->out.data, "\n"), files = {0};
    Buf rest = {.arena = scratch};
    EACH(i, lines) {
        const char *line = lines.items[i], *open = strrchr(line, '(');
        // "archive(member)", "(archive)member" and "-lname (file)" occur too.
        Strs spellings = str_split(scratch, line, open ? "()" : "");
        bool is_file = path_below(line, step->folder) != NULL;
        for (size_t j = 0; !is_file && j <= spellings.count; j++) {
            const char *name = j ? spellings.items[j - 1] : line;
            is_file = os_is_file(path_join(scratch, step->site->cwd, name));
            if (is_file) strs_add(scratch, &files, name);
        }
        if (!is_file && !strstr(line, ": mode ")) buf_format(&rest, "%s\n", line);
    }
    completed->out = buf_bytes(&rest);
    return files;
}

static bool write_portable_manifest(Arena *scratch, Step *step, Observation seen) {
    Buf manifest = {.arena = scratch};
    seen.portable = step->portable;
    if (step->quality != MANIFEST_SOUND ||
        manifest_write(scratch, step->site, &seen, &manifest, &(const char *){0}) != MANIFEST_SOUND)
        manifest.size = 0;
    return step_write(scratch, step, PORTABLE_MANIFEST_NAME, buf_bytes(&manifest), &step->error);
}

static bool write_manifest(Arena *scratch, Step *step, Strs linked_files) {
    Observation seen = {.other_files = linked_files,
                        .code_only = step->relocatable,
                        .shows_root =
                            step->shows_root || (step->relocatable && step_key_has_root(scratch, step)),
                        .scans_installed = step->assembles};
    bool listed = true;
    strs_extend(scratch, &seen.other_files, step->effects->named_files);
    strs_extend(scratch, &seen.search_dirs, step->search_dirs);
    if (step->reads == READS_SOURCES) {
        Bytes depfile = {"", 0};
        os_read_file(scratch, step_path(scratch, step, DEPFILE_NAME), &depfile);
        Strs files = depfile_prerequisites(scratch, depfile.data);
        listed = files.count;
        seen.source = step->source;
        seen.names = step->looked_for;
        seen.forced_includes = step->effects->forced_includes;
        EACH(i, files) {
            if (!path_below(files.items[i], step->folder)) strs_add(scratch, &seen.files, files.items[i]);
        }
        strs_extend(scratch, &seen.search_dirs, step->effects->include_dirs);
    } else {
        seen.names = step->effects->libraries;
        strs_extend(scratch, &seen.search_dirs, step->effects->library_dirs);
    }
    Buf manifest = {.arena = scratch};
    step->quality = manifest_write(scratch, step->site, &seen, &manifest, &step->quality_detail);
    step->quality_detail = str_copy(step->arena, step->quality_detail);
    step->manifest = (Bytes){str_slice(step->arena, manifest.data, manifest.size), manifest.size};
    if (!listed && step->quality < MANIFEST_UNSURE) step->quality = MANIFEST_UNSURE;
    if (step->effects->names_time && step->quality < MANIFEST_DATED) step->quality = MANIFEST_DATED;
    return !step->portable || write_portable_manifest(scratch, step, seen);
}

static bool run_command(Arena *scratch, Step *step, const Machine *machine) {
    Completed completed = {0};
    step->ran = true;
    if (!step->in_process && !prepare_folder(scratch, step)) return false;
    if (step->perform ? !step->perform(scratch, step, machine, &completed, &step->error)
                      : !step_spawn(scratch, step, machine, step->argv, &completed, &step->error))
        return false;
    Strs linked_files =
        step->reads == READS_LIBRARIES ? take_linked_files(scratch, step, &completed) : (Strs){0};
    const char *output = str_format(scratch, "%s%s", completed.out.data, completed.err.data);
    output = str_replace(scratch, output, str_format(scratch, "%s/", step->folder), "");
    if (ON_WINDOWS)
        output = str_replace(scratch, output, path_native(scratch, step_path(scratch, step, "")), "");
    step->output = str_copy(step->arena, restore_root(scratch, step->site, output));
    step->status = completed.status;
    if (completed.signal)
        return fail(&step->error, ERR_TOOL_FAILED, "%s was killed by signal %d while it worked on %s",
                    step->tool, completed.signal, step->subject);
    return step->status || step->reads == READS_INPUTS || write_manifest(scratch, step, linked_files);
}

// Publishes the outputs, and stores the result if it will hold.
static bool collect(Arena *scratch, Step *step, const Cache *cache) {
    // The key was made before the source was read.
    if (step->source && !digest_equal(step->key, step_key(scratch, step).whole)) {
        step->quality = MANIFEST_OVERTAKEN;
        step->quality_detail = step->source;
    }
    bool storable =
        !step->uncached && step->quality == MANIFEST_SOUND &&
        (!step->status || (step->keeps_failure && strstr(step->output, "error") &&
                           !strstr(step->output, "fatal") && !strstr(step->output, "atastrophic")));
    StepResult result = {.manifest = step->manifest,
                         .status = step->status,
                         .output = alias_root(scratch, step->site, step->output),
                         .note = step->note};
    for (size_t i = 0; !step->status && i < step->outputs.count; i++) {
        const char *name = step->outputs.items[i].name, *path = step_path(scratch, step, name);
        StoredFile file;
        if (!digest_of_file(path, &file.digest, &file.size))
            return fail_to_read(scratch, step, name, &step->error);
        publish(step, &step->outputs.items[i], file.digest, file.size);
        PUSH(scratch, &result.files, file);
        if (storable && file.size && cache_put_file(scratch, cache, file.digest, path))
            step->bytes_stored += file.size;
    }
    if (storable) step->bytes_stored += result_store(scratch, cache, step->key, result);
    return !step->status;
}

static bool restore_or_run(Arena *scratch, Step *step, const Machine *machine, Announcer announcer,
                           CacheLock *lock) {
    const Cache *cache = &machine->cache;
    if (!os_is_folder(path_parent(scratch, step->folder)))
        return fail(&step->error, ERR_CACHE_UNUSABLE, "%s was removed during the build", step->folder);
    if (!os_make_folders(scratch, step->folder))
        return fail(&step->error, ERR_IO, "cannot create %s: %s", step->folder, os_last_error(scratch));
    StepKey key = step_key(scratch, step);
    step->key = key.whole;
    const char *why = step->uncached ? "its flags have effects that the cache cannot keep" : NULL;
    if (!step->uncached && restore(scratch, step, cache, &why)) return !step->status;
    if (!step->uncached && step->shared) {
        Waiter waiter = {.processes = machine->processes, .kill_switch = &step->kill_switch};
        if (!cache_lock(scratch, cache_lock_path(scratch, cache, step->key), waiter, lock)) return false;
        if (restore(scratch, step, cache, &why)) return !step->status;
    }
    if (step->fetch && step->fetch(scratch, step, machine)) return collect(scratch, step, cache);
    if (step->only_fetches) return false;
    if (!step->auxiliary) {
        const char *difference = step_key_explain(scratch, cache, step, &key);
        announcer.announce(announcer.context, step, why ? why : difference);
    }
    return run_command(scratch, step, machine) && collect(scratch, step, cache);
}

bool step_run(Step *step, const Machine *machine, Announcer announcer) {
    Arena *scratch = arena_new();
    CacheLock lock = {0};
    bool done = restore_or_run(scratch, step, machine, announcer, &lock);
    cache_unlock(&lock);
    arena_free(scratch);
    end_turn(step);
    return done;
}
