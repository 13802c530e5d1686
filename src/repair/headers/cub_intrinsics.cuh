// CUB's names for single instructions.
#ifdef __CUDACC__
namespace cub {
inline namespace repaired {
#define CUWELD_REGISTER(Name, name)                                                                          \
    __device__ __forceinline__ unsigned Name() {                                                             \
        unsigned value;                                                                                      \
        asm("mov.u32 %0, %%" name ";" : "=r"(value));                                                        \
        return value;                                                                                        \
    }
CUWELD_REGISTER(LaneId, "laneid")
CUWELD_REGISTER(WarpId, "warpid")
CUWELD_REGISTER(LaneMaskLt, "lanemask_lt")
CUWELD_REGISTER(LaneMaskLe, "lanemask_le")
CUWELD_REGISTER(LaneMaskGt, "lanemask_gt")
CUWELD_REGISTER(LaneMaskGe, "lanemask_ge")
#undef CUWELD_REGISTER

__device__ __forceinline__ void CTA_SYNC() { __syncthreads(); }
__device__ __forceinline__ int CTA_SYNC_AND(int vote) { return __syncthreads_and(vote); }
__device__ __forceinline__ int CTA_SYNC_OR(int vote) { return __syncthreads_or(vote); }
__device__ __forceinline__ void WARP_SYNC(unsigned lanes) { __syncwarp(lanes); }
__device__ __forceinline__ int WARP_ANY(int vote, unsigned lanes) { return __any_sync(lanes, vote); }
__device__ __forceinline__ int WARP_ALL(int vote, unsigned lanes) { return __all_sync(lanes, vote); }
__device__ __forceinline__ int WARP_BALLOT(int vote, unsigned lanes) { return __ballot_sync(lanes, vote); }
__device__ __forceinline__ void ThreadTrap() { __trap(); }
__device__ __forceinline__ unsigned IADD3(unsigned a, unsigned b, unsigned c) { return a + b + c; }
__device__ __forceinline__ unsigned SHR_ADD(unsigned a, unsigned by, unsigned b) {
    return (by < 32 ? a >> by : 0) + b;
}
__device__ __forceinline__ unsigned SHL_ADD(unsigned a, unsigned by, unsigned b) {
    return (by < 32 ? a << by : 0) + b;
}
// Not __fmul_rz and __fmaf_rz, which flush denormal numbers under --use_fast_math.
__device__ __forceinline__ float FMUL_RZ(float a, float b) {
    asm("mul.rz.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
__device__ __forceinline__ float FFMA_RZ(float a, float b, float c) {
    asm("fma.rz.f32 %0, %0, %1, %2;" : "+f"(a) : "f"(b), "f"(c));
    return a;
}
// Not __byte_perm, which ignores the selectors' sign bits.
__device__ __forceinline__ int PRMT(unsigned a, unsigned b, unsigned selectors) {
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(selectors));
    return static_cast<int>(a);
}
} // namespace repaired
} // namespace cub
#endif
