// cuda::maximum and cuda::minimum treat NaN otherwise, so these are spelled out.
#include <type_traits>

namespace cub {
inline namespace repaired {
#define CUWELD_FUNCTOR(Name, Result, value)                                                                  \
    struct Name {                                                                                            \
        template <typename A, typename B> CUWELD_ANYWHERE auto operator()(A &&a, B &&b) const -> Result {    \
            return value;                                                                                    \
        }                                                                                                    \
    };
#define CUWELD_COMMON typename std::common_type<A, B>::type
CUWELD_FUNCTOR(Sum, decltype(a + b), a + b)
CUWELD_FUNCTOR(Difference, decltype(a - b), a - b)
CUWELD_FUNCTOR(Division, decltype(a / b), a / b)
CUWELD_FUNCTOR(Equality, bool, a == b)
CUWELD_FUNCTOR(Inequality, bool, a != b)
CUWELD_FUNCTOR(Max, CUWELD_COMMON, b > a ? b : a)
CUWELD_FUNCTOR(Min, CUWELD_COMMON, b < a ? b : a)
#undef CUWELD_COMMON
#undef CUWELD_FUNCTOR
} // namespace repaired
} // namespace cub
