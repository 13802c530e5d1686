// repairs: THC; THCState *state; THCNumerics; THCCeilDiv; THCRoundUp; THCudaBlas
#include <ATen/ATen.h>
#include <THC/THC.h>
#include <THC/THCNumerics.cuh>
#include <c10/cuda/CUDAGuard.h>

extern THCState *state;

// Unoptimised and outside the unit's sight, so that the global is really read.
__attribute__((noinline)) THCState *same(THCState *given) { return given; }

__global__ void fill(float *out) { out[threadIdx.x] = THCNumerics<float>::add(threadIdx.x, 1); }

extern "C" int check() {
    THCState *own = at::globalContext().lazyInitCUDA();
    return own && own == at::globalContext().getTHCState() && !same(state) && THCCeilDiv(7, 2) == 4 &&
           THCRoundUp(7, 4) == 8 && THCNumerics<int>::pow(3, 4) == 81 && THCNumerics<float>::min() < -3e38f &&
           ScalarConvert<float, int>::to(2.5f) == 2;
}

extern "C" int check_on_gpu() {
    c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
    cudaStream_t stream = THCState_getCurrentStream(state);
    float *a = static_cast<float *>(THCudaMalloc(state, 6 * sizeof(float)));
    fill<<<1, 6, 0, stream>>>(a);
    THCudaCheck(cudaGetLastError());
    at::Tensor c = at::zeros(4, at::kCUDA), y = at::zeros(3, at::kCUDA);
    THCudaBlas_Sgemm(state, 'n', 't', 2, 2, 3, 2.0f, a, 2, a, 2, 0.0f, c.data_ptr<float>(), 2);
    THCudaBlas_Sgemv(state, 't', 2, 3, 1.0f, a, 2, a, 1, 0.0f, y.data_ptr<float>(), 1);
    bool right = THCudaBlas_Sdot(state, 6, a, 1, a, 1) == 91 && c.cpu().equal(at::tensor({70.f, 88.f, 88.f, 112.f})) &&
                 y.cpu().equal(at::tensor({5.f, 11.f, 17.f}));
    THCudaFree(state, a);
    return right && stream == guard.current_stream().stream();
}
