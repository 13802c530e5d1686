// Calls a host function, or a kernel on the CPU, with arguments that the runtime has laid out.
#pragma GCC system_header
#include <exception>
#include <stdio.h>
#include <string.h>
#include <type_traits>

#define cuweld_export extern "C" __attribute__((visibility("default")))

namespace cuweld_glue {

// The one of a name's overloads that has these parameters.
template <class Like_> struct Pick_;
template <class... Types_> struct Pick_<void(Types_...)> {
    template <class Result_> static constexpr auto from_(Result_ (*function_)(Types_...)) -> Result_ (*)(Types_...) {
        return function_;
    }
};

template <unsigned... places_> struct Places_ {};
template <unsigned count_, unsigned... places_> struct CountTo_ : CountTo_<count_ - 1, count_ - 1, places_...> {};
template <unsigned... places_> struct CountTo_<0, places_...> : Same_<Places_<places_...>> {};

template <class... Types_> struct AllPassable_ : std::true_type {};
template <class Type_, class... Rest_>
struct AllPassable_<Type_, Rest_...>
    : std::integral_constant<bool, !std::is_same<Of_<Type_, 0>, Node_<unusable_>>::value &&
                                       (std::is_void<Type_>::value || std::is_copy_constructible<Type_>::value) &&
                                       AllPassable_<Rest_...>::value> {};

template <class... Types_, unsigned... places_>
__attribute__((always_inline)) inline void invoke_(void (*function_)(Types_...), void **arguments_, void *,
                                                   Places_<places_...>, std::true_type) {
    (void)arguments_;
    function_(*static_cast<typename std::remove_reference<Types_>::type *>(arguments_[places_])...);
}

template <class Result_, class... Types_, unsigned... places_>
typename std::enable_if<!std::is_void<Result_>::value>::type
invoke_(Result_ (*function_)(Types_...), void **arguments_, void *result_, Places_<places_...>, std::true_type) {
    (void)arguments_;
    typename std::decay<Result_>::type value_ = function_(*static_cast<typename std::remove_reference<Types_>::type *>(arguments_[places_])...);
    memcpy(result_, (const void *)&value_, sizeof value_);
}

template <class Function_, class List_> void invoke_(Function_, void **, void *, List_, std::false_type) {}

template <class Result_, class... Types_>
__attribute__((always_inline)) inline void call_(Result_ (*function_)(Types_...), void **arguments_, void *result_) {
    invoke_(function_, arguments_, result_, typename CountTo_<sizeof...(Types_)>::type_(),
            std::integral_constant<bool, AllPassable_<Result_, Types_...>::value>());
}

// Set by a <<<...>>>, so that a function that launches nothing never touches CUDA.
__attribute__((weak, visibility("hidden"))) __thread bool launched_;

// 0, a CUDA error, or -1 for an exception. `message_` has room for 1024 bytes.
template <class Function_> int guarded_call_(Function_ function_, void **arguments_, void *result_, char *message_) {
    launched_ = false;
    try {
        call_(function_, arguments_, result_);
    } catch (const std::exception &exception_) {
        snprintf(message_, 1024, "%s", exception_.what());
        return -1;
    } catch (...) {
        snprintf(message_, 1024, "an exception that is no std::exception");
        return -1;
    }
#ifdef CUWELD_WITH_RUNTIME
    if (cudaError_t status_ = launched_ ? cudaGetLastError() : cudaSuccess) {
        snprintf(message_, 1024, "%s (%s)", cudaGetErrorString(status_), cudaGetErrorName(status_));
        return status_;
    }
#endif
    return 0;
}

} // namespace cuweld_glue

#ifdef __NVCC__
extern "C" unsigned __real___cudaPushCallConfiguration(dim3, dim3, size_t, cudaStream_t);
extern "C" __attribute__((weak)) unsigned __wrap___cudaPushCallConfiguration(dim3 grid_, dim3 block_, size_t bytes_,
                                                                             cudaStream_t stream_) {
    cuweld_glue::launched_ = true;
    return __real___cudaPushCallConfiguration(grid_, block_, bytes_, stream_);
}
#endif

#ifdef CUWELD_WITH_NAMES
// Only the registration with the CUDA runtime joins a kernel's address on the host to its name on the GPU.
namespace cuweld_glue {
struct Registered_ {
    const void *address_;
    const char *name_;
    Registered_ *next_;
};
__attribute__((weak, visibility("hidden"))) Registered_ *registered_;

inline const char *name_of_(const void *address_) {
    for (Registered_ *kernel_ = registered_; kernel_; kernel_ = kernel_->next_)
        if (kernel_->address_ == address_) return kernel_->name_;
    return "";
}
} // namespace cuweld_glue

extern "C" void __real___cudaRegisterFunction(void **, const char *, char *, const char *, int, void *, void *, void *,
                                              void *, int *);
extern "C" __attribute__((weak)) void __wrap___cudaRegisterFunction(void **code_, const char *address_, char *function_,
                                                                    const char *name_, int limit_, void *a_, void *b_,
                                                                    void *c_, void *d_, int *e_) {
    cuweld_glue::registered_ = new cuweld_glue::Registered_{address_, name_, cuweld_glue::registered_};
    __real___cudaRegisterFunction(code_, address_, function_, name_, limit_, a_, b_, c_, d_, e_);
}
#endif
