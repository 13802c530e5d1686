// Stands in for CUDA's runtime where there is no GPU. It runs nothing: a call succeeds if its kernel is
// registered. STAND_IN_GPUS lists the compute capabilities, and each fatbin that is registered is appended to
// STAND_IN_FATBINS.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime_api.h>
#include <mutex>
#include <set>
#include <sstream>
#include <vector>

namespace {
struct Wrapper {
    int magic, version;
    const uint64_t *fatbin;
};

std::mutex lock;
thread_local cudaError_t last;

std::set<const void *> &registered() {
    static auto *addresses = new std::set<const void *>;
    return *addresses;
}

cudaError_t use(const void *kernel) {
    std::lock_guard<std::mutex> held(lock);
    return last = registered().count(kernel) ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

std::vector<int> gpus() {
    std::istringstream text(getenv("STAND_IN_GPUS") ? getenv("STAND_IN_GPUS") : "90");
    std::vector<int> all;
    for (int capability; text >> capability;) all.push_back(capability);
    return all;
}
} // namespace

// clang-format off
extern "C" {
void **__cudaRegisterFatBinary(Wrapper *wrapper) {
    if (wrapper->magic != 0x466243b1) abort();
    if (FILE *file = getenv("STAND_IN_FATBINS") ? fopen(getenv("STAND_IN_FATBINS"), "ab") : nullptr) {
        fwrite(wrapper->fatbin, 1, 16 + wrapper->fatbin[1], file);
        fclose(file);
    }
    return new void *(wrapper);
}
void __cudaRegisterFunction(void **, const void *address, ...) {
    std::lock_guard<std::mutex> held(lock);
    if (!registered().insert(address).second) abort();
}
void __cudaRegisterVar() {}
void __cudaRegisterManagedVar() {}
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **handle) { delete handle; }
char __cudaInitModule(void **) { return 1; }
unsigned __cudaPushCallConfiguration() { return 0; }
unsigned __cudaPopCallConfiguration() { return 0; }
cudaError_t __cudaGetKernel(const void **handle, const void *f) { return use(*handle = f); }
cudaError_t __cudaLaunchKernel(const void *handle) { return use(handle); }

cudaError_t cudaRuntimeGetVersion(int *version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaGetDeviceCount(int *count) { return *count = gpus().size(), cudaSuccess; }
cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr which, int gpu) {
    return *value = which == cudaDevAttrComputeCapabilityMajor ? gpus()[gpu] / 10 : gpus()[gpu] % 10, cudaSuccess;
}
cudaError_t cudaGetLastError() { return last; }
cudaError_t cudaMalloc(void **, size_t) { return cudaSuccess; }
cudaError_t cudaMemcpy(void *, const void *, size_t, cudaMemcpyKind) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaStreamCreate(cudaStream_t *) { return cudaSuccess; }
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) { return cudaSuccess; }
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t *) { return last; }
cudaError_t cudaGraphCreate(cudaGraph_t *, unsigned) { return cudaSuccess; }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t *ready, cudaGraph_t, unsigned long long) {
    return *ready = (cudaGraphExec_t)&lock, cudaSuccess;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }

cudaError_t cudaLaunchKernel(const void *f, dim3, dim3, void **, size_t, cudaStream_t) { return use(f); }
cudaError_t cudaLaunchCooperativeKernel(const void *f, dim3, dim3, void **, size_t, cudaStream_t) { return use(f); }
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *, const void *f, void **) { return use(f); }
cudaError_t cudaFuncSetAttribute(const void *f, cudaFuncAttribute, int) { return use(f); }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *, const void *f) { return use(f); }
cudaError_t cudaFuncSetCacheConfig(const void *f, cudaFuncCache) { return use(f); }
cudaError_t cudaFuncGetName(const char **, const void *f) { return use(f); }
cudaError_t cudaGetFuncBySymbol(cudaFunction_t *, const void *f) { return use(f); }
cudaError_t cudaGetKernel(cudaKernel_t *, const void *f) { return use(f); }
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *, const void *f, int, size_t, unsigned) { return use(f); }
cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *, const void *f, int, int) { return use(f); }
cudaError_t cudaOccupancyMaxPotentialClusterSize(int *, const void *f, const cudaLaunchConfig_t *) { return use(f); }
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, size_t, const cudaKernelNodeParams *p) { return use(p->func); }
cudaError_t cudaGraphKernelNodeSetParams(cudaGraphNode_t, const cudaKernelNodeParams *p) { return use(p->func); }
cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t, cudaGraphNode_t, const cudaKernelNodeParams *p) { return use(p->func); }
cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t, cudaGraphNodeParams *p) { return use(p->kernel.func); }
#if CUDART_VERSION >= 13000
cudaError_t cudaGraphAddNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, const cudaGraphEdgeData *, size_t, cudaGraphNodeParams *p) { return use(p->kernel.func); }
#else
cudaError_t cudaGraphAddNode(cudaGraphNode_t *, cudaGraph_t, const cudaGraphNode_t *, size_t, cudaGraphNodeParams *p) { return use(p->kernel.func); }
#endif
}
