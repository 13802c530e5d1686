// Barriers, and the functions through which the lanes of a warp trade values.
#pragma once
#pragma GCC system_header

namespace cuweld_cpu {

inline unsigned rank_() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
inline int lane_() { return rank_() % 32; }

struct Traded {
    uint64_t values_[32];
    unsigned lanes_;

    template <class Type_> Traded(unsigned mask_, Type_ value_) {
        static_assert(sizeof value_ <= 8, "a warp function takes at most 8 bytes");
        lanes_ = services_.exchange_(core_, mask_, bits_as_<uint64_t>(value_), values_, nullptr);
    }

    template <class Test_> unsigned where_(Test_ test_) const {
        unsigned found_ = 0;
        for (int i_ = 0; i_ < 32; i_++) found_ |= unsigned(lanes_ >> i_ & 1 && test_(values_[i_])) << i_;
        return found_;
    }
};

// CUDA has no shuffle for an integer that is narrower than an int.
template <class Type_>
using Promoted = typename std::conditional<std::is_integral<Type_>::value && sizeof(Type_) < sizeof(int), int, Type_>::type;

// A lane that took no part has no defined value. It gives 0 here.
template <class Type_> Type_ shuffle_(unsigned mask_, Type_ value_, int source_) {
    return bits_as_<Type_>(Traded(mask_, value_).values_[source_ & 31]);
}

template <class Type_, class Combine_> Type_ reduce_(unsigned mask_, Type_ value_, Combine_ combine_) {
    Traded all_(mask_, value_);
    for (int i_ = 0; i_ < 32; i_++)
        if (all_.lanes_ >> i_ & 1 && i_ != lane_()) value_ = combine_(value_, bits_as_<Type_>(all_.values_[i_]));
    return value_;
}

} // namespace cuweld_cpu

inline void __syncthreads() { cuweld_cpu::services_.barrier_(cuweld_cpu::core_, 0); }
inline int __syncthreads_count(int holds_) { return cuweld_cpu::services_.barrier_(cuweld_cpu::core_, holds_) & 0xffff; }
inline int __syncthreads_or(int holds_) { return __syncthreads_count(holds_) != 0; }
inline int __syncthreads_and(int holds_) { return __syncthreads_count(!holds_) == 0; }
inline void __syncwarp(unsigned mask_ = ~0U) { cuweld_cpu::services_.exchange_(cuweld_cpu::core_, mask_, 0, nullptr, nullptr); }

#define __activemask()                                                                                       \
    ([] {                                                                                                    \
        static char site_;                                                                                   \
        return cuweld_cpu::services_.exchange_(cuweld_cpu::core_, 0, 0, nullptr, &site_);                    \
    }())

template <class Type_>
cuweld_cpu::Promoted<Type_> __shfl_sync(unsigned mask_, Type_ value_, int source_, int width_ = 32) {
    return cuweld_cpu::shuffle_(mask_, value_, (cuweld_cpu::lane_() & -width_) | (source_ & (width_ - 1)));
}
template <class Type_>
cuweld_cpu::Promoted<Type_> __shfl_up_sync(unsigned mask_, Type_ value_, unsigned delta_, int width_ = 32) {
    int own_ = cuweld_cpu::lane_(), step_ = delta_ & 31;
    return cuweld_cpu::shuffle_(mask_, value_, own_ % width_ >= step_ ? own_ - step_ : own_);
}
template <class Type_>
cuweld_cpu::Promoted<Type_> __shfl_down_sync(unsigned mask_, Type_ value_, unsigned delta_, int width_ = 32) {
    int own_ = cuweld_cpu::lane_(), step_ = delta_ & 31;
    return cuweld_cpu::shuffle_(mask_, value_, own_ % width_ + step_ < width_ ? own_ + step_ : own_);
}
template <class Type_>
cuweld_cpu::Promoted<Type_> __shfl_xor_sync(unsigned mask_, Type_ value_, int flip_, int width_ = 32) {
    int own_ = cuweld_cpu::lane_(), other_ = own_ ^ (flip_ & 31);
    return cuweld_cpu::shuffle_(mask_, value_, other_ <= (own_ | (width_ - 1)) ? other_ : own_);
}

inline unsigned __ballot_sync(unsigned mask_, int holds_) {
    return cuweld_cpu::Traded(mask_, holds_).where_([](uint64_t bits_) { return bits_ != 0; });
}
inline int __any_sync(unsigned mask_, int holds_) { return __ballot_sync(mask_, holds_) != 0; }
inline int __all_sync(unsigned mask_, int holds_) { return __ballot_sync(mask_, !holds_) == 0; }
template <class Type_> unsigned __match_any_sync(unsigned mask_, Type_ value_) {
    uint64_t own_ = cuweld_cpu::bits_as_<uint64_t>(value_);
    return cuweld_cpu::Traded(mask_, value_).where_([=](uint64_t bits_) { return bits_ == own_; });
}
template <class Type_> unsigned __match_all_sync(unsigned mask_, Type_ value_, int *all_same_) {
    uint64_t own_ = cuweld_cpu::bits_as_<uint64_t>(value_);
    *all_same_ = !cuweld_cpu::Traded(mask_, value_).where_([=](uint64_t bits_) { return bits_ != own_; });
    return *all_same_ ? mask_ : 0;
}

// As CUDA's, they take only these types, so a bool or a short is promoted.
#define cuweld_reduction(Type_, name_, result_)                                                              \
    inline Type_ __reduce_##name_##_sync(unsigned mask_, Type_ value_) {                                     \
        return cuweld_cpu::reduce_(mask_, value_, [](Type_ a_, Type_ b_) { return Type_(result_); });        \
    }
#define cuweld_reductions(Type_)                                                                             \
    cuweld_reduction(Type_, add, unsigned(a_) + unsigned(b_)) cuweld_reduction(Type_, min, a_ < b_ ? a_ : b_) \
    cuweld_reduction(Type_, max, a_ > b_ ? a_ : b_)
cuweld_reductions(int)
cuweld_reductions(unsigned)
cuweld_reduction(unsigned, and, a_ & b_)
cuweld_reduction(unsigned, or, a_ | b_)
cuweld_reduction(unsigned, xor, a_ ^ b_)
