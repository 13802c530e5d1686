// Linked into a lazy binary, where the linker's --wrap puts it between the user's code and CUDA's runtime. It
// keeps lazy units from being registered, and registers each kernel at its first use. A kernel that could not
// be had stays unknown to the runtime, which then fails the call.
//
// The user's compiler builds it, so it uses nothing else of cuweld's. Several objects may hold a copy: the
// hooks are weak, so the first copy serves them all.
#include "entry_points.h"
#include "protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
// A real function is weak, since this release of CUDA may lack it. Then nothing calls its hook.
#define HOOK(type, name, parameters)                                                                         \
    __attribute__((weak, visibility("default"))) type __real_##name parameters;                              \
    __attribute__((weak, visibility("hidden"))) type __wrap_##name parameters;                               \
    type __wrap_##name parameters

enum { BUCKET_BITS = 12, MOST_GPUS = 64, COMPUTE_MAJOR = 75, COMPUTE_MINOR = 76, FATBIN_MAGIC = 0x466243b1 };
enum { MEMFD_CLOSE_ON_EXEC = 1, MEMFD_EXECUTABLE = 0x10, FIRST_FREE_DESCRIPTOR = 10 };

typedef struct {
    unsigned x, y, z;
} Dim3;

typedef struct {
    const void *kernel;
} KernelNode;

typedef struct {
    int type, reserved[3]; // 0 for a kernel's
    KernelNode parameters;
} Node;

typedef struct Kernel Kernel;

// Its address is the handle that nvcc's code gets.
typedef struct UnitHandle {
    const LazyUnit *content;
    Kernel *kernels;
    struct UnitHandle *next;
} UnitHandle;

struct Kernel {
    const void *address;
    const char *name;
    UnitHandle *unit;
    Kernel *next_in_bucket, *next_in_unit;
    pthread_mutex_t compiling;
    atomic_bool is_registered;
    const void *_Atomic handle;
};

typedef struct Module {
    struct {
        int magic, version;
        const void *fatbin, *more;
    } wrapper;
    void **handle;
    struct Module *next;
    LazyReply reply[]; // and then the fatbin
} Module;

__attribute__((weak)) int __cudaGetKernel(const void **handle, const void *address);
int cudaRuntimeGetVersion(int *version);
int cudaGetDeviceCount(int *count);
int cudaDeviceGetAttribute(int *value, int attribute, int device);
extern const LazyPiece cuweld_lazy_program __attribute__((visibility("hidden")));

// Launches read the buckets without the lock, so a kernel is never freed.
static Kernel *_Atomic buckets[1 << BUCKET_BITS];
static pthread_mutex_t registering = PTHREAD_MUTEX_INITIALIZER;
static UnitHandle *_Atomic units;
static Module *modules;

static Kernel *_Atomic *bucket_of(const void *address) {
    return &buckets[(uintptr_t)address * 0x9e3779b97f4a7c15U >> (64 - BUCKET_BITS)];
}

static Kernel *kernel_at(const void *address) {
    Kernel *kernel = *bucket_of(address);
    while (kernel && kernel->address != address) kernel = kernel->next_in_bucket;
    return kernel;
}

static UnitHandle *unit_of(void **handle) {
    UnitHandle *unit = units;
    while (unit && (void *)unit != (void *)handle) unit = unit->next;
    return unit;
}

static void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory) abort();
    return memory;
}

HOOK(void **, __cudaRegisterFatBinary, (const void *wrapper)) {
    if (((const LazyUnit *)wrapper)->magic != LAZY_UNIT_MAGIC) return __real___cudaRegisterFatBinary(wrapper);
    UnitHandle *unit = allocate(sizeof *unit);
    *unit = (UnitHandle){.content = wrapper, .next = units};
    units = unit;
    return (void **)unit;
}

HOOK(void, __cudaRegisterFunction,
     (void **handle, const void *address, const char *device_name, const char *name, int limit, void *thread,
      void *block, void *block_size, void *grid_size, void *warp_size)) {
    UnitHandle *unit = unit_of(handle);
    if (!unit) {
        __real___cudaRegisterFunction(handle, address, device_name, name, limit, thread, block, block_size,
                                      grid_size, warp_size);
    } else if (!kernel_at(address)) {
        Kernel *kernel = allocate(sizeof *kernel);
        *kernel = (Kernel){address, name, unit, *bucket_of(address), unit->kernels, PTHREAD_MUTEX_INITIALIZER,
                           false,   NULL};
        *bucket_of(address) = unit->kernels = kernel;
    }
}

// The host code of a lazy unit does not reach for its variables.
HOOK(void, __cudaRegisterVar,
     (void **handle, void *address, const char *device_name, const char *name, int is_extern, size_t size,
      int is_constant, int is_global)) {
    if (!unit_of(handle))
        __real___cudaRegisterVar(handle, address, device_name, name, is_extern, size, is_constant, is_global);
}

HOOK(void, __cudaRegisterFatBinaryEnd, (void **handle)) {
    if (!unit_of(handle)) __real___cudaRegisterFatBinaryEnd(handle);
}

HOOK(void, __cudaUnregisterFatBinary, (void **handle)) {
    if (!unit_of(handle)) __real___cudaUnregisterFatBinary(handle);
}

static void unregister_last_module(void) {
    pthread_mutex_lock(&registering);
    __real___cudaUnregisterFatBinary(modules->handle);
    modules = modules->next;
    pthread_mutex_unlock(&registering);
}

static bool comes_with(const Kernel *kernel, const Kernel *wanted, const Module *module) {
    return !kernel->is_registered && (kernel == wanted || module->reply->is_whole);
}

static void register_module(const Kernel *wanted, Module *module) {
    pthread_mutex_lock(&registering);
    if (wanted->is_registered) {
        free(module);
    } else {
        module->wrapper.magic = FATBIN_MAGIC;
        module->wrapper.version = 1;
        module->wrapper.fatbin = module->reply + 1;
        module->handle = __real___cudaRegisterFatBinary(&module->wrapper);
        for (Kernel *each = wanted->unit->kernels; each; each = each->next_in_unit)
            if (comes_with(each, wanted, module))
                __real___cudaRegisterFunction(module->handle, each->address, each->name, each->name, -1, NULL,
                                              NULL, NULL, NULL, NULL);
        __real___cudaRegisterFatBinaryEnd(module->handle);
        for (Kernel *each = wanted->unit->kernels; each; each = each->next_in_unit)
            if (comes_with(each, wanted, module)) each->is_registered = true;
        module->next = modules;
        modules = module;
        // Now, so that it comes before the runtime's own end.
        (void)atexit(unregister_last_module);
    }
    pthread_mutex_unlock(&registering);
}

// A file in memory needs no folder that may be written to. It is kept clear of the standard streams, which
// may be closed.
static int memory_file(const LazyPiece *pieces, size_t count) {
    long first = syscall(SYS_memfd_create, "cuweld", MEMFD_CLOSE_ON_EXEC | MEMFD_EXECUTABLE);
    if (first < 0) first = syscall(SYS_memfd_create, "cuweld", MEMFD_CLOSE_ON_EXEC); // before Linux 6.3
    if (first < 0) return -1;
    int file = fcntl((int)first, F_DUPFD_CLOEXEC, FIRST_FREE_DESCRIPTOR);
    close((int)first);
    off_t offset = 0;
    for (size_t i = 0; file >= 0 && i < count; offset += (off_t)pieces[i++].size) {
        const char *data = (const char *)&pieces[i] + pieces[i].offset;
        if (pwrite(file, data, pieces[i].size, offset) == (ssize_t)pieces[i].size) continue;
        close(file);
        return -1;
    }
    return file;
}

// The number of an error, or 0.
static int run_program(char **argv, int input, int output) {
    char path[32];
    int program = memory_file(&cuweld_lazy_program, 1);
    if (program < 0) return errno;
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", program);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    sigset_t signals;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGTERM);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    pid_t child;
    int failure = posix_spawn(&child, path, &actions, &attributes, argv, environ), status = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(program);
    // The host may reap children itself, so only the reply tells of success.
    while (!failure && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    return failure ? failure : WIFSIGNALED(status) ? EINTR : 0;
}

static Module *read_reply(int file) {
    struct stat info;
    if (fstat(file, &info) != 0 || (size_t)info.st_size <= sizeof(LazyReply)) return NULL;
    size_t size = (size_t)info.st_size;
    Module *module = allocate(sizeof *module + size);
    if (pread(file, module->reply, size, 0) == info.st_size &&
        module->reply->size == size - sizeof(LazyReply))
        return module;
    free(module);
    return NULL;
}

// An address is registered only once, so its module serves every GPU that this process sees.
static Module *fetch_module(const Kernel *kernel) {
    char capabilities[MOST_GPUS][16], *argv[MOST_GPUS + 4] = {"cuweld", KERNEL_COMMAND, (char *)kernel->name};
    int count = 0;
    if (cudaGetDeviceCount(&count) != 0 || !count) return NULL;
    for (int gpu = 0; gpu < count && gpu < MOST_GPUS; gpu++) {
        int major = 0, minor = 0;
        cudaDeviceGetAttribute(&major, COMPUTE_MAJOR, gpu);
        cudaDeviceGetAttribute(&minor, COMPUTE_MINOR, gpu);
        (void)snprintf(argv[3 + gpu] = capabilities[gpu], sizeof *capabilities, "%d", 10 * major + minor);
    }
    const LazyUnit *unit = kernel->unit->content;
    int input = memory_file(unit->pieces, unit->piece_count), output = memory_file(NULL, 0);
    int failure = input < 0 || output < 0 ? errno : run_program(argv, input, output);
    Module *module = failure ? NULL : read_reply(output);
    if (input >= 0) close(input);
    if (output >= 0) close(output);
    if (failure)
        (void)fprintf(stderr, "error[tool-failed]: cuweld could not compile the kernel %s: %s\n",
                      kernel->name, failure == EINTR ? "it was stopped by a signal" : strerror(failure));
    return module;
}

// False if the address is that of a lazy kernel which cannot be had.
static bool prepare(const void *address) {
    Kernel *kernel = kernel_at(address);
    if (!kernel || kernel->is_registered) return true;
    pthread_mutex_lock(&kernel->compiling);
    Module *module = kernel->is_registered ? NULL : fetch_module(kernel);
    if (module) register_module(kernel, module);
    pthread_mutex_unlock(&kernel->compiling);
    return kernel->is_registered;
}

static const void *kernel_of(const KernelNode *node) { return node ? node->kernel : NULL; }

static const void *kernel_of_node(const Node *node) {
    return node && !node->type ? node->parameters.kernel : NULL;
}

// Before CUDA 13, cudaGraphAddNode took no edges, so its last parameter came one sooner.
static const void *kernel_of_added_node(const Node *fifth, const Node *sixth) {
    int version = 0;
    cudaRuntimeGetVersion(&version);
    return kernel_of_node(version < 13000 ? fifth : sixth);
}

#define WAIT_FOR_KERNEL(name, parameters, arguments, kernel)                                                 \
    HOOK(int, name, parameters) {                                                                            \
        prepare(kernel);                                                                                     \
        return __real_##name arguments;                                                                      \
    }
KERNEL_ENTRY_POINTS(WAIT_FOR_KERNEL)

// Since CUDA 13, <<<...>>> launches by a handle. A lazy unit gives the address for one
// (compile/lazy_steps.h).
#define LAUNCH_BY_HANDLE(name, by_address)                                                                   \
    HOOK(int, name, LAUNCH_PARAMETERS) {                                                                     \
        Kernel *kernel = kernel_at(f);                                                                       \
        if (kernel && !(f = handle_of(kernel)))                                                              \
            return by_address(kernel->address, grid, block, values, shared, stream);                         \
        return __real_##name LAUNCH_ARGUMENTS;                                                               \
    }

static const void *handle_of(Kernel *kernel) {
    const void *handle = kernel->handle;
    if (!handle && prepare(kernel->address) && __cudaGetKernel(&handle, kernel->address) == 0)
        kernel->handle = handle;
    return handle;
}

LAUNCH_BY_HANDLE(__cudaLaunchKernel, __real_cudaLaunchKernel)
LAUNCH_BY_HANDLE(__cudaLaunchKernel_ptsz, __real_cudaLaunchKernel_ptsz)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,bugprone-macro-parentheses)
