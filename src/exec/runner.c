#include "exec/runner.h"

#include "base/env.h"
#include "base/path.h"
#include "cache/lock.h"
#include "exec/remote/cluster.h"
#include "exec/step_faults.h"
#include "exec/step_key.h"
#include "host/windows_run.h"
#include "source/depfile.h"

bool task_spawn(StepTask *task, Strs argv, Completed *completed, Error *error) {
    const Step *step = task->step;
    const Machine *machine = task->machine;
    Arena *scratch = task->scratch;
    if (task->travels) {
        if (!cluster_run(task, argv, completed, error)) {
            task->handed_back = !error->code;
            return false;
        }
        step->result->cpu_time += completed->cpu_time;
        return true;
    }
    // Temporary files of a compiler that is killed then go with the folder.
    Strs env =
        strpbrk(step->folder, " ,$\"'`\\") ? step->env : env_with(scratch, step->env, "TMPDIR", step->folder);
    Command command = {.argv = argv,
                       .env = env,
                       .cwd = step->in_cwd ? step->site->cwd : step->folder,
                       .kill_switch = &task->kill_switch};
    if (ON_WINDOWS ? !windows_run(scratch, machine, command, step->folder, completed, error)
                   : !os_run(scratch, machine->processes, &command, completed, error))
        return false;
    if (os_was_killed(machine->processes, &task->kill_switch))
        return fail(error, ERR_INTERRUPTED, "interrupted");
    if (completed->peak_memory > step->result->peak_memory)
        step->result->peak_memory = completed->peak_memory;
    step->result->cpu_time += completed->cpu_time;
    return step_was_undisturbed(scratch, step, completed, error);
}

static void publish(const Step *step, const Port *output, Digest digest, uint64_t size) {
    output->artifact->path = step_path(step->result->arena, step, output->name);
    output->artifact->digest = digest;
    output->artifact->size = size;
}

void task_take_result(StepTask *task, CachedResult cached) {
    StepResult *result = task->step->result;
    Arena *arena = result->arena;
    result->status = cached.status;
    result->output = str_copy(arena, restore_root(task->scratch, task->step->site, cached.output));
    result->notes =
        (StepNotes){cached.notes.narrowed, strs_copy(arena, cached.notes.lost_names),
                    str_copy(arena, cached.notes.fallback), strs_copy(arena, cached.notes.files_read)};
    result->manifest =
        (Bytes){str_slice(arena, cached.manifest.data, cached.manifest.size), cached.manifest.size};
}

// NULL if the result was restored, else why not.
static const char *restore_result(StepTask *task, CachedResult result, Map *seen) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;

    const char *change = manifest_broken(scratch, step->site, result.manifest, seen);
    if (change) return change;
    for (size_t i = 0; !result.status && i < step->outputs.count; i++) {
        const char *path = step_path(scratch, step, step->outputs.items[i].name);
        StoredFile file = i < result.files.count ? result.files.items[i] : (StoredFile){.size = 1};
        if (file.size ? !cache_get_file(scratch, &task->machine->cache, file.digest, path, &file.size)
                      : !os_write_file(path, bytes_of(""))) {
            step_remove_outputs(scratch, step);
            return "its result was evicted or damaged";
        }
        publish(step, &step->outputs.items[i], file.digest, file.size);
    }
    task_take_result(task, result);
    return NULL;
}

// If not, `why` may say what is wrong with the newest result.
static bool restore(StepTask *task, const char **why) {
    Bytes record = {0};
    cache_get_record(task->scratch, &task->machine->cache, task->step->result->key, &record);
    CachedResults results = results_read(task->scratch, record);
    Map seen = {0};
    EACH(i, results) {
        const char *obstacle = restore_result(task, results.items[i], &seen);
        if (!obstacle) return true;
        if (!i) *why = obstacle;
    }
    return false;
}

static bool prepare_folder(Arena *scratch, const Step *step) {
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
        if (!linked)
            return fail(&step->result->error, ERR_IO, "cannot write %s: %s", path, os_last_error(scratch));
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

static bool write_portable_manifest(Arena *scratch, const Step *step, Observation seen) {
    Buf manifest = {.arena = scratch};
    seen.portable = step->portable;
    if (step->result->quality != MANIFEST_SOUND ||
        manifest_write(scratch, step->site, &seen, &manifest, &(const char *){0}) != MANIFEST_SOUND)
        manifest.size = 0;
    return step_write(scratch, step, PORTABLE_MANIFEST_NAME, buf_bytes(&manifest), &step->result->error);
}

static bool write_manifest(StepTask *task, Strs linked_files) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    StepResult *result = step->result;
    Observation seen = {.other_files = linked_files,
                        .code_only = step->relocatable,
                        .shows_root =
                            task->shows_root || (step->relocatable && step_key_has_root(scratch, step)),
                        .scans_installed = step->kind == STEP_STOCK};
    bool listed = true;
    strs_extend(scratch, &seen.other_files, step->effects->named_files);
    strs_extend(scratch, &seen.search_dirs, step->search_dirs);
    if (step->traits->reads == READS_SOURCES) {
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
    result->quality = manifest_write(scratch, step->site, &seen, &manifest, &result->quality_detail);
    result->quality_detail = str_copy(result->arena, result->quality_detail);
    result->manifest = (Bytes){str_slice(result->arena, manifest.data, manifest.size), manifest.size};
    if (!listed && result->quality < MANIFEST_UNSURE) result->quality = MANIFEST_UNSURE;
    if (step->effects->names_time && result->quality < MANIFEST_DATED) result->quality = MANIFEST_DATED;
    return !step->portable || write_portable_manifest(scratch, step, seen);
}

static bool run_command(StepTask *task) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    StepResult *result = step->result;
    Completed completed = {0};
    result->ran = true;
    if (step->kind != STEP_UPLOAD && !prepare_folder(scratch, step)) return false;
    if (step->perform ? !step->perform(task, &completed, &result->error)
                      : !task_spawn(task, step->argv, &completed, &result->error))
        return false;
    Strs linked_files =
        step->traits->reads == READS_LIBRARIES ? take_linked_files(scratch, step, &completed) : (Strs){0};
    const char *output = str_format(scratch, "%s%s", completed.out.data, completed.err.data);
    output = str_replace(scratch, output, str_format(scratch, "%s/", step->folder), "");
    if (ON_WINDOWS)
        output = str_replace(scratch, output, path_native(scratch, step_path(scratch, step, "")), "");
    result->output = str_copy(result->arena, restore_root(scratch, step->site, output));
    result->status = completed.status;
    if (completed.signal)
        return fail(&result->error, ERR_TOOL_FAILED, "%s was killed by signal %d while it worked on %s",
                    step->tool, completed.signal, step->subject);
    return result->status || step->traits->reads == READS_INPUTS || write_manifest(task, linked_files);
}

// Publishes the outputs, and stores the result if it will hold.
static bool collect(Arena *scratch, const Step *step, const Cache *cache) {
    StepResult *result = step->result;
    // The key was made before the source was read.
    if (step->source && !digest_equal(result->key, step_key(scratch, step).whole)) {
        result->quality = MANIFEST_OVERTAKEN;
        result->quality_detail = step->source;
    }
    bool storable =
        !result->uncached && result->quality == MANIFEST_SOUND &&
        (!result->status || (step->traits->keeps_failure && strstr(result->output, "error") &&
                             !strstr(result->output, "fatal") && !strstr(result->output, "atastrophic")));
    CachedResult cached = {.manifest = result->manifest,
                           .status = result->status,
                           .output = alias_root(scratch, step->site, result->output),
                           .notes = result->notes};
    for (size_t i = 0; !result->status && i < step->outputs.count; i++) {
        const char *name = step->outputs.items[i].name, *path = step_path(scratch, step, name);
        StoredFile file;
        if (!digest_of_file(path, &file.digest, &file.size))
            return step_fail_to_read(scratch, step, name, &result->error);
        publish(step, &step->outputs.items[i], file.digest, file.size);
        PUSH(scratch, &cached.files, file);
        if (storable && file.size && cache_put_file(scratch, cache, file.digest, path))
            result->bytes_stored += file.size;
    }
    if (storable) result->bytes_stored += result_store(scratch, cache, result->key, cached);
    return !result->status;
}

static bool restore_or_run(StepTask *task, CacheLock *lock) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    StepResult *result = step->result;
    const Cache *cache = &task->machine->cache;
    if (!os_is_folder(path_parent(scratch, step->folder)))
        return fail(&result->error, ERR_CACHE_UNUSABLE, "%s was removed during the build", step->folder);
    if (!os_make_folders(scratch, step->folder))
        return fail(&result->error, ERR_IO, "cannot create %s: %s", step->folder, os_last_error(scratch));
    StepKey key = step_key(scratch, step);
    result->key = key.whole;
    const char *why = step->uncached ? "its flags have effects that the cache cannot keep" : NULL;
    if (!step->uncached && restore(task, &why)) return !result->status;
    if (!step->uncached && step->shared) {
        Waiter waiter = {.processes = task->machine->processes, .kill_switch = &task->kill_switch};
        if (!cache_lock(scratch, cache_lock_path(scratch, cache, result->key), waiter, lock)) return false;
        if (restore(task, &why)) return !result->status;
    }
    if (step->fetch && step->fetch(task)) return collect(scratch, step, cache);
    if (step->kind == STEP_DOWNLOAD) return false;
    if (!step->traits->auxiliary) {
        const char *difference = step_key_explain(scratch, cache, step, &key);
        cluster_prepare(task->cluster);
        graph_announce(task, why ? why : difference);
    }
    return run_command(task) && collect(scratch, step, cache);
}

static bool run_task(StepTask *task) {
    task->shows_root = task->step->shows_root;
    task->step->result->uncached = task->step->uncached;
    CacheLock lock = {0};
    bool done = restore_or_run(task, &lock);
    cache_unlock(&lock);
    return done;
}

static const char *result_name(Arena *arena, const Step *step) {
    Arena scratch = {0};
    Digest key = step_key(&scratch, step).whole;
    arena_clear(&scratch);
    return digest_hex(arena, key);
}

StepRunner command_runner(Cluster *cluster) {
    return (StepRunner){run_task, cluster, cluster_slots, cluster_suits, result_name};
}
