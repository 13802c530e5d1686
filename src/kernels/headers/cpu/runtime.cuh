// CUDA C++ for the host compiler: the keywords, the indices, and the link to src/runtime/cpu_device.c.
// Names end in an underscore so that -DN=4 or -DT=float leaves them alone.
#pragma once
#pragma GCC system_header
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>

#ifdef CUWELD_ARCH
#define __CUDACC__ 1
#define __CUDA_ARCH__ CUWELD_ARCH
#endif
#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __noinline__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __forceinline__ inline
#define __align__(bytes_) __attribute__((aligned(bytes_)))
#define __builtin_align__(bytes_) __align__(bytes_)
#define __shared__ thread_local

#define cuweld_once __attribute__((weak, visibility("hidden")))

#include "cuweld_cpu_vectors.h"

cuweld_once __thread uint3 threadIdx, blockIdx;
cuweld_once __thread dim3 blockDim, gridDim;
static const int warpSize = 32;

extern "C" __attribute__((weak, visibility("default"))) void
__asan_poison_memory_region(const volatile void *, size_t);
extern "C" __attribute__((weak, visibility("default"))) void
__asan_unpoison_memory_region(const volatile void *, size_t);

namespace cuweld_cpu {

// These three are as in src/runtime/.
struct Shape {
    unsigned grid_[3], block_[3];
    size_t shared_bytes_;
    unsigned cluster_[3];
};

struct Binding {
    void *thread_index_, *block_index_, *block_size_, *grid_size_, **core_;
};

struct Services {
    unsigned (*barrier_)(void *, int);
    unsigned (*exchange_)(void *, unsigned, uint64_t, uint64_t *, const void *);
    void (*yield_)(void *);
    void (*fail_)(void *, const char *);
    int (*launch_)(const Shape *, void (*)(Binding *, const Shape *), void (*)(void **), void **, char *);
};

cuweld_once Services services_;
cuweld_once __thread void *core_;
cuweld_once __thread unsigned patience_;
cuweld_once __thread unsigned char dynamic_shared_[227 * 1024] __align__(128);

// What `extern __shared__ T name[]` becomes a reference to.
struct DynamicShared {
    template <class Array_> operator Array_ &() const { return *reinterpret_cast<Array_ *>(dynamic_shared_); }
};

[[noreturn]] inline void fail_(const char *message_) {
    if (core_) services_.fail_(core_, message_);
    fprintf(stderr, "%s\n", message_);
    abort();
}

// A thread that keeps finding nothing changed may be waiting for another of its block.
inline void spin_() {
    if (core_ && ++patience_ % 64 == 0) services_.yield_(core_);
}

template <class Type_> struct Given { typedef Type_ type_; };

template <class To_, class From_> To_ bits_as_(From_ from_) {
    To_ to_{};
    memcpy((void *)&to_, (const void *)&from_, sizeof to_ < sizeof from_ ? sizeof to_ : sizeof from_);
    return to_;
}

} // namespace cuweld_cpu

extern "C" __attribute__((weak, visibility("default"))) void
cuweld_cpu_connect(const cuweld_cpu::Services *services_) {
    cuweld_cpu::services_ = *services_;
}

// Under AddressSanitizer, the dynamic shared memory that the launch did not ask for is out of bounds.
extern "C" __attribute__((weak, visibility("default"))) void
cuweld_cpu_bind(cuweld_cpu::Binding *binding_, const cuweld_cpu::Shape *shape_) {
    using cuweld_cpu::dynamic_shared_;
    *binding_ = {&threadIdx, &blockIdx, &blockDim, &gridDim, &cuweld_cpu::core_};
    if (!__asan_poison_memory_region) return;
    __asan_unpoison_memory_region(dynamic_shared_, sizeof dynamic_shared_);
    if (shape_)
        __asan_poison_memory_region(dynamic_shared_ + shape_->shared_bytes_,
                                    sizeof dynamic_shared_ - shape_->shared_bytes_);
}

// A failed assert ends the launch, as on a GPU, and not the process.
#ifdef __GLIBC__
extern "C" [[noreturn]] cuweld_once void cuweld_assert_fail(const char *text_, const char *file_,
                                                            unsigned line_, const char *) noexcept {
    char message_[400];
    snprintf(message_, sizeof message_, "%s:%u: assertion `%s` failed", file_, line_, text_);
    cuweld_cpu::fail_(message_);
}
#define __assert_fail cuweld_assert_fail
#endif

inline void __trap() { cuweld_cpu::fail_("__trap() was called"); }
inline void __threadfence() {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    cuweld_cpu::spin_();
}
inline void __threadfence_system() { __threadfence(); }
inline void __threadfence_block() {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    cuweld_cpu::spin_();
}
inline void __nanosleep(unsigned) { cuweld_cpu::services_.yield_(cuweld_cpu::core_); }
inline long long clock64() {
    timespec now_;
    clock_gettime(CLOCK_MONOTONIC, &now_);
    return now_.tv_sec * 1000000000LL + now_.tv_nsec;
}
#ifndef __clang__
#define __builtin_assume(condition_) ((void)0)
#endif

#define cuweld_load(name_)                                                                                   \
    template <class Type_> Type_ name_(const Type_ *address_) { return *address_; }
cuweld_load(__ldg) cuweld_load(__ldca) cuweld_load(__ldcg) cuweld_load(__ldcs) cuweld_load(__ldlu)
    cuweld_load(__ldcv)
#define cuweld_store(name_)                                                                                  \
    template <class Type_> void name_(Type_ *address_, typename cuweld_cpu::Given<Type_>::type_ value_) {    \
        *address_ = value_;                                                                                  \
    }
        cuweld_store(__stwb) cuweld_store(__stcg) cuweld_store(__stcs) cuweld_store(__stwt)

#include "cuweld_cpu_arithmetic.h"
#include "cuweld_cpu_atomics.h"
#include "cuweld_cpu_host.h"
#include "cuweld_cpu_math.h"
#include "cuweld_cpu_warps.h"
