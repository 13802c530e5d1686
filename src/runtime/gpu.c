#include "runtime/gpu.h"

#include "os/library.h"

enum {
    ERROR_OUT_OF_MEMORY = 2,
    ERROR_NOT_INITIALIZED = 3,
    ERROR_NO_DEVICE = 100,
    ERROR_NO_BINARY = 209,
    ERROR_PTX_VERSION = 222,
    ERROR_ILLEGAL_ADDRESS = 700,
    ERROR_OUT_OF_RESOURCES = 701,
    ERROR_ASSERT = 710,
    ERROR_LAUNCH_FAILED = 719,
    ERROR_CLUSTER_SIZE = 912
};
enum {
    MULTIPROCESSORS = 16,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
    COOPERATIVE_LAUNCH = 95,
    MOST_SHARED_BYTES_ON_REQUEST = 97,
    POINTER_DEVICE = 9
};

DriverApi cuda;

static Lock lock;
static atomic_bool is_bound;
static _Atomic(const Device *) ready[MOST_GPUS];

// NULL, or the function that the driver lacks.
static const char *bind_driver(void *library) {
    const char *missing = NULL;
    lock_take(&lock);
    if (!is_bound) {
#define BIND(member, symbol, ...) cuda.member = (int (*)(__VA_ARGS__))os_library_function(library, #symbol);
#define REQUIRE(member, symbol, ...)                                                                         \
    if (!cuda.member) missing = #symbol;
        DRIVER_FUNCTIONS(BIND)
        OPTIONAL_FUNCTIONS(BIND)
        DRIVER_FUNCTIONS(REQUIRE)
        is_bound = !missing;
    }
    lock_release(&lock);
    return missing;
}

static bool is_open(void) {
    if (is_bound) return true;
    void *library = os_loaded_library(DRIVER_LIBRARY);
    return library && !bind_driver(library);
}

int gpu_current(void) {
    int number;
    return is_open() && !cuda.context_device(&number) ? number : NO_GPU;
}

int gpu_holding(const void *address) {
    int number;
    return is_open() && !cuda.pointer_attribute(&number, POINTER_DEVICE, address) ? number : NO_GPU;
}

static int capability_of(int number) {
    int major = 0, minor = 0;
    cuda.device_attribute(&major, CAPABILITY_MAJOR, number);
    cuda.device_attribute(&minor, CAPABILITY_MINOR, number);
    return major * 10 + minor;
}

const Driver *gpu_facts(Arena *arena) {
    enum { NAME_SIZE = 96 };
    int count, version;
    if (!is_open() || cuda.device_count(&count) || !count || cuda.version(&version)) return NULL;
    Driver *driver = NEW(arena, Driver);
    driver->cuda = (Version){version / 1000, version % 1000 / 10, 0};
    for (int i = 0; i < count; i++) {
        char *name = arena_alloc(arena, NAME_SIZE);
        cuda.device_name(name, NAME_SIZE, i);
        PUSH(arena, &driver->gpus, (Gpu){name, capability_of(i)});
    }
    return driver;
}

static const char *status_text(Arena *arena, int status) {
    const char *name = NULL, *text = NULL;
    cuda.error_name(status, &name);
    cuda.error_text(status, &text);
    return name && text ? str_format(arena, "%s (%s)", text, name)
                        : str_format(arena, "CUDA error %d", status);
}

bool gpu_check(int status, const char *doing, const char *name, Error *error) {
    if (!status) return true;
    ErrorCode code = status == ERROR_NO_BINARY     ? ERR_NO_KERNEL_IMAGE
                     : status == ERROR_PTX_VERSION ? ERR_PTX_TOO_NEW
                                                   : ERR_KERNEL_FAILED;
    fail(error, code, "%s %s: %s", doing, name, status_text(error->arena, status));
    if (code != ERR_KERNEL_FAILED)
        return error_hint(error, "leave out `arch` to build for this machine's GPU");
    if (status == ERROR_OUT_OF_MEMORY)
        return error_hint(error, "host arrays must fit on the GPU, all at once");
    if (status == ERROR_NOT_INITIALIZED)
        return error_hint(error, "CUDA cannot be used after a fork; start processes with 'spawn'");
    if (status == ERROR_CLUSTER_SIZE)
        return error_hint(error, "use a smaller cluster, or the one in the kernel's __cluster_dims__");
    if (status == ERROR_OUT_OF_RESOURCES) return error_hint(error, "use fewer threads in a block");
    if (status != ERROR_ILLEGAL_ADDRESS && (status < ERROR_ASSERT || status > ERROR_LAUNCH_FAILED))
        return false;
    error_cause(error, "this kernel or an earlier one failed, and this process cannot use the GPU again");
    return error_hint(error, "load with lineinfo=True and run under compute-sanitizer to find the line");
}

static bool fail_without_gpu(Error *error, const char *why) {
    fail(error, ERR_NO_GPU, "there is no GPU to run kernels on: %s", why);
    return error_hint(error, "to run them on the CPU, load with device=\"cpu\" or set CUWELD_DEVICE=cpu");
}

static bool start_driver(Error *error) {
    void *library = os_load_library(DRIVER_LIBRARY);
    if (!library) return fail_without_gpu(error, "no NVIDIA driver is installed");
    const char *missing = bind_driver(library);
    if (missing)
        return fail_without_gpu(error, str_format(error->arena, "the NVIDIA driver lacks %s", missing));
    int status = cuda.init(0);
    if (status == ERROR_NOT_INITIALIZED) return gpu_check(status, "starting", "CUDA", error);
    return !status || fail_without_gpu(error, status == ERROR_NO_DEVICE ? "the driver sees none"
                                                                        : status_text(error->arena, status));
}

static const Device *open_device(int number, Error *error) {
    static Device devices[MOST_GPUS];
    if (!start_driver(error)) return NULL;
    if (number >= MOST_GPUS) {
        fail(error, ERR_UNSUPPORTED, "GPU %d is past the %d that cuweld can use", number, MOST_GPUS);
        return NULL;
    }
    lock_take(&lock);
    Device *device = &devices[number];
    int status = ready[number] ? 0 : cuda.retain_context(&device->context, number);
    if (!status && !ready[number]) {
        device->number = number;
        device->capability = capability_of(number);
        cuda.device_attribute(&device->most_shared_bytes, MOST_SHARED_BYTES_ON_REQUEST, number);
        cuda.device_attribute(&device->multiprocessors, MULTIPROCESSORS, number);
        if (cuda.resident_blocks && cuda.launch_cooperatively)
            cuda.device_attribute(&device->launches_cooperatively, COOPERATIVE_LAUNCH, number);
        cuda.device_memory(&device->memory, number);
        ready[number] = device;
    }
    lock_release(&lock);
    return gpu_check(status, "opening", "the GPU", error) ? device : NULL;
}

const Device *gpu_enter(int number, void **previous, Error *error) {
    if (number == NO_GPU) number = gpu_current();
    if (number == NO_GPU) number = 0;
    const Device *device = number < MOST_GPUS ? ready[number] : NULL;
    if (!device && !(device = open_device(number, error))) return NULL;
    int status = cuda.get_context(previous);
    if (!status && *previous != device->context) status = cuda.set_context(device->context);
    return gpu_check(status, "opening", "the GPU", error) ? device : NULL;
}

// A thread with no context is on GPU 0 as far as the CUDA runtime goes, so it may keep that one's.
void gpu_leave(const Device *device, void *previous) {
    if (previous != device->context && (previous || device->number)) cuda.set_context(previous);
}

bool stream_is_capturing(void *stream) {
    int status = 0;
    return stream && !cuda.capture_status(stream, &status) && status;
}
