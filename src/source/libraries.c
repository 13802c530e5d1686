#include "source/libraries.h"

#include "base/path.h"
#include "os/files.h"

typedef struct {
    const char *landmark; // a header by which to know its folder, or NULL if the names tell
    const char *const *headers;
} ListedLibrary;

// clang-format off
static const char *const everything[] = {"*", NULL};
static const char *const c_internals[] = {"bits/*", NULL};
static const char *const c_by_processor[] = {"sys/*", "gnu/*", "asm/*", NULL};
static const char *const c_library[] = {
    "sys/*", "gnu/*", "asm/*", "asm-generic/*", "linux/*", "arpa/*", "net/*", "netinet/*", "alloca.h", "assert.h",
    "byteswap.h", "complex.h", "ctype.h", "dirent.h", "dlfcn.h", "elf.h", "endian.h", "errno.h", "execinfo.h",
    "fcntl.h", "features*", "fenv.h", "getopt.h", "inttypes.h", "langinfo.h", "libgen.h", "libintl.h", "limits.h", "link.h",
    "locale.h", "malloc.h", "math.h", "memory.h", "netdb.h", "poll.h", "pthread.h", "pwd.h", "sched.h",
    "semaphore.h", "setjmp.h", "signal.h", "stdc-predef.h", "stdint.h", "stdio.h", "stdlib.h", "string.h", "strings.h",
    "termios.h", "time.h", "uchar.h", "unistd.h", "wchar.h", "wctype.h", NULL};
static const char *const cuda_toolkit[] = {
    "crt/*", "nv/*", "nvtx3/*", "cccl/cuda/*", "cccl/nv/*", "cccl/cub/*", "cccl/thrust/*", "cooperative_groups/*",
    "cooperative_groups.h", "builtin_types.h", "channel_descriptor.h", "cuComplex.h", "cuda.h", "cudaTypedefs.h",
    "cuda_awbarrier*", "cuda_bf16.*", "cuda_device_runtime_api.h", "cuda_fp4.*", "cuda_fp6.*", "cuda_fp8.*",
    "cuda_fp16.*", "cuda_occupancy.h", "cuda_pipeline*", "cuda_profiler_api.h", "cuda_runtime.h",
    "cuda_runtime_api.h", "device_atomic_functions.*", "device_launch_parameters.h", "device_types.h",
    "driver_functions.h", "driver_types.h", "library_types.h", "mma.h", "sm_2*", "sm_3*", "sm_6*",
    "surface_indirect_functions.h", "surface_types.h", "texture_indirect_functions.h", "texture_types.h",
    "vector_functions.*", "vector_types.h", NULL};
static const char *const cccl[] = {"cuda/*", "nv/*", "cub/*", "thrust/*", NULL};
static const char *const cublas[] = {"cublas.h", "cublasLt.h", "cublas_api.h", "cublas_v2.h", NULL};
static const char *const cufft[] = {"cufft.h", "cufftXt.h", "cudalibxt.h", NULL};
static const char *const curand[] = {"curand.h", "curand_*", NULL};
static const char *const cusolver[] = {"cusolverDn.h", "cusolverSp.h", "cusolver_common.h", NULL};
static const char *const cusparse[] = {"cusparse.h", NULL};
static const char *const python[] = {"*.h", "cpython/*", "internal/*", NULL};
static const char *const pybind11[] = {"pybind11/*", NULL};
static const char *const nanobind[] = {"nanobind/*", NULL};
static const char *const torch[] = {"ATen/*", "c10/*", "caffe2/*", "torch/*", NULL};
static const char *const cutlass[] = {"cute/*", "cutlass/*", NULL};

#define CCCL_LANDMARK "cuda/std/version"

static const ListedLibrary libraries[] = {
    {"cstddef", everything},                // libstdc++ or libc++
    {"bits/c++config.h", everything},       // libstdc++'s part for one processor
    {"stdfix.h", everything},               // gcc's own headers
    {"__stddef_max_align_t.h", everything}, // clang's
    {NULL, c_internals},
    {"sys/cdefs.h", c_by_processor},
    {"features.h", c_library},
    {"crt/host_config.h", cuda_toolkit},
    {"cuda_runtime.h", cuda_toolkit},       // NVIDIA's wheels for CUDA 12 have these two apart
    {CCCL_LANDMARK, cccl},
    {"cublas_v2.h", cublas},
    {"cufft.h", cufft},
    {"curand.h", curand},
    {"cusolverDn.h", cusolver},
    {"cusparse.h", cusparse},
    {"Python.h", python},
    {NULL, pybind11},
    {"nanobind/nanobind.h", nanobind},
    {"ATen/ATen.h", torch}};
// Projects bring their own copies of these.
static const ListedLibrary bundled[] = {{"cutlass/cutlass.h", cutlass}};
// clang-format on

static bool has_dir(LibraryDirs dirs, LibraryDir dir) {
    EACH(i, dirs) {
        if (dirs.items[i].headers == dir.headers && str_equal(dirs.items[i].folder, dir.folder)) return true;
    }
    return false;
}

static void add_if_there(Arena *arena, LibraryDirs *dirs, const char *folder, ListedLibrary library) {
    LibraryDir dir = {path_without_dot_dots(arena, folder), library.headers};
    if (!has_dir(*dirs, dir) && (!library.landmark || os_is_file(path_join(arena, folder, library.landmark))))
        PUSH(arena, dirs, dir);
}

void library_dirs_add(Arena *arena, LibraryDirs *dirs, const char *folder) {
    for (size_t i = 0; i < COUNT_OF(libraries); i++) add_if_there(arena, dirs, folder, libraries[i]);
}

void library_dirs_add_bundled(Arena *arena, LibraryDirs *dirs, const char *folder) {
    for (size_t i = 0; i < COUNT_OF(bundled); i++) add_if_there(arena, dirs, folder, bundled[i]);
}

void library_dirs_add_cccl(Arena *arena, LibraryDirs *dirs, const char *folder) {
    add_if_there(arena, dirs, folder, (ListedLibrary){CCCL_LANDMARK, cccl});
}

static bool matches(const char *name, const char *pattern) {
    if (str_equal(pattern, "*.h")) return !strchr(name, '/');
    size_t size = strlen(pattern);
    return pattern[size - 1] == '*' ? strncmp(name, pattern, size - 1) == 0 : str_equal(name, pattern);
}

static bool is_listed(LibraryDirs dirs, const char *path) {
    EACH(i, dirs) {
        const char *name = path_below(path, dirs.items[i].folder);
        for (const char *const *pattern = dirs.items[i].headers; name && *pattern; pattern++)
            if (matches(name, *pattern)) return true;
    }
    return false;
}

bool is_library_header(Arena *arena, LibraryDirs dirs, const char *path) {
    if (is_listed(dirs, strstr(path, "/.") ? path_without_dot_dots(arena, path) : path)) return true;
    // nvcc reaches its headers through links.
    const char *real = os_real_path(arena, path);
    return real && is_listed(dirs, real);
}
