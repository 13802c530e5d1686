// Bias, leaky ReLU and gain in one pass over memory:
//
//     out = (x + bias[channel]) * gain * (sign > 0 ? 1 : slope)
//
// The forward pass takes `sign` from x + bias. The function is linear once the signs are fixed, so every
// derivative is this same kernel, with the forward pass's output as `signs`.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T> struct Arithmetic { using Type = float; };
template <> struct Arithmetic<double> { using Type = double; };

template <class T, int N> struct alignas(sizeof(T) * N) Pack { T items[N]; };

// x is [outer, channels, inner], and each thread takes N items. `bias` and `signs` may be null.
// Index is unsigned where that is enough, since 64-bit division is slow.
template <class T, int N, class Index>
__global__ void fused_bias_act(const T *__restrict__ x, const T *__restrict__ bias,
                               const T *__restrict__ signs, T *__restrict__ out, Index size, Index channels,
                               Index inner, typename Arithmetic<T>::Type slope,
                               typename Arithmetic<T>::Type gain) {
    using Real = typename Arithmetic<T>::Type;
    using Items = Pack<T, N>;
    Index first = (Index(blockIdx.x) * blockDim.x + threadIdx.x) * N;
    if (first >= size) return;
    auto activate = [=](Real value, Real sign) { return T(value * (sign > 0 ? gain : gain * slope)); };

    bool aligned = (size_t(x) | size_t(signs) | size_t(out)) % sizeof(Items) == 0;
    if (size - first < N || !aligned) {
        for (Index i = first; i < size && i - first < N; i++) {
            Real value = Real(x[i]) + (bias ? Real(bias[i / inner % channels]) : 0);
            out[i] = activate(value, signs ? Real(signs[i]) : value);
        }
        return;
    }

    Items in = *reinterpret_cast<const Items *>(x + first), reference = in, result;
    if (signs) reference = *reinterpret_cast<const Items *>(signs + first);
    Real shifts[N] = {};
    if (bias) {
        Index row = first / inner, column = first - row * inner, channel = row % channels;
        if (column + N <= inner) {
            Real shift = Real(bias[channel]);
            for (int i = 0; i < N; i++) shifts[i] = shift;
        } else {
            for (int i = 0; i < N; i++) {
                shifts[i] = Real(bias[channel]);
                if (++column == inner) column = 0, channel = channel + 1 == channels ? 0 : channel + 1;
            }
        }
    }
    for (int i = 0; i < N; i++) {
        Real value = Real(in.items[i]) + shifts[i];
        result.items[i] = activate(value, signs ? Real(reference.items[i]) : value);
    }
    *reinterpret_cast<Items *>(out + first) = result;
}
