// Stands in for a libcuda.so.1 with two GPUs, which runs every kernel as `add` of tests/cases/kernels/kernels.cu.
// Queued work runs only when something waits for it, so a missing wait gives a wrong answer every time.
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_STARTED = 3,
    NO_CONTEXT = 201,
    NOT_FOUND = 500,
    NOT_READY = 600,
    MEMORY = 256 << 20
};

typedef struct Stream Stream;

typedef struct {
    Stream *stream;
    size_t place;
} Event;

// A copy, an addition if `other` is set, or a wait if `after.stream` is.
typedef struct {
    void *to;
    const void *from, *other;
    size_t size;
    Event after;
} Work;

struct Stream {
    Work *queue;
    size_t queued, done;
};

typedef struct {
    char *start;
    size_t size;
    int gpu;
} Block;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Stream streams[8]; // a handle is an index
static Block blocks[64];
static int contexts[2] = {0, 1};
static _Thread_local int *current;
int started, allocations, launch_gpu, launch_stream, launch_cooperative, captured_stream = -1;

static void run_until(Event event) {
    for (Stream *stream = event.stream; stream && stream->done < event.place;) {
        Work work = stream->queue[stream->done++];
        run_until(work.after);
        for (size_t i = 0; work.other && i < work.size; i++)
            ((float *)work.to)[i] = ((const float *)work.from)[i] + ((const float *)work.other)[i];
        if (work.to && !work.other) memcpy(work.to, work.from, work.size);
    }
}

static int enqueue(size_t handle, Work work) {
    if (!current) return NO_CONTEXT;
    pthread_mutex_lock(&lock);
    Stream *stream = &streams[handle];
    if (stream->queued % 1024 == 0)
        stream->queue = realloc(stream->queue, (stream->queued + 1024) * sizeof work);
    stream->queue[stream->queued++] = work;
    return pthread_mutex_unlock(&lock);
}

static Block *block_with(const void *address, size_t size) {
    for (Block *block = blocks; block < blocks + 64; block++) {
        if (block->start && (const char *)address >= block->start &&
            (const char *)address + size <= block->start + block->size)
            return block;
    }
    return NULL;
}

static int is_local(const void *address, size_t size) {
    Block *block = block_with(address, size);
    return block && current && block->gpu == *current;
}

int cuInit(unsigned flags) { return started = 1, 0; }
int cuDriverGetVersion(int *version) { return *version = 99000, 0; }
int cuGetErrorName(int status, const char **name) { return *name = "CUDA_ERROR_STAND_IN", 0; }
int cuGetErrorString(int status, const char **text) {
    return *text = status == OUT_OF_MEMORY ? "out of memory" : "misuse", 0;
}
int cuDeviceGetCount(int *count) { return *count = 2, started ? 0 : NOT_STARTED; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char *name, int size, int device) { return strcpy(name, "Model"), 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    return *value = attribute == 75 ? 8 : attribute == 76 ? 0 : attribute == 16 ? 10 : 99 << 10, 0;
}
int cuDeviceTotalMem_v2(size_t *size, int device) { return *size = MEMORY, 0; }
int cuDevicePrimaryCtxRetain(int **context, int device) { return *context = &contexts[device], 0; }
int cuCtxGetCurrent(int **context) { return *context = current, 0; }
int cuCtxSetCurrent(int *context) { return current = context, 0; }
int cuCtxGetDevice(int *device) { return current ? (*device = *current, 0) : NO_CONTEXT; }
int cuThreadExchangeStreamCaptureMode(int *mode) { return 0; }
int cuStreamIsCapturing(size_t stream, int *status) { return *status = (int)stream == captured_stream, 0; }

int cuModuleLoadData(int **module, const char *image) {
    return *module = current, (uintptr_t)image % 8 || memcmp(image, "\177ELF", 4);
}
int cuModuleGetFunction(int **function, int *module, const char *name) {
    return *function = module, strstr(name, "_Pfi") ? 0 : NOT_FOUND;
}
int cuModuleGetGlobal_v2(void) { return NOT_FOUND; }
int cuFuncGetAttribute(int *value, int attribute, void *function) {
    return *value = attribute == 0 ? 512 : attribute == 1 ? 0 : 48 << 10, 0;
}
int cuFuncSetAttribute(void *function, int attribute, int value) { return 0; }

int cuMemAlloc_v2(char **address, size_t size) {
    if (size > MEMORY) return OUT_OF_MEMORY;
    pthread_mutex_lock(&lock);
    Block *block = blocks;
    while (block->start) block++;
    *block = (Block){*address = aligned_alloc(256, (size + 255) / 256 * 256), size, *current};
    allocations++;
    return pthread_mutex_unlock(&lock);
}
int cuMemFree_v2(char *address) { return block_with(address, 1)->start = NULL, free(address), 0; }
int cuMemHostAlloc(void **address, size_t size, unsigned flags) { return *address = malloc(size), 0; }
int cuPointerGetAttribute(int *gpu, int attribute, const void *address) {
    return block_with(address, 1) ? (*gpu = block_with(address, 1)->gpu, 0) : INVALID_VALUE;
}
int cuMemcpy(void *to, const void *from, size_t size) { return memcpy(to, from, size), 0; }
int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t size, size_t stream) {
    return is_local(to, size) ? enqueue(stream, (Work){to, from, NULL, size}) : INVALID_VALUE;
}
int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t size, size_t stream) {
    return is_local(from, size) ? enqueue(stream, (Work){to, from, NULL, size}) : INVALID_VALUE;
}

int cuLaunchKernel(int *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                   unsigned bz, unsigned shared, size_t stream, void ***arguments, void **extra) {
    size_t n = (size_t) * (int *)arguments[3];
    for (int i = 0; i < 3; i++) {
        if (function != current || !is_local(*arguments[i], n * sizeof(float))) return INVALID_VALUE;
    }
    launch_gpu = *current;
    launch_cooperative = 0;
    launch_stream = (int)stream;
    return enqueue(stream, (Work){*arguments[2], *arguments[0], *arguments[1], n});
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, int *function, int threads, size_t shared) {
    return *blocks = 1024 / threads, 0;
}
int cuLaunchCooperativeKernel(int *function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by,
                              unsigned bz, unsigned shared, size_t stream, void ***arguments) {
    int status = cuLaunchKernel(function, gx, gy, gz, bx, by, bz, shared, stream, arguments, NULL);
    return launch_cooperative = 1, status;
}

int cuEventCreate(Event **event, unsigned flags) { return *event = calloc(1, sizeof **event), 0; }
int cuEventDestroy_v2(Event *event) { return free(event), 0; }
int cuEventRecord(Event *event, size_t stream) {
    pthread_mutex_lock(&lock);
    *event = (Event){&streams[stream], streams[stream].queued};
    return pthread_mutex_unlock(&lock);
}
int cuEventSynchronize(Event *event) {
    pthread_mutex_lock(&lock);
    run_until(*event);
    return pthread_mutex_unlock(&lock);
}
int cuStreamWaitEvent(size_t stream, Event *event, unsigned flags) {
    return enqueue(stream, (Work){.after = *event});
}
int cuStreamSynchronize(size_t stream) {
    Event end;
    return cuEventRecord(&end, stream) || cuEventSynchronize(&end);
}
int cuCtxSynchronize(void) {
    for (size_t stream = 0; stream < 8; stream++) cuStreamSynchronize(stream);
    return 0;
}
int cuEventQuery(Event *event) {
    static _Thread_local unsigned asked;
    return ++asked % 5 ? NOT_READY : cuEventSynchronize(event);
}
int cuMemFreeHost(void *address) { return free(address), 0; }
