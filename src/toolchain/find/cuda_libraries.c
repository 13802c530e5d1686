#include "toolchain/find/cuda_libraries.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/folders.h"
#include "os/files.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/find/search.h"
#include "toolchain/find/toolkit.h"

typedef struct {
    const char *name, *title, *header;
    const char *prefix;         // of all its headers' names
    const char *version_header; // where newer releases keep the macros
    const char *macros[3];
    const char *variables; // that name its folder
    bool in_toolkit;       // released with the toolkit
} Kind;

// clang-format off
static const Kind kinds[] = {
    {"cublas", "cuBLAS", "cublas_v2.h", "cublas", "cublas_api.h", {"CUBLAS_VER_MAJOR", "CUBLAS_VER_MINOR", "CUBLAS_VER_PATCH"}, "", true},
    {"cublasLt", "cuBLASLt", "cublasLt.h", "cublas", "cublas_api.h", {"CUBLAS_VER_MAJOR", "CUBLAS_VER_MINOR", "CUBLAS_VER_PATCH"}, "", true},
    {"cusparse", "cuSPARSE", "cusparse.h", "cusparse", "cusparse.h", {"CUSPARSE_VER_MAJOR", "CUSPARSE_VER_MINOR", "CUSPARSE_VER_PATCH"}, "", true},
    {"cusolver", "cuSOLVER", "cusolverDn.h", "cusolver", "cusolver_common.h", {"CUSOLVER_VER_MAJOR", "CUSOLVER_VER_MINOR", "CUSOLVER_VER_PATCH"}, "", true},
    {"cufft", "cuFFT", "cufft.h", "cufft", "cufft.h", {"CUFFT_VER_MAJOR", "CUFFT_VER_MINOR", "CUFFT_VER_PATCH"}, "", true},
    {"curand", "cuRAND", "curand.h", "curand", "curand.h", {"CURAND_VER_MAJOR", "CURAND_VER_MINOR", "CURAND_VER_PATCH"}, "", true},
    {"nvrtc", "NVRTC", "nvrtc.h", "nvrtc", "nvrtc.h", {0}, "", true},
    {"cudnn", "cuDNN", "cudnn.h", "cudnn", "cudnn_version.h", {"CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"}, "CUDNN_HOME CUDNN_PATH CUDNN_ROOT", false},
    {"nccl", "NCCL", "nccl.h", "nccl", "nccl.h", {"NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"}, "NCCL_HOME NCCL_ROOT", false},
    {"nvinfer", "TensorRT", "NvInfer.h", "Nv", "NvInferVersion.h", {"NV_TENSORRT_MAJOR", "NV_TENSORRT_MINOR", "NV_TENSORRT_PATCH"}, "TENSORRT_HOME TENSORRT_ROOT", false},
    {"mpi", "MPI", "mpi.h", "mpi", "mpi.h", {"OMPI_MAJOR_VERSION", "OMPI_MINOR_VERSION", "OMPI_RELEASE_VERSION"}, "MPI_HOME MPI_ROOT", false},
};
// clang-format on

static const Kind *kind_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_equal(kinds[i].name, name)) return &kinds[i];
    return NULL;
}

bool library_is_known(const char *name) { return kind_named(name); }

const char *library_with_header(const char *header) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_equal(header, kinds[i].header) ||
            (strlen(kinds[i].prefix) > 3 && str_starts(header, kinds[i].prefix)))
            return kinds[i].name;
    return NULL;
}

// NVIDIA's wheels hold only libNAME.so.N.
const char *library_in_folder(Arena *arena, const char *folder, const char *name) {
    if (ON_WINDOWS) {
        const char *file = str_format(arena, "%s/%s.lib", folder, name);
        return os_is_file(file) ? file : NULL;
    }
    const char *shared = str_format(arena, "%s/lib%s.so", folder, name),
               *archive = str_format(arena, "%s/lib%s.a", folder, name);
    if (os_is_file(shared)) return shared;
    if (str_ends(name, "_static") || str_equal(name, "cudadevrt"))
        return os_is_file(archive) ? archive : NULL;
    Strs versioned = paths_matching(arena, folder, str_format(arena, "lib%s.so.*", name));
    return versioned.count ? versioned.items[0] : os_is_file(archive) ? archive : NULL;
}

const char *toolchain_library_file(Arena *arena, const Toolchain *toolchain, const char *name) {
    const char *stem = str_format(arena, ON_WINDOWS ? "%s." : "lib%s.", name);
    EACH(i, toolchain->library_files) {
        if (str_starts(path_name(toolchain->library_files.items[i]), stem))
            return toolchain->library_files.items[i];
    }
    Strs folders = {0};
    if (toolchain->toolkit) strs_extend(arena, &folders, toolchain->toolkit->library_dirs);
    strs_extend(arena, &folders, toolchain->library_dirs);
    EACH(i, folders) {
        const char *file = library_in_folder(arena, folders.items[i], name);
        if (file) return file;
    }
    return NULL;
}

static Version header_version(Arena *arena, const Kind *kind, const char *folder) {
    for (const char *const *name = LIST(kind->version_header, kind->header); *name && kind->macros[0];
         name++) {
        const char *text = file_text(arena, path_join(arena, folder, *name));
        // MPICH gives a string, and TensorRT 10 defines its version through a second set of macros.
        Version version = version_of(line_after(arena, text, "#define MPICH_VERSION \""));
        const char *const *macros =
            defined_number(text, "TRT_MAJOR_ENTERPRISE") > 0
                ? LIST("TRT_MAJOR_ENTERPRISE", "TRT_MINOR_ENTERPRISE", "TRT_PATCH_ENTERPRISE")
                : kind->macros;
        if (!version.major)
            version = (Version){defined_number(text, macros[0]), defined_number(text, macros[1]),
                                defined_number(text, macros[2])};
        if (version.major > 0) return version;
    }
    return (Version){0};
}

// From the runtime that is installed with it, else from the name of its wheel or conda package.
static int cuda_major_of(Arena *arena, const Kind *kind, const char *include_dir) {
    if (str_equal(kind->name, "mpi")) return 0;
    if (ON_WINDOWS && is_digit(*path_name(include_dir))) return leading_number(path_name(include_dir), NULL);
    const char *prefix = path_parent(arena, include_dir), *wheels = path_parent(arena, prefix);
    if (str_ends(wheels, "/nvidia") && str_starts(path_name(prefix), "cu1"))
        return leading_number(path_name(prefix) + 2, NULL);
    if (str_ends(wheels, "/nvidia")) {
        const char *stem = str_format(arena, "nvidia_%s_cu", path_name(prefix));
        Strs found =
            paths_matching(arena, path_parent(arena, wheels), str_format(arena, "%s*.dist-info", stem));
        return found.count ? leading_number(path_name(found.items[0]) + strlen(stem), NULL) : 0;
    }
    Strs pinned = paths_matching(arena, prefix, "conda-meta/cuda-version-*");
    if (pinned.count) return leading_number(path_name(pinned.items[0]) + strlen("cuda-version-"), NULL);
    const char *archive = strstr(prefix, "_cuda");
    if (archive) return leading_number(archive + strlen("_cuda"), NULL);
    // The system's folder holds packages of any origin; a toolkit's holds what was put there for it.
    bool of_system = os_is_file(path_join(arena, include_dir, "stdio.h"));
    return kind->in_toolkit || !of_system ? runtime_headers_version(arena, include_dir).major : 0;
}

typedef struct {
    Arena *arena;
    const Kind *kind;
    CudaLibraries found;
} Search;

// NVIDIA's wheels for Windows have no import libraries. Their headers still serve, as for torch's.
static const char *dll_in_wheel(Arena *arena, const Kind *kind, const char *include_dir) {
    if (!ON_WINDOWS || !kind->in_toolkit) return NULL;
    Strs found = paths_matching(arena, path_parent(arena, include_dir),
                                str_format(arena, "bin/x86_64/%s64_*.dll", kind->name));
    return found.count ? found.items[0] : NULL;
}

static void add(Search *search, const char *include_dir, Strs library_dirs, const char *origin, bool named) {
    Arena *arena = search->arena;
    const char *header = os_real_path(arena, path_join(arena, include_dir, search->kind->header)),
               *file = NULL;
    for (size_t i = 0; header && i < library_dirs.count && !file; i++)
        file = library_in_folder(arena, library_dirs.items[i], search->kind->name);
    if (header && !file) file = dll_in_wheel(arena, search->kind, include_dir);
    if (!file) return;
    EACH(i, search->found) {
        if (str_equal(os_real_path(
                          arena, path_join(arena, search->found.items[i].include_dir, search->kind->header)),
                      header))
            return;
    }
    PUSH(arena, &search->found,
         (CudaLibrary){search->kind->name, search->kind->title, include_dir, file, origin,
                   header_version(arena, search->kind, include_dir),
                   cuda_major_of(arena, search->kind, path_parent(arena, header)), named});
}

static void add_prefix(Search *search, const char *prefix, const char *origin, bool named);

// conda's packages lie in Library, and cuDNN's installer makes a folder for each CUDA release.
static void add_windows_layouts(Search *search, const char *prefix, const char *origin, bool named) {
    Arena *arena = search->arena;
    Strs releases = paths_matching(arena, prefix, "include/1*");
    EACH(i, releases)
        add(search, releases.items[i],
            paths_matching(arena, prefix, str_format(arena, "lib/%s/x64", path_name(releases.items[i]))),
            origin, named);
    if (os_is_folder(path_join(arena, prefix, "conda-meta")))
        add_prefix(search, path_join(arena, prefix, "Library"), origin, named);
}

// Debian keeps headers and libraries in separate trees, each with a folder for the machine's kind.
static void add_prefix(Search *search, const char *prefix, const char *origin, bool named) {
    Arena *arena = search->arena;
    if (ON_WINDOWS) add_windows_layouts(search, prefix, origin, named);
    for (const char *const *headers = LIST("include", "include/*-linux-gnu", "targets/*/include"); *headers;
         headers++) {
        Strs found = paths_matching(arena, prefix, path_join(arena, *headers, search->kind->header)),
             folders = {0};
        if (!found.count) continue;
        for (const char *const *pattern = LIST("lib64", "lib", "lib/*-linux-gnu", "targets/*/lib", "lib/x64");
             *pattern; pattern++)
            strs_extend(arena, &folders, paths_matching(arena, prefix, *pattern));
        add(search, path_parent(arena, found.items[0]), folders, origin, named);
        return;
    }
}

static void add_prefixes(Search *search, const char *base, const char *pattern, const char *origin) {
    Strs prefixes = paths_matching(search->arena, base, pattern);
    EACH(i, prefixes) add_prefix(search, prefixes.items[i], origin, false);
}

Pin library_choice(Survey *survey, const char *name) {
    const Kind *kind = kind_named(name);
    Arena *arena = survey->arena;
    Pin pin = {.origin = "--cudnn",
               .value = str_equal(kind->name, "cudnn") ? setting_text(arena, survey->needs->cudnn) : NULL};
    Strs variables = str_split(arena, kind->variables, " ");
    for (size_t i = 0; i < variables.count && !pin.value; i++)
        pin = (Pin){.origin = variables.items[i],
                    .value = choice_variable(arena, survey->machine, survey->needs, variables.items[i])};
    if (!pin.value) pin = choice_preferred(survey->needs, str_lower(arena, kind->title));
    if (pin.value && !os_is_folder(setting_path(arena, survey->machine, pin.value)))
        pin.version_parts = version_read(pin.value + (*pin.value == 'v'), &pin.version);
    return pin.value ? pin : (Pin){0};
}

// People name the root, its include or lib folder, or the header or library itself.
static void add_named(Search *search, const Machine *machine, const Pin *pin) {
    const char *path = setting_path(search->arena, machine, pin->value);
    add_prefix(search, path, pin->origin, true);
    add_prefix(search, path_join(search->arena, path, "usr"), pin->origin, true);
    if (os_is_file(path)) path = path_parent(search->arena, path);
    if (str_ends(path, "-linux-gnu")) path = path_parent(search->arena, path);
    if (str_in(path_name(path), LIST("include", "lib", "lib64")))
        add_prefix(search, path_parent(search->arena, path), pin->origin, true);
}

static void add_elsewhere(Search *search, Survey *survey) {
    Arena *arena = search->arena;
    const Machine *machine = survey->machine;
    survey_python(survey);
    const Python *python = survey->inventory.python;
    const char *wheel = str_format(
        arena, "nvidia/%s", str_equal(search->kind->name, "nvrtc") ? "cuda_nvrtc" : search->kind->prefix);
    if (python) {
        EACH(i, python->search_path) {
            add_prefixes(search, python->search_path.items[i], wheel, "Python's packages");
            add_prefixes(search, python->search_path.items[i], "nvidia/cu1*", "Python's packages");
        }
        add_prefix(search, python->prefix, "Python's environment", false);
    }
    add_prefixes(search, setting_get(arena, machine, "CONDA_PREFIX"), "", "CONDA_PREFIX");
    Strs own = own_toolchains(arena, machine);
    EACH(i, own) add_prefixes(search, own.items[i], "nvidia/*", "cuweld's toolchains");
    if (ON_WINDOWS)
        add_prefixes(search, program_folders(arena, machine).items[0], "NVIDIA/CUDNN/v*", "a standard place");
    const char *mpicc = str_equal(search->kind->name, "mpi") ? find_tool(arena, machine, "mpicc") : NULL;
    if (mpicc) add_prefix(search, path_parent(arena, path_parent(arena, mpicc)), "PATH", false);
    for (const char *const *pattern =
             LIST("usr/lib/*-linux-gnu/openmpi", "usr/lib/*-linux-gnu/mpich", "usr", "usr/local",
                  "opt/cudnn*", "opt/TensorRT*", "usr/local/TensorRT*", "opt/hpcx/ompi");
         *pattern; pattern++)
        add_prefixes(search, system_root(arena, machine), *pattern, "a standard place");
}

CudaLibraries libraries_find(Survey *survey, const Toolkit *toolkit, const char *name) {
    Search search = {.arena = survey->arena, .kind = kind_named(name)};
    Pin pin = library_choice(survey, name);
    if (pin.origin && !pin.version_parts) add_named(&search, survey->machine, &pin);
    for (size_t i = 0; toolkit && i < toolkit->include_dirs.count; i++)
        add(&search, toolkit->include_dirs.items[i], toolkit->library_dirs, "the toolkit", false);
    // conda keeps a toolkit's own libraries under targets, and cuDNN and NCCL beside it.
    if (toolkit && str_equal(toolkit->layout, "conda"))
        add_prefix(&search, toolkit->root, "the toolkit", false);
    add_elsewhere(&search, survey);
    return search.found;
}

const char *library_objection(Survey *survey, const Toolkit *toolkit, const CudaLibrary *library) {
    const Kind *kind = kind_named(library->name);
    Pin pin = library_choice(survey, kind->name);
    bool other_version = library->version.major != pin.version.major ||
                         (pin.version_parts > 1 && library->version.minor != pin.version.minor);
    if (pin.origin && (pin.version_parts ? other_version : !library->named))
        return str_format(survey->arena, "%s is %s", pin.origin, pin.value);
    if (!toolkit || strs_contain(toolkit->include_dirs, library->include_dir)) return NULL;
    if (library->cuda && library->cuda != toolkit->version.major)
        return str_format(survey->arena, "it is for CUDA %d, not CUDA %d", library->cuda,
                          toolkit->version.major);
    return kind->in_toolkit && !library->cuda ? "it is from an unknown toolkit" : NULL;
}

const CudaLibrary *library_choose(Survey *survey, const Toolkit *toolkit, const char *name) {
    CudaLibraries found = libraries_find(survey, toolkit, name);
    EACH(i, found) {
        if (!library_objection(survey, toolkit, &found.items[i])) return &found.items[i];
    }
    return NULL;
}

// A folder that also holds another toolkit's or the C library's headers must not be searched, so the
// library's own are copied out. Links would not do: a quoted #include looks beside the real file.
const char *library_headers_folder(Survey *survey, const Toolkit *toolkit, const CudaLibrary *library) {
    Arena *arena = survey->arena;
    Version runtime = runtime_headers_version(arena, library->include_dir);
    bool shared = runtime.major && toolkit && release_compare(runtime, toolkit->version) != 0;
    for (const char *const *name = LIST("stdio.h", "sys/types.h"); *name; name++)
        shared |= os_is_file(path_join(arena, library->include_dir, *name));
    if (!shared) return library->include_dir;
    Strs headers = paths_matching(arena, library->include_dir,
                                  str_format(arena, "%s*.h", kind_named(library->name)->prefix));
    Hasher key = cache_key("library headers");
    EACH(i, headers) hash_stamp(&key, headers.items[i]);
    const char *folder = cache_named_path(arena, &survey->machine->cache, hash_end(&key), "include");
    EACH(i, headers) {
        const char *copy = path_join(arena, folder, path_name(headers.items[i]));
        Bytes content;
        if (!os_is_file(copy) && os_read_file(arena, headers.items[i], &content))
            cache_put_named(arena, copy, content, false);
    }
    return folder;
}

static const char *remedy_on_windows(Arena *arena, const Toolkit *toolkit, const Kind *kind) {
    if (str_equal(kind->name, "nccl")) return "NCCL does not exist for Windows; build in WSL";
    const char *whole = str_format(arena, "install %s with NVIDIA's installer", kind->title);
    if (!kind->in_toolkit || !can_install(toolkit->version)) return whole;
    return str_format(arena,
                      "%s; or, for its headers alone, run `cuweld toolchain install --cuda %s --library %s`",
                      whole, release_text(arena, toolkit->version), kind->prefix);
}

const char *library_remedy(Arena *arena, const Toolkit *toolkit, const Python *python, const char *name) {
    const Kind *kind = kind_named(name);
    if (!kind) return NULL;
    if (str_equal(name, "mpi")) return "install Open MPI or MPICH with its headers, or set MPI_HOME";
    if (str_equal(name, "nvinfer"))
        return "install the package libnvinfer-dev from NVIDIA's repository, or set TENSORRT_HOME";
    if (!toolkit) return "run `cuweld doctor --fix`";
    if (ON_WINDOWS) return remedy_on_windows(arena, toolkit, kind);
    if (toolkit->version.major < 12)
        return str_format(arena, "run `%s -m pip install nvidia-%s%s-cu%d`",
                          python ? shell_quote(arena, python->executable) : "python3",
                          str_equal(name, "nvrtc") ? "cuda-" : "", kind->prefix, toolkit->version.major);
    return str_format(arena, "run `cuweld toolchain install --cuda %s --library %s`",
                      release_text(arena, toolkit->version), kind->prefix);
}

static bool has_header(Arena *arena, const Toolkit *toolkit, const Kind *kind) {
    for (size_t i = 0; toolkit && i < toolkit->include_dirs.count; i++)
        if (os_is_file(path_join(arena, toolkit->include_dirs.items[i], kind->header))) return true;
    return false;
}

Strs libraries_missing_for_torch(Survey *survey, const Toolkit *toolkit) {
    Strs missing = {0};
    for (const char *const *name = TORCH_LIBRARIES; *name; name++)
        if (!has_header(survey->arena, toolkit, kind_named(*name)) && !library_choose(survey, toolkit, *name))
            strs_add(survey->arena, &missing, *name);
    return missing;
}

// A distribution's toolkit in /usr/include would silently stand in for a part that the chosen one lacks.
static bool check_no_stand_in(Survey *survey, Toolchain *toolchain, const Kind *kind, bool linked,
                              Error *error) {
    Arena *arena = survey->arena;
    const Toolkit *toolkit = toolchain->toolkit;
    for (size_t i = 0; toolkit && kind->in_toolkit && i < toolchain->host->include_dirs.count; i++) {
        const char *folder = toolchain->host->include_dirs.items[i];
        if (!os_is_file(path_join(arena, folder, kind->header))) continue;
        int other = runtime_headers_version(arena, folder).major;
        if (!other || other == toolkit->version.major) return true;
        const char *text =
            str_format(arena, "CUDA %s has no %s, and the %s in %s is from CUDA %d",
                       release_text(arena, toolkit->version), kind->title, kind->header, folder, other);
        const char *remedy = library_remedy(arena, toolkit, toolchain->python, kind->name);
        if (!linked) {
            strs_add(arena, &toolchain->notes,
                     str_format(arena, "%s; if the sources include it, %s", text, remedy));
            return true;
        }
        fail(error, ERR_LIBRARY_NOT_FOUND, "%s", text);
        return error_hint(error, "%s", remedy);
    }
    return true;
}

static bool fail_to_find(Survey *survey, const Toolkit *toolkit, const Kind *kind, const Pin *pin,
                         Error *error) {
    Arena *arena = survey->arena;
    fail(error, ERR_LIBRARY_NOT_FOUND, "%s is %s, and no such %s can be used", pin->origin, pin->value,
         kind->title);
    error_hint(error, "%s", library_remedy(arena, toolkit, survey->inventory.python, kind->name));
    if (pin->version_parts && toolkit && str_in(kind->name, INSTALLABLE_LIBRARIES))
        error_hint(error, "name its folder, or run `pip install 'nvidia-%s-cu%d==%s.*'`", kind->name,
                   toolkit->version.major, pin->value + (*pin->value == 'v'));
    CudaLibraries found = libraries_find(survey, toolkit, kind->name);
    for (size_t i = found.count; i--;) {
        const CudaLibrary *library = &found.items[i];
        if (!toolkit || !library->cuda || library->cuda == toolkit->version.major)
            error_hint(error, "%s to use %s %s in %s", undo_setting(arena, pin->origin), kind->title,
                       version_text(arena, library->version), library->include_dir);
    }
    EACH(i, found) {
        if (found.items[i].named)
            error_cause(error, "%s: %s", found.items[i].include_dir,
                        library_objection(survey, toolkit, &found.items[i]));
    }
    if (!pin->version_parts && !error->causes.count)
        error_cause(error,
                    ON_WINDOWS ? "it must hold both %s and %s.lib" : "it must hold both %s and lib%s.so",
                    kind->header, kind->name);
    return false;
}

// One that is not found may still be on a path that the user gave, so the compiler has the last word.
static bool add_library(Survey *survey, Toolchain *toolchain, const Kind *kind, bool linked, Error *error) {
    Arena *arena = survey->arena;
    const Toolkit *toolkit = toolchain->toolkit;
    Pin pin = library_choice(survey, kind->name);
    if (!pin.origin && has_header(arena, toolkit, kind)) return true;
    const CudaLibrary *library = library_choose(survey, toolkit, kind->name);
    if (!library && pin.origin) return fail_to_find(survey, toolkit, kind, &pin, error);
    if (!library) return check_no_stand_in(survey, toolchain, kind, linked, error);
    if (toolkit && strs_contain(toolkit->include_dirs, library->include_dir)) return true;
    strs_add_new(arena, &toolchain->library_include_dirs, library_headers_folder(survey, toolkit, library));
    if (!linked) return true;
    strs_add_new(arena, &toolchain->library_dirs, path_parent(arena, library->file));
    strs_add(arena, &toolchain->library_files, library->file);
    return true;
}

bool libraries_add(Survey *survey, Toolchain *toolchain, Error *error) {
    Strs linked = survey->needs->libraries, names = {0};
    strs_extend(survey->arena, &names, linked);
    if (survey->needs->cudnn) strs_add(survey->arena, &names, "cudnn");
    if (toolchain->torch && toolchain->toolkit) strs_add_list(survey->arena, &names, TORCH_LIBRARIES);
    // cuSOLVER's headers include these two.
    if (strs_contain(linked, "cusolver")) STRS_ADD(survey->arena, &names, "cublas", "cusparse");
    EACH(i, names) {
        const Kind *kind = kind_named(names.items[i]);
        if (kind && !add_library(survey, toolchain, kind, i < linked.count || !kind->in_toolkit, error))
            return false;
    }
    return true;
}
