#include "kernels/builders.h"

#include "host/journal.h"
#include "host/settings.h"
#include "kernels/instances.h"
#include "kernels/nvrtc.h"
#include "kernels/shared_library.h"

static const char *first_error(Arena *arena, const char *log) {
    Strs lines = str_split(arena, log, "\n");
    EACH(i, lines) {
        if (strstr(lines.items[i], "error")) return lines.items[i];
    }
    return "it gave no reason";
}

static bool lacks_tools(const Error *error) {
    return error->code == ERR_TOOLKIT_NOT_FOUND || error->code == ERR_HOST_COMPILER_NOT_FOUND ||
           error->code == ERR_TOOLKIT_INCOMPLETE || error->code == ERR_HOST_COMPILER_UNUSABLE;
}

// NVRTC has no C++ library, so what it refuses may still be good CUDA.
static bool build_with_either(Arena *arena, const Machine *machine, KernelJob *job, Error *error) {
    Program *program = &job->program;
    Error refusal = {.arena = error->arena};
    if (nvrtc_build(arena, machine, job, &refusal)) return true;
    bool refused = refusal.code == ERR_COMPILE_FAILED;
    if (!refused && refusal.code != ERR_TOOLKIT_NOT_FOUND) {
        *error = refusal;
        return false;
    }
    program->fallback = refused
                            ? str_format(arena, "%s: %s", refusal.message, first_error(arena, refusal.output))
                            : refusal.message;
    EACH(i, program->entries) program->entries.items[i].type = NULL;
    program->output = NULL;
    bool asked_now = program->steps_run;
    if (!shared_library_build(arena, machine, job, error)) {
        if (!refused || !lacks_tools(error)) return false;
        error_cause(&refusal, "nvcc, which accepts more, cannot be tried: %s", error->message);
        *error = refusal;
        return false;
    }
    if (asked_now)
        emit(machine->events, EVENT_NOTE, str_format(arena, "built with nvcc, since %s", program->fallback));
    return true;
}

static bool build(Arena *arena, const Machine *machine, KernelJob *job, Error *error) {
    const KernelSources *sources = job->program.sources;
    const char *given = setting_text(arena, sources->request.compiler);
    const char *compiler = given ? str_lower(arena, given) : "auto";
    if (!str_in(compiler, LIST("auto", "nvrtc", "nvcc", "clang", "clang++")))
        return fail(error, ERR_USAGE, "the compiler for bare kernels must be nvrtc, nvcc or clang, not '%s'",
                    given);
    bool insists = str_equal(compiler, "nvrtc");
    if (sources->on_cpu || (!insists && !str_equal(compiler, "auto")) || (job->base && job->base->library))
        return shared_library_build(arena, machine, job, error);
    const char *obstacle = nvrtc_obstacle(arena, sources);
    if (!insists)
        return obstacle ? shared_library_build(arena, machine, job, error)
                        : build_with_either(arena, machine, job, error);
    if (obstacle) fail(error, ERR_UNSUPPORTED, "NVRTC cannot build %s: %s", sources->inputs.name, obstacle);
    if (!obstacle && nvrtc_build(arena, machine, job, error)) return true;
    return error->hint ? false : error_hint(error, "compiler=\"nvcc\" builds any CUDA source");
}

// Templates are not in the code, so all that could change one counts too.
static Digest identity_of(const Program *program) {
    const KernelSources *sources = program->sources;
    const Request *request = &sources->request;
    Hasher hasher = hash_begin();
    hash_digest(&hasher, "code", program->identity);
    hash_digest(&hasher, "sources", sources->content);
    hash_str(&hasher, "name", sources->inputs.name);
    hash_str(&hasher, "compiler", request->compiler);
    hash_strs(&hasher, "defines", request->defines);
    hash_strs(&hasher, "cflags", request->cflags);
    EACH(i, sources->cuda_flags) hash_strs(&hasher, "CUDA flag", sources->cuda_flags.items[i].words);
    hash_number(&hasher, "debug", request->debug + 2U * request->lineinfo);
    return hash_end(&hasher);
}

bool kernel_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    KernelJob *job = context;
    if (job->base) {
        job->program = (Program){.sources = job->base->sources};
        Machine as_loaded = *machine;
        as_loaded.env = job->base->sources->env;
        as_loaded.cwd = job->base->sources->cwd;
        program_add_entries(arena, &job->program, true);
        return program_add_instance(arena, &job->program, &job->instance, error) &&
               kernel_sources_unchanged(job->base->sources, error) && build(arena, &as_loaded, job, error) &&
               program_check_instances(&job->program, error);
    }
    KernelSources *sources = NEW(arena, KernelSources);
    job->program = (Program){.sources = sources};
    if (!kernel_sources_read(arena, machine, job->request, sources, error)) return false;
    program_add_entries(arena, &job->program, false);
    if (!program_add_listed_instances(arena, &job->program, error) || !build(arena, machine, job, error) ||
        !program_check_instances(&job->program, error))
        return false;
    job->program.identity = identity_of(&job->program);
    journal_add(machine->env, "built", "kernels"); // NVRTC runs no steps that would say so
    return true;
}
