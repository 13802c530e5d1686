// The CUDA driver, which is opened at the first launch, and its GPUs.
#pragma once

#include "runtime/static_lock.h"
#include "toolchain/find/driver.h"

enum { MOST_GPUS = 64, NO_GPU = -1 };

// X(member, symbol, parameters). Handles and device addresses are all void *.
// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(init, cuInit, unsigned) \
    X(version, cuDriverGetVersion, int *) \
    X(error_name, cuGetErrorName, int, const char **) \
    X(error_text, cuGetErrorString, int, const char **) \
    X(device_count, cuDeviceGetCount, int *) \
    X(device_name, cuDeviceGetName, char *, int, int) \
    X(device_attribute, cuDeviceGetAttribute, int *, int, int) \
    X(device_memory, cuDeviceTotalMem_v2, size_t *, int) \
    X(retain_context, cuDevicePrimaryCtxRetain, void **, int) \
    X(get_context, cuCtxGetCurrent, void **) \
    X(set_context, cuCtxSetCurrent, void *) \
    X(context_device, cuCtxGetDevice, int *) \
    X(wait_for_context, cuCtxSynchronize, void) \
    X(load_module, cuModuleLoadData, void **, const void *) \
    X(find_function, cuModuleGetFunction, void **, void *, const char *) \
    X(find_variable, cuModuleGetGlobal_v2, void **, size_t *, void *, const char *) \
    X(function_attribute, cuFuncGetAttribute, int *, int, void *) \
    X(set_function_attribute, cuFuncSetAttribute, void *, int, int) \
    X(launch, cuLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
      void *, void **, void **) \
    X(pointer_attribute, cuPointerGetAttribute, void *, int, const void *) \
    X(allocate, cuMemAlloc_v2, void **, size_t) \
    X(release, cuMemFree_v2, void *) \
    X(allocate_pinned, cuMemHostAlloc, void **, size_t, unsigned) \
    X(release_pinned, cuMemFreeHost, void *) \
    X(copy, cuMemcpy, void *, const void *, size_t) \
    X(upload, cuMemcpyHtoDAsync_v2, void *, const void *, size_t, void *) \
    X(download, cuMemcpyDtoHAsync_v2, void *, const void *, size_t, void *) \
    X(wait_for_stream, cuStreamSynchronize, void *) \
    X(capture_status, cuStreamIsCapturing, void *, int *) \
    X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int *) \
    X(follow_event, cuStreamWaitEvent, void *, void *, unsigned) \
    X(create_event, cuEventCreate, void **, unsigned) \
    X(destroy_event, cuEventDestroy_v2, void *) \
    X(record_event, cuEventRecord, void *, void *) \
    X(query_event, cuEventQuery, void *)
// Only launches that synchronise their grid or have clusters need these, so only they fail without them.
#define OPTIONAL_FUNCTIONS(X) \
    X(launch_configured, cuLaunchKernelEx, const void *, void *, void **, void **) \
    X(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, int *, void *, int, size_t) \
    X(launch_cooperatively, cuLaunchCooperativeKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, \
      unsigned, unsigned, void *, void **)
// clang-format on

#define DRIVER_MEMBER(member, symbol, ...) int (*member)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
typedef struct {
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    OPTIONAL_FUNCTIONS(DRIVER_MEMBER)
} DriverApi;

// Filled in once gpu_enter, gpu_current or gpu_holding has succeeded.
extern DriverApi cuda;

enum { EVENT_WITHOUT_TIMING = 2, PER_THREAD_STREAM = 2 };

typedef struct {
    int number;
    void *context; // the primary one, which every framework uses
    int capability, most_shared_bytes, multiprocessors, launches_cooperatively;
    size_t memory;
} Device;

// The GPU of this thread's context, or NO_GPU. It never starts CUDA.
int gpu_current(void);
// The GPU whose memory that is, or NO_GPU.
int gpu_holding(const void *address);
// What the driver says, if this process has started CUDA already; else NULL.
const Driver *gpu_facts(Arena *arena);

// Makes a GPU's context current: with NO_GPU, the current GPU's or the first one's. Give `previous` to
// gpu_leave.
const Device *gpu_enter(int number, void **previous, Error *error);
void gpu_leave(const Device *device, void *previous);

// True for status 0. Else fails with "DOING NAME: " and CUDA's words.
bool gpu_check(int status, const char *doing, const char *name, Error *error);
bool stream_is_capturing(void *stream);
