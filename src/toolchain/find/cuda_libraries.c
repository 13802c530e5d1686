#include "toolchain/find/cuda_libraries.h"

#include "base/path.h"
#include "host/folders.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/find/toolkit.h"

// clang-format off
static const LibraryKind kinds[] = {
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

const LibraryKind *library_kind(const char *name) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_equal(kinds[i].name, name)) return &kinds[i];
    return NULL;
}

const char *library_with_header(const char *header) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (str_equal(header, kinds[i].header) ||
            (strlen(kinds[i].prefix) > 3 && str_starts(header, kinds[i].prefix)))
            return kinds[i].name;
    return NULL;
}

static Version header_version(Arena *arena, const LibraryKind *kind, const char *folder) {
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
static int cuda_major_of(Arena *arena, const LibraryKind *kind, const char *include_dir) {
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
    const LibraryKind *kind;
    CudaLibraries found;
} Search;

// NVIDIA's wheels for Windows have no import libraries. Their headers still serve, as for torch's.
static const char *dll_in_wheel(Arena *arena, const LibraryKind *kind, const char *include_dir) {
    if (!ON_WINDOWS || !kind->in_toolkit) return NULL;
    return first_matching(arena, path_parent(arena, include_dir),
                          LIST(str_format(arena, "bin/x86_64/%s64_*.dll", kind->name)));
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
        const char *known = path_join(arena, search->found.items[i].include_dir, search->kind->header);
        if (str_equal(os_real_path(arena, known), header)) return;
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
    const char *name = search->kind->header;
    const char *header =
        first_matching(arena, prefix,
                       LIST(path_join(arena, "include", name), path_join(arena, "include/*-linux-gnu", name),
                            path_join(arena, "targets/*/include", name)));
    if (!header) return;
    const char *const *folders = LIST("lib64", "lib", "lib/*-linux-gnu", "targets/*/lib", "lib/x64");
    add(search, path_parent(arena, header), paths_matching_any(arena, prefix, folders), origin, named);
}

static void add_prefixes(Search *search, const char *base, const char *const *patterns, const char *origin) {
    Strs prefixes = paths_matching_any(search->arena, base, patterns);
    EACH(i, prefixes) add_prefix(search, prefixes.items[i], origin, false);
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

static void add_elsewhere(Search *search, const Machine *machine, const Python *python) {
    Arena *arena = search->arena;
    const char *wheel = str_format(
        arena, "nvidia/%s", str_equal(search->kind->name, "nvrtc") ? "cuda_nvrtc" : search->kind->prefix);
    if (python) {
        EACH(i, python->search_path)
            add_prefixes(search, python->search_path.items[i], LIST(wheel, "nvidia/cu1*"),
                         "Python's packages");
        add_prefix(search, python->prefix, "Python's environment", false);
    }
    add_prefixes(search, setting_get(arena, machine, "CONDA_PREFIX"), LIST(""), "CONDA_PREFIX");
    Strs own = own_toolchains(arena, machine);
    EACH(i, own) add_prefixes(search, own.items[i], LIST("nvidia/*"), "cuweld's toolchains");
    if (ON_WINDOWS)
        add_prefixes(search, program_folders(arena, machine).items[0], LIST("NVIDIA/CUDNN/v*"),
                     "a standard place");
    const char *mpicc = str_equal(search->kind->name, "mpi") ? find_tool(arena, machine, "mpicc") : NULL;
    if (mpicc) add_prefix(search, path_parent(arena, path_parent(arena, mpicc)), "PATH", false);
    add_prefixes(search, system_root(arena, machine),
                 LIST("usr/lib/*-linux-gnu/openmpi", "usr/lib/*-linux-gnu/mpich", "usr", "usr/local",
                      "opt/cudnn*", "opt/TensorRT*", "usr/local/TensorRT*", "opt/hpcx/ompi"),
                 "a standard place");
}

CudaLibraries libraries_search(Arena *arena, const Machine *machine, const LibraryKind *kind, Pin pin,
                               const Toolkit *toolkit, const Python *python) {
    Search search = {.arena = arena, .kind = kind};
    if (pin.origin && !pin.version_parts) add_named(&search, machine, &pin);
    for (size_t i = 0; toolkit && i < toolkit->include_dirs.count; i++)
        add(&search, toolkit->include_dirs.items[i], toolkit->library_dirs, "the toolkit", false);
    // conda keeps a toolkit's own libraries under targets, and cuDNN and NCCL beside it.
    if (toolkit && str_equal(toolkit->layout, "conda"))
        add_prefix(&search, toolkit->root, "the toolkit", false);
    add_elsewhere(&search, machine, python);
    return search.found;
}
