#include "kernels/kernel_load.h"

#include "base/env.h"
#include "cache/recording.h"
#include "driver/recorded/recorder.h"
#include "driver/recorded/serving.h"
#include "kernels/builders.h"
#include "kernels/instances.h"
#include "kernels/saved_program.h"

// What the instances of a program's templates start from, since they are loaded later.
struct KernelOrigin {
    Request request;
    Strs env;
    const char *cwd;
    const RecordedLoad *entry; // that served it, or NULL if it was built
};

static void take_nvrtc_build(Arena *arena, const Program *program, RecordedLoad *entry, BuildTraces *traces) {
    entry->cuda = version_of(program->cuda);
    traces->tool_dirs = traces->unread_dirs = program->nvrtc_include_dirs;
    EACH(i, program->sources->files) {
        EACH(j, program->codes[i]) archs_add(arena, &entry->archs, program->codes[i].items[j].arch);
    }
}

static bool record(Arena *arena, const Load *load, const KernelJob *job, Error *error) {
    const Program *program = &job->program;
    const KernelSources *sources = program->sources;
    RecordedLoad entry = {0};
    BuildTraces traces = {.root = sources->inputs.source_root};
    Buf result = {.arena = arena};
    if (program->library)
        entry_take_build(arena, load, job->library, &entry, &traces);
    else
        take_nvrtc_build(arena, program, &entry, &traces);
    entry_require(arena, load, ABI_DEVICE, &entry);
    if (sources->on_cpu) entry_require(arena, load, ABI_CPU_ARCH, &entry);
    pack_bytes(&result, program_save(arena, program, program->library ? "library" : NULL));
    pack_digest(&result, program->identity);
    EACH(i, sources->files) {
        strs_extend(arena, &traces.read, sources->files.items[i].expansion.files);
        if (!program->library)
            EACH(j, program->codes[i]) pack_bytes(&result, program->codes[i].items[j].ptx);
    }
    entry.result = buf_bytes(&result);
    return !entry_complete(arena, load, &traces, &entry) ||
           (kernel_sources_unchanged(sources, error) &&
            (!program->library || build_is_current(arena, job->library, error)) &&
            entry_save(arena, load, entry, error));
}

// Where the sources have not moved, a graph that torch exported at the recording finds its kernels. Two
// copies of one source stay two modules.
static Digest identity_here(const Load *load, const RecordedLoad *entry, Digest recorded) {
    Hasher hasher = hash_begin();
    bool moved = false;
    hash_digest(&hasher, "recorded", recorded);
    EACH(i, load->request->sources) {
        hash_str(&hasher, "source", load->places.items[i].path);
        moved |= !str_equal(load->places.items[i].path, entry->files.places.items[i].place.path);
    }
    return moved ? hash_end(&hasher) : recorded;
}

static bool restore(Arena *arena, const Load *load, const RecordedLoad *entry, Program *program,
                    Error *error) {
    Unpacker in = {.rest = entry->result};
    if (!program_unpack(arena, unpack_bytes(&in), load->name, program, error)) return false;
    program->library = entry->binary;
    program->identity = identity_here(load, entry, unpack_digest(&in));
    EACH(i, program->sources->files) {
        EACH(j, program->codes[i]) program->codes[i].items[j].ptx = unpack_bytes(&in);
    }
    return true;
}

// An instance must come from the files that its template was loaded from.
static bool is_unchanged(Arena *arena, const Load *load, const Program *base, Error *error) {
    if (!base->origin->entry) return kernel_sources_unchanged(base->sources, error);
    Strs differences = {0};
    user_files_compare(arena, &base->origin->entry->files, load->places, &differences);
    if (!differences.count) return true;
    fail(error, ERR_SOURCE_CHANGED, "%s since %s was loaded", differences.items[0],
         base->sources->inputs.name);
    return error_hint(error, "load it again");
}

// A program that was served has never read its sources.
static bool build(Arena *arena, const Load *load, KernelJob *job, Error *error) {
    const Program *served = job->base;
    if (!served || !served->origin->entry) return kernel_job(arena, load->machine, job, error);
    KernelSources *sources = NEW(arena, KernelSources);
    Program base = {.sources = sources, .library = served->library};
    job->base = &base;
    bool built = kernel_sources_read(arena, load->machine, load->request, sources, error) &&
                 kernel_job(arena, load->machine, job, error);
    job->base = served;
    return built && is_unchanged(arena, load, served, error);
}

bool kernel_load_job(Arena *arena, const Machine *given, void *context, Error *error) {
    KernelJob *job = context;
    const Program *base = job->base;
    bool is_on = env_get(given->env, RECORD_VARIABLE) || env_get(given->env, PREBUILT_VARIABLE);
    if (base ? !base->origin : !is_on) return kernel_job(arena, given, job, error);
    KernelOrigin *origin = NEW(arena, KernelOrigin);
    *origin =
        base ? *base->origin : (KernelOrigin){.request = *job->request, .env = given->env, .cwd = given->cwd};
    Machine machine = *given;
    machine.env = origin->env;
    machine.cwd = origin->cwd;
    Load load = {.machine = &machine, .request = &origin->request, .kind = "kernels", .driver = job->driver};
    if (base) load.instance = instance_name(arena, base, &job->instance);
    load_describe(arena, &load);
    origin->entry = entry_find(arena, &load, error);
    if (error->code || (base && !is_unchanged(arena, &load, base, error))) return false;
    if (origin->entry) {
        if (!restore(arena, &load, origin->entry, &job->program, error) ||
            !entry_serve(arena, &load, origin->entry, error))
            return false;
    } else {
        if (!build(arena, &load, job, error)) return explain_miss(arena, &load, error);
        if (job->program.steps_run) note_miss(arena, &load);
        if (env_get(machine.env, RECORD_VARIABLE) && !record(arena, &load, job, error)) return false;
    }
    job->program.origin = origin;
    return true;
}
