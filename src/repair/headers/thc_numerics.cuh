// THC's comparisons and functions, for any type of element. Half types are computed as float, as they were.
#ifndef CUWELD_THC_NUMERICS
#define CUWELD_THC_NUMERICS
#include <ATen/ATen.h>
#include <ATen/cuda/NumericLimits.cuh>
#include <cmath>
#include <type_traits>

inline namespace cuweld_repaired {
template <typename T> struct THCNumerics {
    using Real = std::conditional_t<std::is_same_v<T, double> || std::is_integral_v<T>, double, float>;

    static CUWELD_ANYWHERE T min() { return at::numeric_limits<T>::lowest(); }
    static CUWELD_ANYWHERE T max() { return at::numeric_limits<T>::max(); }
    static CUWELD_ANYWHERE T lower_bound() { return at::numeric_limits<T>::lower_bound(); }
    static CUWELD_ANYWHERE T upper_bound() { return at::numeric_limits<T>::upper_bound(); }
    static CUWELD_ANYWHERE bool isnan(T x) { return x != x; }
    static CUWELD_ANYWHERE bool isinf(T x) { return std::isinf(static_cast<Real>(x)); }
    static CUWELD_ANYWHERE T cinv(T x) { return Real(1) / static_cast<Real>(x); }
    static CUWELD_ANYWHERE T neg(T x) { return -x; }
    static CUWELD_ANYWHERE T pow(T x, T power) {
        if constexpr (std::is_integral_v<T>) {
            T product = 1;
            for (; power > 0; power /= 2, x *= x) product *= power % 2 ? x : 1;
            return product;
        } else {
            return std::pow(static_cast<Real>(x), static_cast<Real>(power));
        }
    }

#define CUWELD_OPERATOR(Result, name, sign)                                                                  \
    static CUWELD_ANYWHERE Result name(T x, T y) { return x sign y; }
    CUWELD_OPERATOR(bool, lt, <)
    CUWELD_OPERATOR(bool, le, <=)
    CUWELD_OPERATOR(bool, gt, >)
    CUWELD_OPERATOR(bool, ge, >=)
    CUWELD_OPERATOR(bool, eq, ==)
    CUWELD_OPERATOR(bool, ne, !=)
    CUWELD_OPERATOR(T, add, +) CUWELD_OPERATOR(T, sub, -) CUWELD_OPERATOR(T, mul, *)
        CUWELD_OPERATOR(T, div, /)
#undef CUWELD_OPERATOR

#define CUWELD_FUNCTION(name)                                                                                \
    static CUWELD_ANYWHERE T name(T x) { return std::name(static_cast<Real>(x)); }
            CUWELD_FUNCTION(exp) CUWELD_FUNCTION(expm1) CUWELD_FUNCTION(log) CUWELD_FUNCTION(log1p)
                CUWELD_FUNCTION(log2) CUWELD_FUNCTION(log10) CUWELD_FUNCTION(sqrt) CUWELD_FUNCTION(sin)
                    CUWELD_FUNCTION(cos) CUWELD_FUNCTION(tan) CUWELD_FUNCTION(asin) CUWELD_FUNCTION(acos)
                        CUWELD_FUNCTION(atan) CUWELD_FUNCTION(sinh) CUWELD_FUNCTION(cosh)
                            CUWELD_FUNCTION(tanh) CUWELD_FUNCTION(erf) CUWELD_FUNCTION(erfc)
                                CUWELD_FUNCTION(floor) CUWELD_FUNCTION(ceil) CUWELD_FUNCTION(trunc)
#undef CUWELD_FUNCTION
};

template <typename From, typename To> struct ScalarConvert {
    static CUWELD_ANYWHERE To to(const From value) { return (To)value; }
};

template <typename To, typename From> CUWELD_ANYWHERE To scalar_cast(From value) { return (To)value; }
} // namespace cuweld_repaired
#endif
