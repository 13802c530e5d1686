// repairs: ATen/cuda/CUDAContext.h; c10/cuda/CUDAGuard.h; ATen/cuda/Exceptions.h; ATen/cuda/Atomic.cuh
// repairs: ATen/AccumulateType.h
#include <c10/util/Exception.h>
#include <c10/util/Half.h>

namespace at::cuda {}

__global__ void add(float *sum) { gpuAtomicAdd(sum, 1.0f); }

void launch(float *sum) {
    at::cuda::OptionalCUDAGuard guard;
    cudaStream_t stream = at::cuda::getCurrentCUDAStream();
    AT_CUDA_CHECK(cudaMemsetAsync(sum, 0, sizeof *sum, stream));
}

extern "C" int check() { return sizeof(at::acc_type<c10::Half, true>) == sizeof(float); }
