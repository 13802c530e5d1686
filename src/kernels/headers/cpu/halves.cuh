// __half and __nv_bfloat16. Each operation is done in double and rounded once, as a GPU rounds it.
#pragma once
#pragma GCC system_header

namespace cuweld_cpu {

// Adding a power of two with the right last place makes the hardware round to it.
template <int fraction_, int bias_> unsigned short narrow_(double value_) {
    const unsigned infinity_ = (2 * bias_ + 1) << fraction_, sign_ = signbit(value_) ? 0x8000 : 0;
    if (value_ != value_) return 0x7fff;
    int exponent_ = max(int(bits_as_<uint64_t>(value_) >> 52 & 0x7ff) - 1023, 1 - bias_);
    if (exponent_ > bias_) return sign_ | infinity_;
    volatile double sum_ = fabs(value_) + bits_as_<double>(uint64_t(exponent_ - fraction_ + 52 + 1023) << 52);
    return sign_ | (unsigned(bits_as_<uint64_t>(double(sum_))) + ((exponent_ + bias_ - 1) << fraction_));
}

template <int fraction_, int bias_> float widen_(unsigned bits_) {
    unsigned size_ = bits_ & 0x7fff, moved_ = size_ << (23 - fraction_);
    float value_ = size_ >> fraction_ == 2 * bias_ + 1 ? bits_as_<float>(moved_ | 0x7f800000)
                                                       : bits_as_<float>(moved_) * bits_as_<float>((254U - bias_) << 23);
    return bits_ & 0x8000 ? -value_ : value_;
}

} // namespace cuweld_cpu

#define cuweld_half_operator(Half_, Pair_, symbol_, name_)                                                   \
    inline Half_ operator symbol_(Half_ a_, Half_ b_) { return double(a_) symbol_ double(b_); }              \
    inline Pair_ operator symbol_(Pair_ a_, Pair_ b_) { return {a_.x symbol_ b_.x, a_.y symbol_ b_.y}; }     \
    inline Half_ &operator symbol_##=(Half_ &a_, Half_ b_) { return a_ = a_ symbol_ b_; }                    \
    inline Pair_ &operator symbol_##=(Pair_ &a_, Pair_ b_) { return a_ = a_ symbol_ b_; }                    \
    inline Half_ __h##name_(Half_ a_, Half_ b_) { return a_ symbol_ b_; }                                    \
    inline Pair_ __h##name_##2(Pair_ a_, Pair_ b_) { return a_ symbol_ b_; }
#define cuweld_half_test(Half_, symbol_, name_)                                                              \
    inline bool __h##name_(Half_ a_, Half_ b_) { return float(a_) symbol_ float(b_); }
#define cuweld_half_function(Half_, Pair_, name_, result_)                                                   \
    inline Half_ h##name_(Half_ half_) { double x_ = half_; return result_; }                                \
    inline Pair_ h2##name_(Pair_ pair_) { return {h##name_(pair_.x), h##name_(pair_.y)}; }

#define cuweld_half(Half_, Pair_, name_, fraction_, bias_)                                                   \
    struct Half_ {                                                                                           \
        Half_() = default;                                                                                   \
        Half_(double value_) : bits_(cuweld_cpu::narrow_<fraction_, bias_>(value_)) {}                       \
        operator float() const { return cuweld_cpu::widen_<fraction_, bias_>(bits_); }                       \
        typedef float cuweld_real_;                                                                          \
        unsigned short bits_;                                                                                \
    };                                                                                                       \
    struct __align__(4) Pair_ { Half_ x, y; };                                                               \
    cuweld_half_operator(Half_, Pair_, +, add) cuweld_half_operator(Half_, Pair_, -, sub)                    \
    cuweld_half_operator(Half_, Pair_, *, mul) cuweld_half_operator(Half_, Pair_, /, div)                    \
    cuweld_half_test(Half_, ==, eq) cuweld_half_test(Half_, <, lt) cuweld_half_test(Half_, <=, le)           \
    cuweld_half_test(Half_, >, gt) cuweld_half_test(Half_, >=, ge)                                           \
    cuweld_half_function(Half_, Pair_, sqrt, sqrt(x_)) cuweld_half_function(Half_, Pair_, rcp, 1 / x_)       \
    cuweld_half_function(Half_, Pair_, rsqrt, 1 / sqrt(x_)) cuweld_half_function(Half_, Pair_, exp, exp(x_)) \
    cuweld_half_function(Half_, Pair_, exp2, exp2(x_)) cuweld_half_function(Half_, Pair_, log, log(x_))      \
    cuweld_half_function(Half_, Pair_, log2, log2(x_)) cuweld_half_function(Half_, Pair_, sin, sin(x_))      \
    cuweld_half_function(Half_, Pair_, cos, cos(x_)) cuweld_half_function(Half_, Pair_, tanh, tanh(x_))      \
    cuweld_half_function(Half_, Pair_, floor, floor(x_)) cuweld_half_function(Half_, Pair_, ceil, ceil(x_))  \
    cuweld_half_function(Half_, Pair_, trunc, trunc(x_)) cuweld_half_function(Half_, Pair_, rint, rint(x_))  \
    cuweld_conversions(Half_, name_)                                                                         \
    inline Half_ operator-(Half_ a_) { return -float(a_); }                                                  \
    inline Pair_ operator-(Pair_ a_) { return {-a_.x, -a_.y}; }                                              \
    inline Half_ __hneg(Half_ a_) { return -a_; }                                                            \
    inline Pair_ __hneg2(Pair_ a_) { return -a_; }                                                           \
    inline Half_ __habs(Half_ a_) { return fabsf(a_); }                                                      \
    inline Pair_ __habs2(Pair_ a_) { return {__habs(a_.x), __habs(a_.y)}; }                                  \
    inline Half_ __hmin(Half_ a_, Half_ b_) { return fminf(a_, b_); }                                        \
    inline Half_ __hmax(Half_ a_, Half_ b_) { return fmaxf(a_, b_); }                                        \
    inline Pair_ __hmin2(Pair_ a_, Pair_ b_) { return {__hmin(a_.x, b_.x), __hmin(a_.y, b_.y)}; }            \
    inline Pair_ __hmax2(Pair_ a_, Pair_ b_) { return {__hmax(a_.x, b_.x), __hmax(a_.y, b_.y)}; }            \
    inline bool __hne(Half_ a_, Half_ b_) { return __hlt(a_, b_) || __hgt(a_, b_); }                         \
    inline bool __hisnan(Half_ a_) { return isnan(float(a_)); }                                              \
    inline int __hisinf(Half_ a_) { return isinf(float(a_)) ? (float(a_) < 0 ? -1 : 1) : 0; }                \
    inline Half_ __hfma(Half_ a_, Half_ b_, Half_ c_) { return double(a_) * double(b_) + double(c_); }       \
    inline Pair_ __hfma2(Pair_ a_, Pair_ b_, Pair_ c_) { return {__hfma(a_.x, b_.x, c_.x), __hfma(a_.y, b_.y, c_.y)}; } \
    inline Half_ __float2##name_(float x_) { return x_; }                                                    \
    inline Half_ __float2##name_##_rn(float x_) { return x_; }                                               \
    inline Half_ __double2##name_(double x_) { return x_; }                                                  \
    inline float __##name_##2float(Half_ x_) { return x_; }                                                  \
    inline Pair_ make_##name_##2(Half_ x_, Half_ y_) { return {x_, y_}; }                                    \
    inline Pair_ __halves2##name_##2(Half_ x_, Half_ y_) { return {x_, y_}; }                                \
    inline Pair_ __##name_##2##name_##2(Half_ x_) { return {x_, x_}; }                                       \
    inline Pair_ __float2##name_##2_rn(float x_) { return {x_, x_}; }                                        \
    inline Pair_ __floats2##name_##2_rn(float x_, float y_) { return {x_, y_}; }                             \
    inline Pair_ __float22##name_##2_rn(float2 x_) { return {x_.x, x_.y}; }                                  \
    inline float2 __##name_##22float2(Pair_ x_) { return {x_.x, x_.y}; }                                     \
    inline Half_ __low2##name_(Pair_ x_) { return x_.x; }                                                    \
    inline Half_ __high2##name_(Pair_ x_) { return x_.y; }                                                   \
    inline float __low2float(Pair_ x_) { return x_.x; }                                                      \
    inline float __high2float(Pair_ x_) { return x_.y; }                                                     \
    inline unsigned short __##name_##_as_ushort(Half_ x_) { return x_.bits_; }                               \
    inline short __##name_##_as_short(Half_ x_) { return short(x_.bits_); }                                  \
    inline Half_ __ushort_as_##name_(unsigned short x_) { return cuweld_cpu::bits_as_<Half_>(x_); }          \
    inline Half_ __short_as_##name_(short x_) { return cuweld_cpu::bits_as_<Half_>(x_); }

cuweld_half(__half, __half2, half, 10, 15)
cuweld_half(__nv_bfloat16, __nv_bfloat162, bfloat16, 7, 127)

inline __half2 __h2div(__half2 a_, __half2 b_) { return a_ / b_; }
inline __nv_bfloat162 __h2div(__nv_bfloat162 a_, __nv_bfloat162 b_) { return a_ / b_; }

typedef __half half, __nv_half;
typedef __half2 half2, __nv_half2;
typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
