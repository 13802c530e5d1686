// Where a CPU's arithmetic is not a GPU's: conversions that overflow, and divisions that trap.
#pragma once
#pragma GCC system_header

namespace cuweld_cpu {

template <class Integer_> struct Limits {
    typedef typename std::make_unsigned<Integer_>::type Unsigned_;
    static constexpr Integer_ most_() { return Integer_(Unsigned_(~Unsigned_(0)) >> std::is_signed<Integer_>::value); }
    static constexpr Integer_ least_() { return Integer_(~most_()); }
};

// As PTX's cvt.rzi. NaN gives 0, or the top bit alone if either type has 64 bits.
template <class Integer_, class Real_> constexpr Integer_ saturate_(Real_ value_) {
    typedef Limits<Integer_> Of_;
    return value_ > Real_(Of_::least_()) && value_ < Real_(Of_::most_()) ? Integer_(value_)
           : value_ > 0                                                  ? Of_::most_()
           : value_ <= 0                                                 ? Of_::least_()
           : sizeof(Real_) > 4 || sizeof(Integer_) > 4 ? Integer_(1ULL << (8 * sizeof(Integer_) - 1))
                                                       : 0;
}

// Anything that a cast makes an integer of. A GPU converts to 32 bits at least, and then drops the upper ones.
template <class Integer_> struct Cast {
    typedef typename std::conditional<std::is_signed<Integer_>::value, int, unsigned>::type Word_;
    typedef typename std::conditional<(sizeof(Integer_) > 4), Integer_, Word_>::type Wide_;
    template <bool holds_> using If_ = typename std::enable_if<holds_, int>::type;
    Integer_ value_;

    constexpr Cast() : value_(0) {}
    template <class From_, If_<!std::is_class<From_>::value && !std::is_union<From_>::value> = 0>
    constexpr Cast(From_ from_) : value_(scalar_(from_, std::is_floating_point<From_>())) {}
    template <class From_, class Class_ = typename std::decay<From_>::type,
              If_<std::is_class<Class_>::value || std::is_union<Class_>::value> = 0>
    constexpr Cast(From_ &&from_) : value_(object_<Class_>(static_cast<From_ &&>(from_), 0)) {}

    constexpr operator Integer_() const { return value_; }
    constexpr Integer_ operator=(Cast other_) const { return other_.value_; }

    template <class From_> static constexpr Integer_ scalar_(From_ from_, std::true_type) { return Integer_(saturate_<Wide_>(from_)); }
    template <class From_> static constexpr Integer_ scalar_(From_ from_, std::false_type) { return (Integer_)from_; }
    template <class Half_, class From_, class Real_ = typename Half_::cuweld_real_>
    static constexpr Integer_ object_(From_ &&from_, int) { return scalar_(Real_(from_), std::true_type()); }
    template <class, class From_> static constexpr Integer_ object_(From_ &&from_, long) { return (Integer_) static_cast<From_ &&>(from_); }
};

// What the compiler's checks pass to their handlers, as UndefinedBehaviorSanitizer defines it.
struct CheckedType {
    uint16_t kind_, info_; // of an integer, twice the logarithm of its bits, plus 1 if it is signed
    char name_[1];
};
struct Check {
    const char *file_;
    unsigned line_, column_;
    const CheckedType *types_[2];
};

[[noreturn]] inline void fail_at_(const Check *check_, const char *problem_) {
    char message_[400];
    snprintf(message_, sizeof message_, "%s:%u: %s", check_->file_, check_->line_, problem_);
    fail_(message_);
}

} // namespace cuweld_cpu

// cpu_rewrite.c puts these before an operand: the first binds as a cast does, and the second as an assignment.
#define cuweld_cast(...) (cuweld_cpu::Cast<__VA_ARGS__>)
#define cuweld_convert(...) cuweld_cpu::Cast<__VA_ARGS__>() =

// A GPU's result is undefined, and the CPU's would be a signal.
extern "C" cuweld_once void __ubsan_handle_divrem_overflow(const cuweld_cpu::Check *check_, uintptr_t, uintptr_t by_) {
    cuweld_cpu::fail_at_(check_, by_ ? "integer division overflows" : "integer division by zero");
}

// A handler cannot change the result, so it ends the launch. CUDA defines none for the narrow types.
extern "C" cuweld_once void __ubsan_handle_float_cast_overflow(const cuweld_cpu::Check *check_, uintptr_t) {
    if (cuweld_cpu::core_ && check_->types_[1]->info_ / 2 >= 5)
        cuweld_cpu::fail_at_(check_, "a float does not fit the integer that it is converted to; write a cast such as "
                                     "(int), which saturates as on a GPU");
}

// Signed sums and products wrap, as on a GPU. Some compilers check them even so.
extern "C" cuweld_once void __ubsan_handle_add_overflow(void *, uintptr_t, uintptr_t) {}
extern "C" cuweld_once void __ubsan_handle_sub_overflow(void *, uintptr_t, uintptr_t) {}
extern "C" cuweld_once void __ubsan_handle_mul_overflow(void *, uintptr_t, uintptr_t) {}
extern "C" cuweld_once void __ubsan_handle_negate_overflow(void *, uintptr_t) {}
