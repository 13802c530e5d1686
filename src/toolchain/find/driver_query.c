// Asks the driver about itself and its GPUs. Only the child process that driver.c starts runs this.
#include "toolchain/find/driver.h"

#include "base/env.h"
#include "os/library.h"

enum {
    CUDA_STUB_LIBRARY = 34,
    CUDA_NO_DEVICE = 100,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
    NAME_SIZE = 96
};

#define FUNCTION(library, name, ...)                                                                         \
    int (*name)(__VA_ARGS__) = (int (*)(__VA_ARGS__))os_library_function(library, #name)

static const char *gpu_fact(Arena *arena, int major, int minor, const char *name) {
    return str_format(arena, "gpu=%d %s", major * 10 + minor, name);
}

// NVML answers sooner than cuInit, but does not apply CUDA_VISIBLE_DEVICES.
static Facts ask_nvml(Arena *arena, Facts *facts) {
    void *nvml = os_load_library(NVML_LIBRARY);
    FUNCTION(nvml, nvmlInit_v2, void);
    FUNCTION(nvml, nvmlSystemGetDriverVersion, char *, unsigned);
    FUNCTION(nvml, nvmlDeviceGetCount_v2, unsigned *);
    FUNCTION(nvml, nvmlDeviceGetHandleByIndex_v2, unsigned, void **);
    FUNCTION(nvml, nvmlDeviceGetName, void *, char *, unsigned);
    FUNCTION(nvml, nvmlDeviceGetCudaComputeCapability, void *, int *, int *);
    Facts gpus = {0};
    unsigned count = 0;
    char text[NAME_SIZE] = "";
    if (!nvmlInit_v2 || !nvmlSystemGetDriverVersion || !nvmlDeviceGetCount_v2 ||
        !nvmlDeviceGetHandleByIndex_v2 || !nvmlDeviceGetName || !nvmlDeviceGetCudaComputeCapability ||
        nvmlInit_v2() || nvmlDeviceGetCount_v2(&count))
        return gpus;
    if (!nvmlSystemGetDriverVersion(text, sizeof text)) fact_add(arena, facts, "version", text);
    for (unsigned i = 0; i < count; i++) {
        void *device;
        int major, minor;
        if (nvmlDeviceGetHandleByIndex_v2(i, &device) || nvmlDeviceGetName(device, text, sizeof text) ||
            nvmlDeviceGetCudaComputeCapability(device, &major, &minor))
            return (Facts){0};
        strs_add(arena, &gpus, gpu_fact(arena, major, minor, text));
    }
    return gpus;
}

// Which of them are visible, where that does not depend on the order in which CUDA numbers them.
static Facts visible_if_alike(Arena *arena, Facts gpus, const char *visible) {
    if (!visible) return gpus;
    Strs items = str_split(arena, visible, ",");
    EACH(i, gpus) {
        if (!str_equal(gpus.items[i], gpus.items[0])) return (Facts){0};
    }
    EACH(i, items) {
        const char *end;
        if ((size_t)leading_number(items.items[i], &end) >= gpus.count || *end) return (Facts){0};
    }
    if (items.count < gpus.count) gpus.count = items.count;
    return gpus;
}

static void ask_cuda(Arena *arena, void *cuda, const char *visible, Facts *facts) {
    FUNCTION(cuda, cuInit, unsigned);
    FUNCTION(cuda, cuGetErrorString, int, const char **);
    FUNCTION(cuda, cuDeviceGetCount, int *);
    FUNCTION(cuda, cuDeviceGet, int *, int);
    FUNCTION(cuda, cuDeviceGetName, char *, int, int);
    FUNCTION(cuda, cuDeviceGetAttribute, int *, int, int);
    if (!cuInit || !cuGetErrorString || !cuDeviceGetCount || !cuDeviceGet || !cuDeviceGetName ||
        !cuDeviceGetAttribute)
        return;
    int count = 0, status = cuInit(0);
    if (!status) status = cuDeviceGetCount(&count);
    for (int i = 0; i < count; i++) {
        int device, major, minor;
        char name[NAME_SIZE] = "";
        if (!cuDeviceGet(&device, i) && !cuDeviceGetName(name, sizeof name, device) &&
            !cuDeviceGetAttribute(&major, CAPABILITY_MAJOR, device) &&
            !cuDeviceGetAttribute(&minor, CAPABILITY_MINOR, device))
            strs_add(arena, facts, gpu_fact(arena, major, minor, name));
    }
    if (status == CUDA_NO_DEVICE && visible) {
        fact_add(arena, facts, "absence", str_format(arena, "CUDA_VISIBLE_DEVICES=%s selects none", visible));
    } else if (status && status != CUDA_NO_DEVICE) {
        const char *text = NULL;
        cuGetErrorString(status, &text);
        fact_add(arena, facts, "absence",
                 str_format(arena, "the driver fails with error %d: %s", status, text ? text : "unknown"));
        facts_are_fleeting(arena, facts);
    }
}

static Facts query(Arena *arena, Strs env) {
    Facts facts = {0};
    void *cuda = os_load_library(DRIVER_LIBRARY);
    FUNCTION(cuda, cuDriverGetVersion, int *);
    if (!cuDriverGetVersion) {
        fact_add(arena, &facts, "absence", "no NVIDIA driver is installed");
        return facts;
    }
    const char *library = os_path_of_function((AnyFunction)cuDriverGetVersion);
    facts_watch(arena, &facts, library);
    int version = 0;
    if (cuDriverGetVersion(&version) == CUDA_STUB_LIBRARY) {
        fact_add(arena, &facts, "absence",
                 str_format(arena, "%s is the toolkit's stub, not a driver", library));
        return facts;
    }
    fact_add(arena, &facts, "cuda", str_format(arena, "%d.%d", version / 1000, version % 1000 / 10));
    const char *visible =
        strs_contain(env, "CUDA_VISIBLE_DEVICES=") ? "" : env_get(env, "CUDA_VISIBLE_DEVICES");
    Facts gpus = visible_if_alike(arena, ask_nvml(arena, &facts), visible);
    strs_extend(arena, &facts, gpus);
    if (!gpus.count) ask_cuda(arena, cuda, visible, &facts);
    return facts;
}

const char *driver_query(Arena *arena, Strs env) {
    return str_format(arena, "%s\n", strs_join(arena, query(arena, env), "\n"));
}
