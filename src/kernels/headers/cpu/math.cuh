// The maths functions that CUDA adds to C's. The fast ones are computed in full precision.
#pragma once
#pragma GCC system_header

#define cuweld_extremes(Result_, First_, Second_)                                                            \
    inline Result_ min(First_ a_, Second_ b_) { return Result_(a_) < Result_(b_) ? Result_(a_) : Result_(b_); } \
    inline Result_ max(First_ a_, Second_ b_) { return Result_(a_) > Result_(b_) ? Result_(a_) : Result_(b_); }
#define cuweld_integer_extremes(Signed_, Unsigned_)                                                          \
    cuweld_extremes(Signed_, Signed_, Signed_) cuweld_extremes(Unsigned_, Unsigned_, Unsigned_)              \
    cuweld_extremes(Unsigned_, Signed_, Unsigned_) cuweld_extremes(Unsigned_, Unsigned_, Signed_)
typedef long long cuweld_llong;
typedef unsigned long cuweld_ulong;
typedef unsigned long long cuweld_ullong;
cuweld_integer_extremes(int, unsigned)
cuweld_integer_extremes(long, cuweld_ulong)
cuweld_integer_extremes(cuweld_llong, cuweld_ullong)

#define cuweld_real_extremes(Result_, First_, Second_)                                                       \
    inline Result_ min(First_ a_, Second_ b_) { return fmin(Result_(a_), Result_(b_)); }                     \
    inline Result_ max(First_ a_, Second_ b_) { return fmax(Result_(a_), Result_(b_)); }
cuweld_real_extremes(float, float, float) cuweld_real_extremes(double, double, double)
cuweld_real_extremes(double, float, double) cuweld_real_extremes(double, double, float)

namespace cuweld_cpu {

inline double sine_of_half_turns_(double turns_) {
    turns_ = remainder(turns_, 2.0);
    return sin(M_PI * (fabs(turns_) > 0.5 ? copysign(1.0, turns_) - turns_ : turns_));
}

// Newton's method on log(erfc), which is concave, so that it converges from any start.
inline double inverse_erfc_(double value_) {
    if (!(value_ > 0 && value_ < 2)) return value_ == 0 ? INFINITY : value_ == 2 ? -INFINITY : NAN;
    if (value_ > 1) return -inverse_erfc_(2 - value_);
    double root_ = sqrt(-log(value_));
    for (int step_ = 0; step_ < 12; step_++)
        root_ += log(erfc(root_) / value_) * erfc(root_) * exp(root_ * root_) / M_2_SQRTPI;
    return root_;
}

inline double inverse_erf_(double value_) {
    if (!(fabs(value_) < 0.5)) return copysign(inverse_erfc_(1 - fabs(value_)), value_);
    double root_ = value_ / M_2_SQRTPI;
    for (int step_ = 0; step_ < 5; step_++) root_ -= (erf(root_) - value_) * exp(root_ * root_) / M_2_SQRTPI;
    return root_;
}

template <class Integer_, class Real_> Integer_ rounded_(Real_ value_, double (*round_)(double)) {
    typedef typename std::conditional<sizeof(Real_) == 8, double, float>::type Wide_;
    return Cast<Integer_>(Wide_(round_(double(value_))));
}

} // namespace cuweld_cpu

// Newer C libraries declare some of these names themselves, so each is a macro for one of another name.
#define cuweld_function(name_, result_)                                                                      \
    inline double cuweld_##name_(double x_) { return result_; }                                              \
    inline float cuweld_##name_##f(float x_) { return float(cuweld_##name_(double(x_))); }                   \
    template <class Real_, class = typename std::enable_if<std::is_same<Real_, float>::value>::type>         \
    float cuweld_##name_(Real_ x_) { return cuweld_##name_##f(x_); }
cuweld_function(rsqrt, 1 / sqrt(x_))
cuweld_function(rcbrt, 1 / cbrt(x_))
cuweld_function(sinpi, cuweld_cpu::sine_of_half_turns_(x_))
cuweld_function(cospi, cuweld_cpu::sine_of_half_turns_(0.5 - fabs(remainder(x_, 2.0))))
cuweld_function(normcdf, erfc(-x_ * M_SQRT1_2) / 2)
cuweld_function(erfinv, cuweld_cpu::inverse_erf_(x_))
cuweld_function(erfcinv, cuweld_cpu::inverse_erfc_(x_))
cuweld_function(normcdfinv, -M_SQRT2 * cuweld_cpu::inverse_erfc_(2 * x_))
#define rsqrt cuweld_rsqrt
#define rsqrtf cuweld_rsqrtf
#define rcbrt cuweld_rcbrt
#define rcbrtf cuweld_rcbrtf
#define sinpi cuweld_sinpi
#define sinpif cuweld_sinpif
#define cospi cuweld_cospi
#define cospif cuweld_cospif
#define normcdf cuweld_normcdf
#define normcdff cuweld_normcdff
#define erfinv cuweld_erfinv
#define erfinvf cuweld_erfinvf
#define erfcinv cuweld_erfcinv
#define erfcinvf cuweld_erfcinvf
#define normcdfinv cuweld_normcdfinv
#define normcdfinvf cuweld_normcdfinvf
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf

inline void sincos(float x_, float *sine_, float *cosine_) { *sine_ = sinf(x_), *cosine_ = cosf(x_); }
inline void sincospi(double x_, double *sine_, double *cosine_) { *sine_ = sinpi(x_), *cosine_ = cospi(x_); }
inline void sincospif(float x_, float *sine_, float *cosine_) { *sine_ = sinpif(x_), *cosine_ = cospif(x_); }
inline double rhypot(double x_, double y_) { return 1 / hypot(x_, y_); }
inline float rhypotf(float x_, float y_) { return float(rhypot(x_, y_)); }
inline double norm3d(double x_, double y_, double z_) { return hypot(hypot(x_, y_), z_); }
inline float norm3df(float x_, float y_, float z_) { return float(norm3d(x_, y_, z_)); }
inline double rnorm3d(double x_, double y_, double z_) { return 1 / norm3d(x_, y_, z_); }
inline float rnorm3df(float x_, float y_, float z_) { return float(rnorm3d(x_, y_, z_)); }
inline float fdividef(float a_, float b_) { return a_ / b_; }
inline float __fdividef(float a_, float b_) { return a_ / b_; }
inline float __saturatef(float x_) { return x_ > 0 ? fminf(x_, 1) : 0; }
inline float __fmaf_rn(float a_, float b_, float c_) { return fmaf(a_, b_, c_); }
inline double __fma_rn(double a_, double b_, double c_) { return fma(a_, b_, c_); }
inline float __frsqrt_rn(float x_) { return rsqrtf(x_); }

// The volatile keeps a product from being fused into a sum, which is what these are for.
#define cuweld_rounded(Real_, prefix_)                                                                       \
    inline Real_ prefix_##add_rn(Real_ a_, Real_ b_) { return a_ + b_; }                                     \
    inline Real_ prefix_##sub_rn(Real_ a_, Real_ b_) { return a_ - b_; }                                     \
    inline Real_ prefix_##mul_rn(Real_ a_, Real_ b_) { volatile Real_ product_ = a_ * b_; return product_; } \
    inline Real_ prefix_##div_rn(Real_ a_, Real_ b_) { return a_ / b_; }                                     \
    inline Real_ prefix_##rcp_rn(Real_ x_) { return 1 / x_; }                                                \
    inline Real_ prefix_##sqrt_rn(Real_ x_) { return sqrt(x_); }
cuweld_rounded(float, __f) cuweld_rounded(double, __d)

#define cuweld_to_integer(Real_, name_, Integer_)                                                            \
    inline Integer_ name_##_rn(Real_ x_) { return cuweld_cpu::rounded_<Integer_>(x_, nearbyint); }           \
    inline Integer_ name_##_rz(Real_ x_) { return cuweld_cpu::rounded_<Integer_>(x_, trunc); }               \
    inline Integer_ name_##_ru(Real_ x_) { return cuweld_cpu::rounded_<Integer_>(x_, ceil); }                \
    inline Integer_ name_##_rd(Real_ x_) { return cuweld_cpu::rounded_<Integer_>(x_, floor); }
#define cuweld_conversions(Real_, name_)                                                                     \
    cuweld_to_integer(Real_, __##name_##2int, int) cuweld_to_integer(Real_, __##name_##2uint, unsigned)      \
    cuweld_to_integer(Real_, __##name_##2ll, cuweld_llong) cuweld_to_integer(Real_, __##name_##2ull, cuweld_ullong) \
    inline Real_ __int2##name_##_rn(int x_) { return Real_(x_); }                                            \
    inline Real_ __uint2##name_##_rn(unsigned x_) { return Real_(x_); }                                      \
    inline Real_ __ll2##name_##_rn(cuweld_llong x_) { return Real_(x_); }                                    \
    inline Real_ __ull2##name_##_rn(cuweld_ullong x_) { return Real_(x_); }
cuweld_conversions(float, float) cuweld_conversions(double, double)
inline float __double2float_rn(double x_) { return float(x_); }

inline int __float_as_int(float x_) { return cuweld_cpu::bits_as_<int>(x_); }
inline unsigned __float_as_uint(float x_) { return cuweld_cpu::bits_as_<unsigned>(x_); }
inline float __int_as_float(int x_) { return cuweld_cpu::bits_as_<float>(x_); }
inline float __uint_as_float(unsigned x_) { return cuweld_cpu::bits_as_<float>(x_); }
inline long long __double_as_longlong(double x_) { return cuweld_cpu::bits_as_<long long>(x_); }
inline double __longlong_as_double(long long x_) { return cuweld_cpu::bits_as_<double>(x_); }
inline int __double2hiint(double x_) { return int(__double_as_longlong(x_) >> 32); }
inline int __double2loint(double x_) { return int(__double_as_longlong(x_)); }
inline double __hiloint2double(int high_, int low_) {
    return cuweld_cpu::bits_as_<double>(uint64_t(unsigned(high_)) << 32 | unsigned(low_));
}

inline int __popc(unsigned x_) { return __builtin_popcount(x_); }
inline int __popcll(unsigned long long x_) { return __builtin_popcountll(x_); }
inline int __clz(int x_) { return x_ ? __builtin_clz(x_) : 32; }
inline int __clzll(long long x_) { return x_ ? __builtin_clzll(x_) : 64; }
inline int __ffs(int x_) { return __builtin_ffs(x_); }
inline int __ffsll(long long x_) { return __builtin_ffsll(x_); }
inline unsigned long long __brevll(unsigned long long x_) {
    unsigned long long reversed_ = 0;
    for (int bit_ = 0; bit_ < 64; bit_++) reversed_ = reversed_ << 1 | (x_ >> bit_ & 1);
    return reversed_;
}
inline unsigned __brev(unsigned x_) { return unsigned(__brevll(x_) >> 32); }
inline int __mulhi(int a_, int b_) { return int(int64_t(a_) * b_ >> 32); }
inline unsigned __umulhi(unsigned a_, unsigned b_) { return unsigned(uint64_t(a_) * b_ >> 32); }
inline long long __mul64hi(long long a_, long long b_) { return (long long)((__int128)a_ * b_ >> 64); }
inline unsigned long long __umul64hi(unsigned long long a_, unsigned long long b_) {
    return (unsigned long long)((unsigned __int128)a_ * b_ >> 64);
}
inline int __mul24(int a_, int b_) { return int(int64_t(int(unsigned(a_) << 8) >> 8) * (int(unsigned(b_) << 8) >> 8)); }
inline unsigned __umul24(unsigned a_, unsigned b_) { return (a_ & 0xffffff) * (b_ & 0xffffff); }
inline unsigned __sad(int a_, int b_, unsigned c_) { return unsigned(max(a_, b_)) - unsigned(min(a_, b_)) + c_; }
inline unsigned __usad(unsigned a_, unsigned b_, unsigned c_) { return max(a_, b_) - min(a_, b_) + c_; }
inline unsigned __funnelshift_l(unsigned low_, unsigned high_, unsigned by_) {
    return unsigned((uint64_t(high_) << 32 | low_) << (by_ & 31) >> 32);
}
inline unsigned __funnelshift_r(unsigned low_, unsigned high_, unsigned by_) {
    return unsigned((uint64_t(high_) << 32 | low_) >> (by_ & 31));
}
inline unsigned __byte_perm(unsigned low_, unsigned high_, unsigned picks_) {
    unsigned result_ = 0;
    for (int i_ = 0; i_ < 4; i_++)
        result_ |= unsigned((uint64_t(high_) << 32 | low_) >> (picks_ >> 4 * i_ & 7) * 8 & 0xff) << 8 * i_;
    return result_;
}
inline int __dp4a(int a_, int b_, int sum_) {
    for (int at_ = 0; at_ < 32; at_ += 8) sum_ = int(unsigned(sum_) + int8_t(a_ >> at_) * int8_t(b_ >> at_));
    return sum_;
}
inline unsigned __dp4a(unsigned a_, unsigned b_, unsigned sum_) {
    for (int at_ = 0; at_ < 32; at_ += 8) sum_ += uint8_t(a_ >> at_) * uint8_t(b_ >> at_);
    return sum_;
}

#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN
#define CUDART_PI_F 3.141592654f
#define CUDART_INF double(INFINITY)
#define CUDART_NAN double(NAN)
#define CUDART_PI M_PI
