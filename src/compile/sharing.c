#include "compile/sharing.h"

#include "base/path.h"
#include "compile/unit_step.h"
#include "exec/runner.h"
#include "exec/step_key.h"
#include "os/files.h"

// One key of the shared cache, and the step that asks for it.
struct Sharing {
    PlanBuild *build;
    UnitBuild *unit; // NULL for a link
    PortablePaths portable;
    Digest settings; // of a unit
    Step *asker;
    Digest key;          // set on the asker's thread
    bool asked, fetched; // likewise
    CachedResult result; // to offer, but for its manifest
    Steps behind;
};

static RemoteAccess access_for(StepTask *task) {
    const Step *step = task->step;
    return (RemoteAccess){step->share->build->run->remote, task->scratch, step->folder, &task->kill_switch};
}

static const char *portable_path(Arena *arena, const Sharing *share, const char *path) {
    const Site *site = &share->build->site;
    if (site_is_installed(site, path)) return portable_paths_hide(arena, &share->portable, path);
    const char *below = share->portable.root ? path_below(path, share->portable.root) : NULL;
    return below ? str_format(arena, ROOT_ALIAS "/%s", below) : path;
}

// Paths elsewhere, as in a macro's value, stay as they are.
static void hash_unit_command(Arena *arena, const Sharing *share, Hasher *key) {
    const Plan *plan = share->build->plan;
    Flags flags = unit_command_flags(arena, share->unit->unit);
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        const char *value = flag->value;
        if ((!i || flag->option == OPTION_HOST_COMPILER) && strs_contain(plan->programs, value))
            value = path_name(value);
        else if (flag->traits & TRAIT_INCLUDE_DIR)
            value = portable_path(arena, share, value);
        const char *words = strs_join(arena, flag->words, "\1");
        size_t before_value = strlen(words) - (value == flag->value ? 0 : strlen(flag->value));
        hash_field(key, "flag", (Bytes){words, before_value});
        hash_str(key, "value", value);
    }
    EACH(i, plan->system_include_dirs)
        hash_str(key, "system", portable_path(arena, share, plan->system_include_dirs.items[i]));
    const char *source = share->unit->unit->source;
    hash_str(key, "source", portable_path(arena, share, source));
    const FlagEffects *effects = &share->unit->effects;
    if (!share->portable.root || effects->uses_cwd) hash_str(key, "cwd", plan->cwd);
    if (!share->portable.root) hash_str(key, "root", share->build->site.root);
    hash_digest(key, "text", source_digest(arena, share->asker));
    if (effects->native_cpu) hash_digest(key, "processor", processor_digest(arena));
    hash_digest(key, "settings", share->settings);
}

static Digest shared_key(Arena *arena, const Sharing *share) {
    const Step *step = share->asker;
    Hasher key = cache_key(share->unit ? "shared unit" : "shared link");
    Strs programs = share->build->plan->programs;
    EACH(i, programs) hash_digest(&key, path_name(programs.items[i]), share->build->program_digests[i]);
    hash_digest(&key, "wrapped", share->build->wrapping.commands);
    if (share->unit) {
        hash_digest(&key, "environment", environment_digest(step->env));
        hash_unit_command(arena, share, &key);
    } else {
        hash_strs(&key, "system", share->build->plan->system_library_dirs);
        // As it is for those who only read, and leave no portable manifest.
        Step bare = *step;
        bare.outputs.count = 1;
        bare.portable = NULL;
        StepKey local = step_key(arena, &bare);
        for (size_t i = 1; i < local.parts.count; i++) hash_digest(&key, "", local.parts.items[i].digest);
    }
    return hash_end(&key);
}

static bool fetch_files(StepTask *task, CachedResult result) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;

    if (result.status || result.files.count > step->outputs.count) return false;
    EACH(i, step->outputs) {
        const char *path = step_path(scratch, step, step->outputs.items[i].name);
        StoredFile file = i < result.files.count ? result.files.items[i] : (StoredFile){0};
        if (!file.size ? !os_write_file(path, bytes_of(""))
                       : !cache_get_file(scratch, &task->machine->cache, file.digest, path, &(uint64_t){0}) &&
                             !remote_get_file(access_for(task), file, path))
            return false;
    }
    return true;
}

static bool fetch(StepTask *task) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;

    Sharing *share = step->share;
    share->key = shared_key(scratch, share);
    share->asked = true;
    Bytes record;
    if (!remote_get_record(access_for(task), share->key, &record)) return false;
    CachedResults results = results_read(scratch, record);
    EACH(i, results) {
        CachedResult result = results.items[i];
        Buf manifest = {.arena = scratch};
        ManifestQuality quality;
        if (!manifest_adopt(scratch, step->site, &share->portable, result.manifest, &manifest, &quality))
            continue;
        if (quality == MANIFEST_OVERTAKEN || !fetch_files(task, result)) break;
        result.manifest = buf_bytes(&manifest);
        task_take_result(task, result);
        step->result->quality = quality;
        return share->fetched = true;
    }
    step_remove_outputs(scratch, step);
    return false;
}

// The manifests of all the steps, each once: those for this machine, or the portable ones. Empty if any
// lacks.
static Bytes joined_manifest(Arena *arena, Steps steps, bool portable) {
    ManifestUnion all = {.joined = {.arena = arena}};
    EACH(i, steps) {
        const Step *step = steps.items[i];
        Bytes manifest = step->result->manifest;
        if (step->result->quality != MANIFEST_SOUND || step->result->uncached) return (Bytes){0};
        if (step->traits->reads == READS_INPUTS) continue;
        if (portable && (!os_read_file(arena, step_path(arena, step, PORTABLE_MANIFEST_NAME), &manifest) ||
                         !manifest.size))
            return (Bytes){0};
        manifest_add(&all, manifest);
    }
    return buf_bytes(&all.joined);
}

// The files go first, so that whoever finds the result finds them too.
static void upload(StepTask *task, CachedResult result) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;

    RemoteAccess access = access_for(task);
    EACH(i, result.files) {
        StoredFile file = result.files.items[i];
        if (file.size && !remote_put_file(access, file, step->inputs.items[i].artifact->path)) return;
    }
    Bytes earlier = {0};
    remote_get_record(access, step->share->key, &earlier);
    remote_put_record(access, step->share->key,
                      results_record(scratch, result, results_read(scratch, earlier)));
}

static bool offer(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    (void)error;
    const Sharing *share = step->share;
    CachedResult result = share->result;
    // So that the server is not asked about this unit again at each edit of another.
    result.manifest = share->unit ? joined_manifest(scratch, share->behind, false) : (Bytes){0};
    if (result.manifest.size)
        step->result->bytes_stored +=
            result_store(scratch, &task->machine->cache, share->asker->result->key, result);
    if (remote_cache_is_writable(share->build->run->remote)) {
        result.manifest = joined_manifest(scratch, share->behind, true);
        if (result.manifest.size) upload(task, result);
    }
    *completed = (Completed){.out = {"", 0}, .err = {"", 0}};
    return true;
}

// The share is copied, since a unit that falls back after a failed link is offered a second time.
static void submit_offer(Sharing share, Artifact *const *files, size_t count) {
    PlanBuild *build = share.build;
    Arena *arena = build->run->arena;
    Step *step = build_new_step(build, STEP_UPLOAD, "upload", share.asker->subject, (Strs){0});
    static Artifact absent = {.ready = true};
    for (size_t i = 0; i < count; i++) {
        Artifact *file = files[i] ? files[i] : &absent;
        PUSH(arena, &share.result.files, (StoredFile){file->digest, file->size});
        graph_add_input(build->graph, step, "", file);
    }
    step->share = NEW(arena, Sharing);
    *step->share = share;
    step->uncached = true;
    step->perform = offer;
    graph_submit(build->graph, step);
}

static Sharing *new_share(PlanBuild *build, Step *asker) {
    Run *run = build->run;
    asker->share = NEW(run->arena, Sharing);
    *asker->share = (Sharing){.build = build, .asker = asker};
    asker->fetch = fetch;
    return asker->share;
}

static Artifact *unless_empty(const Step *step, size_t output) {
    Artifact *artifact = step->outputs.items[output].artifact;
    return artifact->size ? artifact : NULL;
}

void sharing_take_unit(UnitBuild *unit, const Step *step) {
    unit->host_object = step->outputs.items[0].artifact;
    unit->device_object = unless_empty(step, 1);
    unit->core_object = unless_empty(step, 2);
    Arena *arena = unit->build->run->arena;
    StepNotes notes = step->result->notes;
    *unit->outcome = (UnitOutcome){str_copy(arena, notes.fallback), notes.narrowed,
                                   .files_read = strs_copy(arena, notes.files_read)};
}

static PortablePaths portable_paths_of_unit(const UnitBuild *unit) {
    const Site *site = &unit->build->site;
    Arena *arena = unit->build->run->arena;
    if (!unit->relocatable) return (PortablePaths){0};
    Strs folders = {0};
    EACH(i, unit->effects.include_dirs) {
        const char *folder = unit->effects.include_dirs.items[i];
        if (site_is_installed(site, folder)) strs_add(arena, &folders, folder);
    }
    strs_extend(arena, &folders, site->installed_dirs);
    return portable_paths_of(arena, folders, site->root);
}

// What the objects and the notes depend on, besides the command and the files that it reads.
static Digest settings_of(const UnitBuild *unit) {
    const Plan *plan = unit->build->plan;
    const ExecuteOptions *options = unit->build->run->options;
    Hasher hasher = hash_begin();
    hash_str(&hasher, "module id", unit->unit->kind == UNIT_NVCC ? unit->module_id : NULL);
    const bool choices[] = {plan->plain, plan->link.count > 0, unit->unit->object != NULL,
                            options->list_headers, options->replay_output};
    for (size_t i = 0; i < COUNT_OF(choices); i++) hash_number(&hasher, "", choices[i]);
    hash_number(&hasher, "kind", unit->unit->kind);
    return hash_end(&hasher);
}

bool sharing_look_up(UnitBuild *unit) {
    PlanBuild *build = unit->build;
    if (!build->run->remote || build->plan->keep_dir || build->plan->lazy || unit->effects.uncached)
        return false;
    Step *step = unit_new_step(unit, STEP_DOWNLOAD, "download", NULL, unit->unit->command);
    Sharing *share = unit->share = new_share(build, step);
    share->unit = unit;
    share->portable = portable_paths_of_unit(unit);
    unit->portable = &share->portable;
    share->settings = settings_of(unit);
    Hasher settings = hash_begin();
    hash_digest(&settings, "unit", share->settings);
    hash_str(&settings, "root", build->site.root);
    hash_str(&settings, "cwd", build->site.root ? NULL : build->site.cwd);
    step->settings = hash_end(&settings);
    step->source = unit->unit->source;
    step->effects = &unit->effects;
    step->relocatable = unit->relocatable;
    for (const char *const *name = LIST("unit.o", "device.o", "core.o"); *name; name++)
        graph_add_output(build->graph, step, *name);
    graph_submit(build->graph, step);
    return true;
}

void sharing_offer_unit(UnitBuild *unit) {
    if (!unit->share || !unit->share->asked) return;
    Arena *arena = unit->build->run->arena;
    Sharing share = *unit->share;
    const char *messages = build_all_messages(arena, unit->steps, unit->warnings);
    share.result = (CachedResult){
        .output = alias_root(arena, &unit->build->site, messages),
        .notes = {unit->outcome->narrowed, {0}, unit->outcome->fallback, unit->outcome->files_read}};
    share.behind = unit->steps;
    submit_offer(share, (Artifact *[]){unit->host_object, unit->device_object, unit->core_object}, 3);
}

void sharing_prepare_link(PlanBuild *build, Step *step) {
    if (build->run->remote && !step->uncached && !build->plan->lazy)
        build_track_portably(build, step, &new_share(build, step)->portable);
}

void sharing_offer_link(PlanBuild *build, Step *step) {
    if (!step->portable || !step->share->asked || step->share->fetched) return;
    Sharing share = *step->share;
    share.result = (CachedResult){.output = alias_root(build->run->arena, step->site, step->result->output)};
    PUSH(build->run->arena, &share.behind, step);
    submit_offer(share, &step->outputs.items[0].artifact, 1);
}
