// THC's BLAS: cuBLAS on torch's handle and current stream. Torch's own library brings cuBLAS into the
// process.
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/Exceptions.h>
#include <algorithm>
#include <climits>
#include <cublas_v2.h>

struct THCState;

namespace cuweld_repairs {
inline int blas_int(int64_t value) {
    TORCH_CHECK(value <= INT_MAX, "cuBLAS takes sizes up to ", INT_MAX, ", not ", value);
    return static_cast<int>(value);
}

inline cublasOperation_t blas_op(char letter) {
    TORCH_CHECK(letter == 'n' || letter == 't' || letter == 'c', "trans must be one of: t, n, c");
    return letter == 'n' ? CUBLAS_OP_N : letter == 't' ? CUBLAS_OP_T : CUBLAS_OP_C;
}

// THC took any leading dimension where there is only one column.
inline int blas_lead(char flip, int64_t rows, int64_t columns, int64_t given) {
    if (flip != 'n') std::swap(rows, columns);
    return blas_int(columns <= 1 ? std::max<int64_t>(rows, 1) : given);
}
} // namespace cuweld_repairs

#define CUWELD_CUBLAS(function, ...)                                                                         \
    using namespace cuweld_repairs;                                                                          \
    TORCH_CUDABLAS_CHECK(function(at::cuda::getCurrentCUDABlasHandle(), __VA_ARGS__))
#define CUWELD_SHAPE blas_op(flip_a), blas_op(flip_b), blas_int(m), blas_int(n), blas_int(k)
#define CUWELD_BLAS(S, T)                                                                                    \
    inline void THCudaBlas_##S##gemm(THCState *, char flip_a, char flip_b, int64_t m, int64_t n, int64_t k,  \
                                     T alpha, const T *a, int64_t lda, const T *b, int64_t ldb, T beta,      \
                                     T *c, int64_t ldc) {                                                    \
        CUWELD_CUBLAS(cublas##S##gemm, CUWELD_SHAPE, &alpha, a, blas_lead(flip_a, m, k, lda), b,             \
                      blas_lead(flip_b, k, n, ldb), &beta, c, blas_lead('n', m, n, ldc));                    \
    }                                                                                                        \
    inline void THCudaBlas_##S##gemmBatched(THCState *, char flip_a, char flip_b, int64_t m, int64_t n,      \
                                            int64_t k, T alpha, const T *a[], int64_t lda, const T *b[],     \
                                            int64_t ldb, T beta, T *c[], int64_t ldc, int64_t count) {       \
        CUWELD_CUBLAS(cublas##S##gemmBatched, CUWELD_SHAPE, &alpha, a, blas_lead(flip_a, m, k, lda), b,      \
                      blas_lead(flip_b, k, n, ldb), &beta, c, blas_lead('n', m, n, ldc), blas_int(count));   \
    }                                                                                                        \
    inline void THCudaBlas_##S##gemmStridedBatched(                                                          \
        THCState *, char flip_a, char flip_b, int64_t m, int64_t n, int64_t k, T alpha, const T *a,          \
        int64_t lda, int64_t step_a, const T *b, int64_t ldb, int64_t step_b, T beta, T *c, int64_t ldc,     \
        int64_t step_c, int64_t count) {                                                                     \
        CUWELD_CUBLAS(cublas##S##gemmStridedBatched, CUWELD_SHAPE, &alpha, a, blas_lead(flip_a, m, k, lda),  \
                      step_a, b, blas_lead(flip_b, k, n, ldb), step_b, &beta, c, blas_lead('n', m, n, ldc),  \
                      step_c, blas_int(count));                                                              \
    }                                                                                                        \
    inline void THCudaBlas_##S##gemv(THCState *, char flip, int64_t m, int64_t n, T alpha, const T *a,       \
                                     int64_t lda, const T *x, int64_t incx, T beta, T *y, int64_t incy) {    \
        CUWELD_CUBLAS(cublas##S##gemv, blas_op(flip), blas_int(m), blas_int(n), &alpha, a,                   \
                      blas_lead('n', m, n, lda), x, blas_int(incx), &beta, y, blas_int(incy));               \
    }                                                                                                        \
    inline void THCudaBlas_##S##ger(THCState *, int64_t m, int64_t n, T alpha, const T *x, int64_t incx,     \
                                    const T *y, int64_t incy, T *a, int64_t lda) {                           \
        CUWELD_CUBLAS(cublas##S##ger, blas_int(m), blas_int(n), &alpha, x, blas_int(incx), y,                \
                      blas_int(incy), a, blas_lead('n', m, n, lda));                                         \
    }                                                                                                        \
    inline T THCudaBlas_##S##dot(THCState *, int64_t n, const T *x, int64_t incx, const T *y,                \
                                 int64_t incy) {                                                             \
        T sum;                                                                                               \
        CUWELD_CUBLAS(cublas##S##dot, blas_int(n), x, blas_int(n == 1 ? 1 : incx), y,                        \
                      blas_int(n == 1 ? 1 : incy), &sum);                                                    \
        return sum;                                                                                          \
    }

inline namespace cuweld_repaired {
CUWELD_BLAS(S, float)
CUWELD_BLAS(D, double)
} // namespace cuweld_repaired
#undef CUWELD_BLAS
#undef CUWELD_SHAPE
#undef CUWELD_CUBLAS
