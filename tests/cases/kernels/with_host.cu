// Kernels beside the host functions that launch them.
#include <cstdint>
#include <stdexcept>
#include <vector>

__constant__ float factor;
__managed__ int scaled;

__global__ void scale(float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= factor, atomicAdd(&scaled, 1);
}

template <class T> __global__ void fill_with_factor(T *x) { x[threadIdx.x] = T(factor); }

static int blocks_for(int n) { return (n + 255) / 256; }

void scale(float *x, int n, cudaStream_t stream) { scale<<<blocks_for(n), 256, 0, stream>>>(x, n); }

void scale_host_array(float *x, int n, float by) {
    float *copy;
    cudaMemcpyToSymbol(factor, &by, sizeof by);
    cudaMalloc(&copy, n * sizeof *x);
    cudaMemcpy(copy, x, n * sizeof *x, cudaMemcpyHostToDevice);
    ::scale<<<blocks_for(n), 256>>>(copy, n);
    cudaMemcpy(x, copy, n * sizeof *x, cudaMemcpyDeviceToHost);
    cudaFree(copy);
}

// These three know nothing of streams.
__global__ void copy_late(const float *from, float *to, long long cycles) {
    float value = *from;
    for (long long start = clock64(); clock64() - start < cycles;) {}
    *to = value;
}

void copy_in_default_stream(const float *from, float *to, long long cycles) { copy_late<<<1, 1>>>(from, to, cycles); }

float first(const float *x) {
    float value = -1;
    cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

void launch_badly() { fill_with_factor<float><<<1, 4096>>>(NULL); }

namespace host {
struct Extremes {
    float least, most;
};

Extremes extremes(const float *x, size_t n) {
    if (!n) throw std::invalid_argument("no items");
    Extremes found = {x[0], x[0]};
    for (size_t i = 1; i < n; i++) found = {fminf(found.least, x[i]), fmaxf(found.most, x[i])};
    return found;
}

uintptr_t address(const void *x) { return uintptr_t(x); }
const char *skip(const char *text, int count) { return text + count; }
size_t length(const std::vector<int> &items) { return items.size(); }
} // namespace host
