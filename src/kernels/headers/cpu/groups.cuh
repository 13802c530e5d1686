// Cooperative groups within a block: the block itself, and tiles of a warp.
#pragma once
#pragma GCC system_header

namespace cooperative_groups {

struct thread_block {
    static void sync() { __syncthreads(); }
    static unsigned thread_rank() { return cuweld_cpu::rank_(); }
    static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
    static unsigned num_threads() { return size(); }
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};

inline thread_block this_thread_block() { return {}; }

template <unsigned size_, class Parent_ = void> struct thread_block_tile {
    static_assert(size_ <= 32, "tiles of more than a warp do not run on the CPU");
    unsigned parent_size_;

    static unsigned first_() { return cuweld_cpu::lane_() & -size_; }
    static unsigned mask_() { return (~0U >> (32 - size_)) << first_(); }
    template <class Other_> operator thread_block_tile<size_, Other_>() const { return {parent_size_}; }

    static constexpr unsigned size() { return size_; }
    static constexpr unsigned num_threads() { return size_; }
    static unsigned thread_rank() { return cuweld_cpu::rank_() % size_; }
    unsigned meta_group_rank() const { return cuweld_cpu::rank_() % parent_size_ / size_; }
    unsigned meta_group_size() const { return (parent_size_ + size_ - 1) / size_; }
    static void sync() { __syncwarp(mask_()); }
    static int any(int holds_) { return __any_sync(mask_(), holds_); }
    static int all(int holds_) { return __all_sync(mask_(), holds_); }
    static unsigned ballot(int holds_) { return __ballot_sync(mask_(), holds_) >> first_(); }
    template <class Type_> static Type_ shfl(Type_ value_, int source_) { return __shfl_sync(mask_(), value_, source_, size_); }
    template <class Type_> static Type_ shfl_up(Type_ value_, unsigned by_) { return __shfl_up_sync(mask_(), value_, by_, size_); }
    template <class Type_> static Type_ shfl_down(Type_ value_, unsigned by_) { return __shfl_down_sync(mask_(), value_, by_, size_); }
    template <class Type_> static Type_ shfl_xor(Type_ value_, unsigned by_) { return __shfl_xor_sync(mask_(), value_, by_, size_); }
};

template <unsigned size_, class Parent_> thread_block_tile<size_> tiled_partition(const Parent_ &parent_) {
    return {parent_.size()};
}
template <class Group_> void sync(const Group_ &group_) { group_.sync(); }

template <class Type_> struct plus {
    Type_ operator()(Type_ a_, Type_ b_) const { return a_ + b_; }
};
template <class Type_> struct less {
    Type_ operator()(Type_ a_, Type_ b_) const { return b_ < a_ ? b_ : a_; }
};
template <class Type_> struct greater {
    Type_ operator()(Type_ a_, Type_ b_) const { return a_ < b_ ? b_ : a_; }
};

template <class Tile_, class Type_, class Combine_> Type_ reduce(const Tile_ &tile_, Type_ value_, Combine_ combine_) {
    for (unsigned step_ = tile_.size() / 2; step_; step_ /= 2) value_ = combine_(value_, tile_.shfl_xor(value_, step_));
    return value_;
}

} // namespace cooperative_groups
