#include "kernels/shared_library.h"

#include "base/path.h"
#include "driver/build.h"
#include "host/settings.h"
#include "kernels/cpu_sources.h"
#include "kernels/glue.h"
#include "kernels/grid_sync.h"
#include "kernels/headers.h"
#include "kernels/nvrtc.h"
#include "os/files.h"

#define CPU_CHECKS "integer-divide-by-zero,signed-integer-overflow,float-cast-overflow"

// The folder is named after its files, so no build ever sees one of them change.
static const char *write_folder(Arena *arena, const Machine *machine, SourceTexts files, Error *error) {
    Hasher hasher = hash_begin();
    EACH(i, files) hash_field(&hasher, files.items[i].name, files.items[i].content);
    const char *folder = cache_named_path(arena, &machine->cache, hash_end(&hasher), "glue");
    EACH(i, files) {
        const char *path = path_join(arena, folder, files.items[i].name);
        Bytes content = files.items[i].content, old;
        bool current = os_read_file(arena, path, &old) && old.size == content.size &&
                       !memcmp(old.data, content.data, old.size);
        if (current || cache_put_named(arena, path, content, false)) continue;
        fail(error, ERR_CACHE_UNUSABLE, "cannot write %s: %s", path, os_last_error(arena));
        return NULL;
    }
    cache_mark_used(path_parent(arena, folder));
    return folder;
}

// nvcc's flags mean nothing to the host compiler, except for those that decide what the source says.
static void adapt_for_cpu(Arena *arena, const KernelSources *sources, const char *folder, Request *request) {
    Strs cflags = {0}, include_dirs = {0};
    STRS_ADD(arena, &cflags, "-DCUWELD_CPU=1", "-fno-strict-aliasing", "-fno-math-errno");
    // headers/cpu/arithmetic.cuh answers these checks, so the sanitizer's library is not linked.
    STRS_ADD(arena, &cflags, "-fwrapv", "-fsanitize=" CPU_CHECKS);
    strs_add(arena, &request->ldflags, "-fno-sanitize=" CPU_CHECKS);
    Strs defines = flags_values(arena, sources->cuda_flags, OPTION_DEFINE);
    EACH(i, defines) strs_add_format(arena, &cflags, "-D%s", defines.items[i]);
    const char *standard = flags_value(sources->cuda_flags, OPTION_STANDARD);
    if (standard) strs_add_format(arena, &cflags, "-std=%s", standard);
    if (request->lineinfo) strs_add(arena, &cflags, "-g");
    strs_extend(arena, &cflags, request->cflags);
    strs_add(arena, &include_dirs, path_join(arena, folder, "include"));
    EACH(i, sources->include_dirs)
        strs_add(arena, &include_dirs, cpu_copy_path(arena, folder, sources->include_dirs.items[i]));
    strs_extend(arena, &include_dirs, sources->include_dirs);
    request->cflags = cflags;
    request->include_dirs = include_dirs;
    request->cuda_flags = (Strs){0};
    request->arch = request->compiler = NULL;
    request->rdc = false;
    request->with_torch |= sources->inputs.needs.uses_torch;
    request->with_xla = sources->inputs.needs.uses_xla;
    // A scan would find a .cu file and CUDA's headers, and the planner would then want a toolkit.
    BuilderRules *unscanning = NEW(arena, BuilderRules);
    *unscanning = *request_builder(request);
    unscanning->scan = SCAN_NO_SOURCE;
    request->builder = unscanning;
}

// So that each kernel's code can be found in the library, and read.
static void show_device_code(Arena *arena, const KernelSources *sources, Request *request) {
    const char *compiler = setting_text(arena, request->compiler);
    // Line information changes no code, and keeps a cubin's PTX in it whatever names the architectures.
    request->lineinfo |= sources->may_sync_grid;
    request->kernels.keeps_ptx = !request->wheel_root;
    request->cuda_flags = strs_copy(arena, request->cuda_flags);
    // Unpacking it would take the system's libzstd.
    if (!compiler || !str_starts(str_lower(arena, compiler), "clang"))
        strs_add(arena, &request->cuda_flags, "--no-compress");
    strs_add(arena, &request->ldflags, "-Wl,--wrap=__cudaRegisterFunction");
}

static bool read_types(Arena *arena, Program *program, const Glue *glues, Error *error) {
    Bytes binary;
    if (!os_map_file(program->library, &binary))
        return fail(error, ERR_IO, "cannot read %s: %s", program->library, os_last_error(arena));
    bool read = true;
    EACH(i, program->sources->files)
        read = read && glue_read_types(arena, program, i, &glues[i], binary, error);
    if (read && program->sources->may_sync_grid)
        read = grid_sync_in_library(arena, binary, program->library, &program->grid_syncing, error);
    os_unmap_file(binary);
    return read;
}

static bool add_sources(Arena *arena, const Machine *machine, const KernelJob *job, const char *copies,
                        Glue *glues, Request *request, Error *error) {
    const KernelSources *sources = job->program.sources;
    SourceTexts files = {0};
    PUSH(arena, &files, (SourceText){"cuweld_describe.h", bytes_of(glue_header("describe.cuh"))});
    PUSH(arena, &files, (SourceText){"cuweld_call.h", bytes_of(glue_header("call.cuh"))});
    request->sources = (Strs){0};
    EACH(i, sources->files) {
        Source source = sources->files.items[i].source;
        if (source.language != LANGUAGE_CUDA && source.language != LANGUAGE_CXX) {
            strs_add(arena, &request->sources, source.path);
            continue;
        }
        const char *path = copies ? cpu_copy_path(arena, copies, source.path) : source.path;
        if (!glue_write(arena, &job->program, i, path, &glues[i], error)) return false;
        // Messages name this file, so it has the source's name, but for the suffix that chooses its compiler.
        const char *name = path_name(path);
        if (source.language == LANGUAGE_CUDA && (copies || !str_ends(name, ".cu")))
            name = str_format(arena, "%s%s", name, copies ? ".cpp" : ".cu");
        files.count = 2;
        PUSH(arena, &files, (SourceText){name, bytes_of(glues[i].text)});
        const char *folder = write_folder(arena, machine, files, error);
        if (!folder) return false;
        strs_add(arena, &request->sources, path_join(arena, folder, name));
    }
    strs_extend(arena, &request->sources, sources->inputs.link_inputs);
    return true;
}

// The library that holds host functions or the CPU device is built and read as an ELF file.
static bool refuse_on_windows(Arena *arena, const Program *program, Error *error) {
    const KernelSources *sources = program->sources;
    const char *obstacle = program->fallback ? program->fallback : nvrtc_obstacle(arena, sources);
    if (sources->on_cpu) return fail(error, ERR_UNSUPPORTED, "the CPU device is not available on Windows");
    fail(error, program->fallback ? ERR_TOOLKIT_NOT_FOUND : ERR_UNSUPPORTED,
         "on Windows, only NVRTC builds bare kernels%s%s", obstacle ? ", and " : "",
         obstacle ? obstacle : "");
    return error_hint(error, program->fallback
                                 ? "run `pip install \"cuda-toolkit[nvrtc,cudart,cccl]\"`"
                                 : "keep to device code, or add a PYBIND11_MODULE to build with nvcc");
}

static bool build_once(Arena *arena, const Machine *machine, KernelJob *job, bool with_conversions,
                       Error *error) {
    Program *program = &job->program;
    const KernelSources *sources = program->sources;
    program->builder =
        sources->on_cpu || !sources->inputs.needs.compiles_cuda ? BUILT_BY_HOST_COMPILER : BUILT_BY_NVCC;
    Request request = sources->request;
    request.name = sources->inputs.name;
    request.texts.count = 0;
    request.lazy = LAZY_NO; // the runtime loads its device code itself
    request.output_dir = request.file_name = request.device = NULL;
    request.cflags = strs_copy(arena, request.cflags);
    request.ldflags = strs_copy(arena, request.ldflags);
    // An edited source must not share its statics with the last one, and a missing function must fail the
    // load.
    strs_add(arena, &request.cflags, "-fvisibility=hidden");
    STRS_ADD(arena, &request.ldflags, "-Wl,-Bsymbolic", "-Wl,-z,now");
    if (program->builder == BUILT_BY_NVCC) {
        strs_add(arena, &request.ldflags, "-Wl,--wrap=__cudaPushCallConfiguration");
        show_device_code(arena, sources, &request);
    }

    const char *copies = NULL;
    if (sources->on_cpu) {
        SourceTexts files = {0};
        if (!cpu_sources(arena, sources, with_conversions, &files, error) ||
            !(copies = write_folder(arena, machine, files, error)))
            return false;
        adapt_for_cpu(arena, sources, copies, &request);
    }
    Glue *glues = NEW_ARRAY(arena, Glue, sources->files.count);
    BuildJob build = {.requests = &request, .count = 1, .options = job->options};
    if (!add_sources(arena, machine, job, copies, glues, &request, error) ||
        !build_job(arena, machine, &build, error))
        return false;

    const char *doubt = sources->on_cpu && build.built->outcome.steps_run ? cpu_doubt(arena, sources) : NULL;
    if (doubt) emit(machine->events, EVENT_WARNING, doubt);
    const Toolchain *tools = &build.built->toolchain;
    job->library = build.built;
    program->library = build.built->outcome.binary;
    program->output = build.built->outcome.output;
    program->identity = digest_of(bytes_of(program->library));
    program->steps_run += build.built->outcome.steps_run;
    program->cuda = tools->toolkit ? version_text(arena, tools->toolkit->version) : NULL;
    program->host_compiler = tools->host->cxx;
    EACH(i, tools->archs) strs_add_new(arena, &program->archs, arch_name(arena, tools->archs.items[i]));
    return kernel_sources_unchanged(sources, error) && read_types(arena, program, glues, error);
}

bool shared_library_build(Arena *arena, const Machine *machine, KernelJob *job, Error *error) {
    if (ON_WINDOWS) return refuse_on_windows(arena, &job->program, error);
    if (build_once(arena, machine, job, true, error)) return true;
    if (error->code == ERR_UNDEFINED_SYMBOL && job->program.sources->inputs.needs.uses_torch)
        return error_hint(error, "bare kernels get torch's headers and none of its libraries; to link those, "
                                 "add a PYBIND11_MODULE or a TORCH_LIBRARY");
    if (!job->program.sources->on_cpu || error->code != ERR_COMPILE_FAILED) return false;
    // The rewritten conversions may be the cause, and would clutter the message if they are not.
    *error = (Error){.arena = error->arena};
    return build_once(arena, machine, job, false, error) || cpu_explain_failure(error);
}
