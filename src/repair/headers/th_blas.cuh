// TH's BLAS on the CPU, whose matrices lie column by column, through views of the caller's memory.
#include <ATen/ATen.h>

namespace cuweld_repairs {
template <typename T>
at::Tensor matrix(char transposed, int64_t rows, int64_t columns, const T *data, int64_t lead) {
    bool flipped = transposed != 'n' && transposed != 'N';
    // TH took any leading dimension where there is only one column.
    if ((flipped ? rows : columns) == 1) lead = flipped ? columns : rows;
    return at::from_blob(const_cast<T *>(data), {rows, columns}, {flipped ? lead : 1, flipped ? 1 : lead},
                         c10::CppTypeToScalarType<T>::value);
}

template <typename T> at::Tensor vector(int64_t size, const T *data, int64_t step) {
    return at::from_blob(const_cast<T *>(data), {size}, {step}, c10::CppTypeToScalarType<T>::value);
}

template <typename T> struct Blas {
    static void gemm(char flip_a, char flip_b, int64_t m, int64_t n, int64_t k, T alpha, const T *a,
                     int64_t lda, const T *b, int64_t ldb, T beta, T *c, int64_t ldc) {
        matrix('n', m, n, c, ldc)
            .addmm_(matrix(flip_a, m, k, a, lda), matrix(flip_b, k, n, b, ldb), beta, alpha);
    }
    static void gemv(char flip, int64_t m, int64_t n, T alpha, const T *a, int64_t lda, const T *x,
                     int64_t incx, T beta, T *y, int64_t incy) {
        at::Tensor factor = matrix('n', m, n, a, lda);
        if (flip != 'n' && flip != 'N') factor = factor.t();
        vector(factor.size(0), y, incy).addmv_(factor, vector(factor.size(1), x, incx), beta, alpha);
    }
    static void axpy(int64_t n, T alpha, const T *x, int64_t incx, T *y, int64_t incy) {
        vector(n, y, incy).add_(vector(n, x, incx), alpha);
    }
    static T dot(int64_t n, const T *x, int64_t incx, const T *y, int64_t incy) {
        return vector(n, x, incx).dot(vector(n, y, incy)).template item<T>();
    }
};
} // namespace cuweld_repairs

#define THFloatBlas_gemm ::cuweld_repairs::Blas<float>::gemm
#define THFloatBlas_gemv ::cuweld_repairs::Blas<float>::gemv
#define THFloatBlas_axpy ::cuweld_repairs::Blas<float>::axpy
#define THFloatBlas_dot ::cuweld_repairs::Blas<float>::dot
#define THDoubleBlas_gemm ::cuweld_repairs::Blas<double>::gemm
#define THDoubleBlas_gemv ::cuweld_repairs::Blas<double>::gemv
#define THDoubleBlas_axpy ::cuweld_repairs::Blas<double>::axpy
#define THDoubleBlas_dot ::cuweld_repairs::Blas<double>::dot
