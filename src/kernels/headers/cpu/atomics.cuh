// Atomic functions, for any type of up to 8 bytes. They are templates, so a source's own overloads come first.
#pragma once
#pragma GCC system_header

namespace cuweld_cpu {

template <class Type_> bool same_bits_(Type_ a_, Type_ b_) { return !memcmp(&a_, &b_, sizeof a_); }

template <class Type_, class Change_> Type_ update_(Type_ *address_, Change_ change_) {
    Type_ old_, new_;
    __atomic_load(address_, &old_, __ATOMIC_SEQ_CST);
    do new_ = change_(old_);
    while (!__atomic_compare_exchange(address_, &old_, &new_, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    if (same_bits_(old_, new_)) spin_();
    return old_;
}

// Signed integers wrap, as they do in a GPU's atomics.
template <class Type_, bool = std::is_integral<Type_>::value> struct Wrapping : Given<Type_> {};
template <class Type_> struct Wrapping<Type_, true> : Given<typename std::make_unsigned<Type_>::type> {};
template <class Type_> typename Wrapping<Type_>::type_ wrap_(Type_ value_) { return value_; }

} // namespace cuweld_cpu

#define cuweld_atomic_scoped(name_, result_)                                                                 \
    template <class Type_> Type_ name_(Type_ *address_, typename cuweld_cpu::Given<Type_>::type_ value_) {   \
        return cuweld_cpu::update_(address_, [=](Type_ old_) { return (void)old_, Type_(result_); });        \
    }
#define cuweld_atomic(name_, result_)                                                                        \
    cuweld_atomic_scoped(name_, result_) cuweld_atomic_scoped(name_##_block, result_)                        \
    cuweld_atomic_scoped(name_##_system, result_)

cuweld_atomic(atomicAdd, cuweld_cpu::wrap_(old_) + cuweld_cpu::wrap_(value_))
cuweld_atomic(atomicSub, cuweld_cpu::wrap_(old_) - cuweld_cpu::wrap_(value_))
cuweld_atomic(atomicExch, value_)
cuweld_atomic(atomicMin, value_ < old_ ? value_ : old_)
cuweld_atomic(atomicMax, value_ > old_ ? value_ : old_)
cuweld_atomic(atomicAnd, old_ & value_)
cuweld_atomic(atomicOr, old_ | value_)
cuweld_atomic(atomicXor, old_ ^ value_)
cuweld_atomic(atomicInc, old_ >= value_ ? 0 : old_ + 1)
cuweld_atomic(atomicDec, old_ == 0 || old_ > value_ ? value_ : old_ - 1)

#define cuweld_compare_and_swap(name_)                                                                       \
    template <class Type_>                                                                                   \
    Type_ name_(Type_ *address_, typename cuweld_cpu::Given<Type_>::type_ expected_,                         \
                typename cuweld_cpu::Given<Type_>::type_ value_) {                                           \
        return cuweld_cpu::update_(                                                                          \
            address_, [=](Type_ old_) { return cuweld_cpu::same_bits_(old_, expected_) ? value_ : old_; });  \
    }
cuweld_compare_and_swap(atomicCAS) cuweld_compare_and_swap(atomicCAS_block) cuweld_compare_and_swap(atomicCAS_system)
