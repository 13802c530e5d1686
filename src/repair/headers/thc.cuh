// THC's streams, memory and checks. Its state held nothing that these need, so it is never read.
#ifndef CUWELD_THC
#define CUWELD_THC
#include <ATen/Context.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <cuda.h>
#include <torch/version.h>

struct THCState {};

#define THCudaCheck(status) C10_CUDA_CHECK(status)
#define THCudaCheckWarn(status) C10_CUDA_CHECK_WARN(status)
#define THCublasCheck(status) TORCH_CUDABLAS_CHECK(status)
#define THCusparseCheck(status) TORCH_CUDASPARSE_CHECK(status)
#define THCAssertSameGPU(same) TORCH_CHECK(same, "arguments are located on different GPUs")

inline namespace cuweld_repaired {
inline cudaStream_t THCState_getCurrentStream(THCState *) { return c10::cuda::getCurrentCUDAStream(); }
inline cudaStream_t THCState_getCurrentStreamOnDevice(THCState *, int device) {
    return c10::cuda::getCurrentCUDAStream(static_cast<c10::DeviceIndex>(device));
}
inline cublasHandle_t THCState_getCurrentBlasHandle(THCState *) {
    return at::cuda::getCurrentCUDABlasHandle();
}
inline cudaDeviceProp *THCState_getCurrentDeviceProperties(THCState *) {
    return at::cuda::getCurrentDeviceProperties();
}
inline int THCState_getNumDevices(THCState *) { return c10::cuda::device_count(); }
inline void *THCudaMalloc(THCState *, size_t size) {
    return c10::cuda::CUDACachingAllocator::raw_alloc(size);
}
inline void THCudaFree(THCState *, void *block) { c10::cuda::CUDACachingAllocator::raw_delete(block); }

class THCThrustAllocator {
  public:
    using value_type = char;
    THCThrustAllocator(THCState *) {}
    char *allocate(std::ptrdiff_t size) { return static_cast<char *>(THCudaMalloc(nullptr, size)); }
    void deallocate(char *block, size_t) { THCudaFree(nullptr, block); }
};
} // namespace cuweld_repaired

// Two methods of at::Context returned the state. No header can add a method, so their calls become one that
// exists, followed by an operator that binds tighter than anything around it.
namespace cuweld_repairs {
struct StateRequest {
    bool starts_cuda;
};

// A module that asks as it is loaded can so still be imported where there is no GPU.
inline THCState *operator->*(bool has_gpu, StateRequest request) {
    static THCState state;
#if TORCH_VERSION_MAJOR * 100 + TORCH_VERSION_MINOR >= 206
    if (has_gpu && request.starts_cuda) at::globalContext().lazyInitDevice(at::kCUDA);
#else
    if (has_gpu && request.starts_cuda) at::globalContext().lazyInitCUDA();
#endif
    return &state;
}
} // namespace cuweld_repairs

#define lazyInitCUDA()                                                                                       \
    hasCUDA()->*::cuweld_repairs::StateRequest { true }
#define getTHCState()                                                                                        \
    hasCUDA()->*::cuweld_repairs::StateRequest { false }
#endif
