// repairs: thrust::unary_function; thrust::identity; cub::Sum; cub::LaneId; cub::TransformInputIterator
// repairs: cub::Int2Type; cub::FpLimits; CUB_MAX; cudaThreadSynchronize; cudaMemAdvise; nvToolsExt.h
// repairs: texture_fetch_functions.h
#include <cmath>
#include <cub/block/block_reduce.cuh>
#include <cub/iterator/transform_input_iterator.cuh>
#include <nvToolsExt.h>
#include <texture_fetch_functions.h>
#include <thrust/functional.h>

struct Twice : thrust::unary_function<int, int> {
    __host__ __device__ int operator()(int n) const { return 2 * n; }
};

__global__ void reduce(int *out) {
    using Reduce = cub::BlockReduce<int, 64>;
    __shared__ Reduce::TempStorage room;
    int sum = Reduce(room).Reduce((int)cub::LaneId(), cub::Sum());
    cub::CTA_SYNC();
    int most = Reduce(room).Reduce((int)threadIdx.x, cub::Max());
    int votes = cub::WARP_BALLOT(threadIdx.x % 2, 0xffffffff);
    if (threadIdx.x == 3) out[2] = cub::LaneMaskLt() == 7 && votes == (int)0xaaaaaaaa && cub::SHL_ADD(1, 4, 2) == 18;
    if (threadIdx.x == 0) out[0] = sum, out[1] = most;
}

extern "C" int check() {
    cub::CountingInputIterator<int> counting(5);
    cub::TransformInputIterator<int, Twice, decltype(counting)> doubled(counting, Twice());
    // The first operand wins against NaN, unlike with fmaxf.
    bool operators = std::isnan(cub::Max()(NAN, 1.0f)) && cub::Min()(1.0f, NAN) == 1.0f && cub::Sum()(2, 0.5) == 2.5;
    return operators && doubled[2] == 14 && thrust::identity<int>()(2.5) == 2 && cub::Int2Type<3>::VALUE == 3 &&
           cub::FpLimits<float>::Lowest() < -3e38f && CUB_MAX(1, 2) == 2 && CUB_QUOTIENT_CEILING(7, 2) == 4;
}

extern "C" int check_on_gpu() {
    int *out;
    cudaMallocManaged(&out, 3 * sizeof(int));
    bool advised = cudaMemAdvise(out, 12, cudaMemAdviseSetPreferredLocation, 0) == cudaSuccess &&
                   cudaMemPrefetchAsync(out, 12, cudaCpuDeviceId) == cudaSuccess;
    nvtxRangePushA("reduce");
    reduce<<<1, 64>>>(out);
    nvtxRangePop();
    return advised && cudaThreadSynchronize() == cudaSuccess && out[0] == 2 * 496 && out[1] == 63 && out[2];
}
