#include "kernels/nvrtc.h"

#include "base/env.h"
#include "base/pack.h"
#include "base/path.h"
#include "base/shell.h"
#include "cache/evict.h"
#include "cache/lock.h"
#include "cache/recording.h"
#include "exec/trace.h"
#include "kernels/glue.h"
#include "kernels/grid_sync.h"
#include "kernels/headers.h"
#include "kernels/nvrtc_search.h"
#include "os/library.h"
#include "os/locale.h"
#include "os/system.h"

enum { NVRTC_COMPILATION_FAILED = 6 };

// Flags

static bool nvrtc_understands(const Flag *flag) {
    // nvcc splits a definition at commas and hands it to a shell.
    if (flag->option == OPTION_DEFINE) return !strpbrk(flag->value, ",\\\"'");
    return flag->traits & (TRAIT_NVRTC | TRAIT_NVRTC_IMPLIED);
}

const char *nvrtc_obstacle(Arena *arena, const KernelSources *sources) {
    const Request *request = &sources->request;
    EACH(i, sources->files) {
        const KernelSource *file = &sources->files.items[i];
        if (file->source.language != LANGUAGE_CUDA)
            return str_format(arena, "%s is host code", path_name(file->source.path));
        EACH(j, file->declarations.offers) {
            const Offer *offer = &file->declarations.offers.items[j];
            if (offer->kind == OFFERS_FUNCTION)
                return str_format(arena, "%s is a host function", offer->name);
            if (offer->kind == OFFERS_HANDLER)
                return str_format(arena, "%s is a handler for XLA", offer->name);
            if (offer->managed) return str_format(arena, "%s is __managed__", offer->name);
        }
    }
    EACH(i, sources->cuda_flags) {
        const Flag *flag = &sources->cuda_flags.items[i];
        if (!nvrtc_understands(flag)) return str_format(arena, "%s is a flag of nvcc", flag->words.items[0]);
    }
    if (request->libraries.count || request->ldflags.count || sources->inputs.link_inputs.count ||
        request->rdc)
        return "the build needs a linker";
    if (request->cflags.count || request->host_compiler) return "the host compiler or its flags were given";
    if (sources->inputs.needs.uses_torch) return "torch's headers need the C++ library";
    if (sources->hides_includes && env_get(sources->env, RECORD_VARIABLE))
        return "a macro hides an include, and a recording must know every header";
    if (request->keep_dir) return "intermediate files were asked for";
    if (request->plain || env_flag(sources->env, "CUWELD_PLAIN")) return "the stock commands were asked for";
    return NULL;
}

// On Windows NVRTC reads paths in the ANSI code page.
static const char *path_for_nvrtc(Arena *arena, const char *path) {
    const char *ascii = os_ascii_path(arena, path), *ansi = ascii ? ascii : os_ansi_text(arena, path);
    return ansi ? ansi : path;
}

static Strs options_of(Arena *arena, const KernelSources *sources, const Nvrtc *nvrtc) {
    const Request *request = &sources->request;
    Strs options = {0};
    Flags flags = sources->cuda_flags;
    EACH(i, request->defines) strs_add_format(arena, &options, "-D%s", request->defines.items[i]);
    EACH(i, flags) {
        Flag flag = flags.items[i];
        if (flag.option == OPTION_DEFINE)
            strs_add_format(arena, &options, "-D%s", flag.value);
        else if (flag.traits & TRAIT_NVRTC)
            strs_add(arena, &options,
                     flag.value ? str_format(arena, "%s=%s", flag.name, flag.value) : flag.name);
    }
    if (!flags_find(flags, OPTION_STANDARD)) strs_add(arena, &options, "-std=c++17");
    if (request->debug && !flags_find(flags, OPTION_DEVICE_DEBUG)) strs_add(arena, &options, "-G");
    if (request->lineinfo && !request->debug && !flags_find(flags, OPTION_LINE_INFO))
        strs_add(arena, &options, "-lineinfo");
    // Its own cache lies in the driver, and starting that would keep this process from forking.
    if (release_compare(nvrtc->version, (Version){12, 9, 0}) >= 0) strs_add(arena, &options, "--no-cache");
    Strs folders = strs_copy(arena, sources->include_dirs);
    strs_extend(arena, &folders, nvrtc->include_dirs);
    EACH(i, folders)
        strs_add_format(arena, &options, "--include-path=%s", path_for_nvrtc(arena, folders.items[i]));
    return options;
}

// Compiling

typedef struct {
    Strs names, texts;
} Headers;

// A header of the user's own with such a name comes first, as it would with nvcc.
static Headers headers_for(Arena *arena, const KernelSources *sources) {
    static const HeaderAlias table[] = {
        {"cuweld_prelude.h", "nvrtc/prelude.cuh", NULL},
        {"cuweld_describe.h", "describe.cuh", NULL},
        {"stdint.h", "nvrtc/stdint.cuh", NULL},
        {"cstdint cstddef", NULL, "#include <stdint.h>\n"},
        {"float.h cfloat", "nvrtc/float.cuh", NULL},
        {"math.h cmath", "nvrtc/math.cuh", NULL},
        {"cstdio", NULL, "namespace std { using ::printf; }\n"},
        {"stddef.h stdio.h stdlib.h cstdlib stdbool.h string.h cstring assert.h cassert limits.h climits "
         "cuda.h "
         "cuda_runtime.h device_launch_parameters.h",
         NULL, "\n"},
    };
    Headers headers = {0};
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        Strs names = str_split(arena, table[i].names, " ");
        EACH(j, names) {
            bool is_users = false;
            EACH(k, sources->files) {
                Strs files = sources->files.items[k].expansion.files;
                EACH(n, files) is_users |= str_equal(path_name(files.items[n]), names.items[j]);
            }
            if (is_users) continue;
            strs_add(arena, &headers.names, names.items[j]);
            strs_add(arena, &headers.texts, alias_text(table[i]));
        }
    }
    return headers;
}

typedef struct {
    const char *source;
    Headers headers;
    Strs options, expressions;
    Arch arch;
} Compilation;

typedef struct {
    bool succeeded;
    const char *log;
    Bytes cubin, ptx;
    Strs symbols, grid_syncing;
} Compiled;

#define FUNCTION(name, ...)                                                                                  \
    int (*name)(__VA_ARGS__) = (int (*)(__VA_ARGS__))os_library_function(library, #name)

static Bytes fetch(Arena *arena, void *library, void *program, const char *what) {
    int (*get_size)(void *, size_t *) =
        (int (*)(void *, size_t *))os_library_function(library, str_format(arena, "nvrtcGet%sSize", what));
    int (*get)(void *, char *) =
        (int (*)(void *, char *))os_library_function(library, str_format(arena, "nvrtcGet%s", what));
    size_t size = 0;
    if (!get_size || !get || get_size(program, &size)) size = 0;
    char *data = arena_alloc(arena, size + 1);
    return (Bytes){data, size && !get(program, data) ? size : 0};
}

// Returns NVRTC's status. A cubin is made even where only PTX is wanted, since the types are read from it.
static int compile(Arena *arena, void *library, const Compilation *job, Compiled *result) {
    FUNCTION(nvrtcCreateProgram, void **, const char *, const char *, int, const char **, const char **);
    FUNCTION(nvrtcAddNameExpression, void *, const char *);
    FUNCTION(nvrtcCompileProgram, void *, int, const char **);
    FUNCTION(nvrtcGetLoweredName, void *, const char *, const char **);
    FUNCTION(nvrtcDestroyProgram, void **);
    *result = (Compiled){.log = "NVRTC cannot be loaded"};
    void *program;
    if (!nvrtcCreateProgram ||
        nvrtcCreateProgram(&program, job->source, "cuweld_glue.cu", (int)job->headers.names.count,
                           job->headers.texts.items, job->headers.names.items))
        return -1;
    EACH(i, job->expressions) nvrtcAddNameExpression(program, job->expressions.items[i]);
    Strs options = strs_copy(arena, job->options);
    Arch real = {.number = job->arch.number, .suffix = job->arch.suffix, .cubin = true};
    strs_add_format(arena, &options, "-arch=%s", arch_name(arena, real));
    int status = nvrtcCompileProgram(program, (int)options.count, options.items);
    *result = (Compiled){.succeeded = !status,
                         .log = os_decode_output(arena, fetch(arena, library, program, "ProgramLog")).data};
    if (!status) result->cubin = fetch(arena, library, program, "CUBIN");
    if (!status) result->ptx = fetch(arena, library, program, "PTX");
    if (!status) grid_sync_in_ptx(arena, result->ptx, &result->grid_syncing);
    for (size_t i = 0; !status && i < job->expressions.count; i++) {
        const char *symbol = "";
        nvrtcGetLoweredName(program, job->expressions.items[i], &symbol);
        strs_add(arena, &result->symbols, str_copy(arena, symbol));
    }
    nvrtcDestroyProgram(&program);
    return status;
}

// The cache

typedef struct {
    Arena *arena;
    const Machine *machine;
    KernelJob *job;
    Nvrtc nvrtc;
    Hasher key; // of all that the compilations share
    Strs logs;
    Error *error;
} Builds;

static Hasher shared_key(Arena *arena, const Cache *cache, const KernelSources *sources, const Nvrtc *nvrtc,
                         Headers headers) {
    Hasher key = cache_key("nvrtc build");
    hash_stamp(&key, nvrtc->library);
    EACH(i, nvrtc->include_dirs) hash_stamp(&key, nvrtc->include_dirs.items[i]);
    hash_strs(&key, "header names", headers.names);
    hash_strs(&key, "headers", headers.texts);
    hash_digest(&key, "sources", kernel_sources_whole_digest(arena, cache, sources, nvrtc->include_dirs));
    return key;
}

static bool recall(Builds *self, Digest key, Compiled *result) {
    Unpacker in = {0};
    if (!cache_get_record(self->arena, &self->machine->cache, key, &in.rest)) return false;
    result->succeeded = unpack_number(&in);
    result->log = unpack_str(&in);
    result->cubin = unpack_bytes(&in);
    result->ptx = unpack_bytes(&in);
    result->symbols = unpack_strs(self->arena, &in);
    result->grid_syncing = unpack_strs(self->arena, &in);
    return !in.failed;
}

// A refusal is kept too, so that sources that need nvcc do not ask NVRTC at each load.
static void remember(Builds *self, Digest key, const Compiled *result, int64_t started) {
    Buf record = {.arena = self->arena};
    pack_number(&record, result->succeeded);
    pack_str(&record, result->log);
    pack_bytes(&record, result->cubin);
    pack_bytes(&record, result->ptx);
    pack_strs(&record, result->symbols);
    pack_strs(&record, result->grid_syncing);
    if (cache_put_record(self->arena, &self->machine->cache, key, buf_bytes(&record)))
        cache_account(&self->machine->cache, record.size, started);
}

static bool compile_and_remember(Builds *self, const Compilation *job, const char *name, Digest key,
                                 Compiled *result) {
    Arena *arena = self->arena;
    Program *program = &self->job->program;
    Events events = self->machine->events;
    if (self->job->options.verbose)
        emit(events, EVENT_VERBOSE,
             str_format(arena, "%s: %s %s", name, self->nvrtc.library, shell_join(arena, job->options)));
    int64_t started = os_wall_time();
    int status = compile(arena, nvrtc_open(arena, self->nvrtc.library), job, result);
    program->steps_run++;
    if (!kernel_sources_unchanged(program->sources, self->error)) return false;
    if ((!status || status == NVRTC_COMPILATION_FAILED) && !program->sources->hides_includes)
        remember(self, key, result, started);
    if (!status && *result->log) emit(events, EVENT_OUTPUT, result->log);
    return true;
}

static bool compile_in_turn(Builds *self, const Compilation *job, const char *name, Digest key,
                            Compiled *result) {
    const Machine *machine = self->machine;
    Waiter waiter = {.processes = machine->processes,
                     .events = machine->events,
                     .activity = str_format(self->arena, "building %s", name)};
    CacheLock lock = {0};
    if (!self->job->program.sources->hides_includes &&
        !cache_lock(self->arena, cache_lock_path(self->arena, &machine->cache, key), waiter, &lock))
        return fail(self->error, ERR_INTERRUPTED, "interrupted");
    bool compiled = recall(self, key, result) || compile_and_remember(self, job, name, key, result);
    cache_unlock(&lock);
    return compiled;
}

static bool compile_unless_cached(Builds *self, const Compilation *job, const char *name, Compiled *result) {
    Arena *arena = self->arena;
    Hasher hasher = self->key;
    hash_str(&hasher, "glue", job->source);
    hash_strs(&hasher, "options", job->options);
    hash_str(&hasher, "arch", archs_text(arena, (Archs){(Arch *)&job->arch, 1, 1}));
    Digest key = hash_end(&hasher);
    if (!recall(self, key, result) && !compile_in_turn(self, job, name, key, result)) return false;
    if (result->succeeded) return true;
    fail(self->error, ERR_COMPILE_FAILED, "NVRTC cannot compile %s", name);
    self->error->output = str_trim(arena, result->log);
    return false;
}

static bool build_source(Builds *self, size_t source, Compilation job, Hasher *identity) {
    Arena *arena = self->arena;
    Program *program = &self->job->program;
    const char *path = program->sources->files.items[source].source.path;
    EACH(i, program->entries) {
        if (program->entries.items[i].source == source)
            strs_add_format(arena, &job.expressions, GLUE_ADDRESS_MACRO, i);
    }
    if (!job.expressions.count && self->job->base) return true;
    Glue glue;
    if (!glue_write(arena, program, source, path_for_nvrtc(arena, path), &glue, self->error)) return false;
    job.source = glue.text;
    DeviceCodes *codes = &program->codes[source], portable = {0};
    // The driver takes the first that it can run, so the newest come first, and PTX last.
    for (size_t i = self->nvrtc.archs.count; i--;) {
        Compiled result = {0};
        job.arch = self->nvrtc.archs.items[i];
        if (!compile_unless_cached(self, &job, path_name(path), &result) ||
            !glue_read_types(arena, program, source, &glue, result.cubin, self->error))
            return false;
        hash_field(identity, "cubin", result.cubin);
        hash_field(identity, "ptx", result.ptx);
        hash_str(identity, "arch", archs_text(arena, (Archs){&job.arch, 1, 1}));
        strs_extend(arena, &program->grid_syncing, result.grid_syncing);
        Arch real = job.arch, virtual = job.arch;
        real.ptx = virtual.cubin = false;
        if (real.cubin) PUSH(arena, codes, (DeviceCode){real, result.cubin, result.symbols, result.ptx});
        if (virtual.ptx)
            PUSH(arena, &portable, (DeviceCode){virtual, result.ptx, result.symbols, result.ptx});
        if (*result.log) strs_add_new(arena, &self->logs, result.log);
    }
    EACH(i, portable) PUSH(arena, codes, portable.items[i]);
    return true;
}

bool nvrtc_build(Arena *arena, const Machine *machine, KernelJob *job, Error *error) {
    Program *program = &job->program;
    const KernelSources *sources = program->sources;
    int64_t began = os_monotonic_time();
    Builds self = {.arena = arena, .machine = machine, .job = job, .error = error};
    const char *reason;
    if (!nvrtc_choose(arena, machine, &sources->inputs.needs, job->driver, &self.nvrtc, &reason))
        return fail(error, ERR_TOOLKIT_NOT_FOUND, "%s", reason);
    Compilation compilation = {.headers = headers_for(arena, sources),
                               .options = options_of(arena, sources, &self.nvrtc)};
    self.key = shared_key(arena, &machine->cache, sources, &self.nvrtc, compilation.headers);
    program->builder = BUILT_BY_NVRTC;
    program->codes = NEW_ARRAY(arena, DeviceCodes, sources->files.count);
    Hasher identity = self.key;
    EACH(i, sources->files) {
        if (!build_source(&self, i, compilation, &identity)) return false;
    }
    program->identity = hash_end(&identity);
    program->nvrtc_include_dirs = self.nvrtc.include_dirs;
    program->cuda = release_text(arena, self.nvrtc.version);
    EACH(i, self.nvrtc.archs)
        strs_add_new(arena, &program->archs, arch_name(arena, self.nvrtc.archs.items[i]));
    program->output = strs_join(arena, self.logs, "");
    if (!program->steps_run && job->options.verbose && *program->output)
        emit(machine->events, EVENT_OUTPUT, program->output);
    if (!program->steps_run) return true;
    for (size_t i = 0; !job->base && i < self.nvrtc.notes.count; i++)
        emit(machine->events, EVENT_NOTE, self.nvrtc.notes.items[i]);
    const char *name = job->base ? LAST(program->entries).name : sources->inputs.name;
    emit(machine->events, EVENT_FINISHED,
         str_format(arena, "built %s in %s (NVRTC %s)", name,
                    seconds_text(arena, os_monotonic_time() - began), program->cuda));
    return true;
}
