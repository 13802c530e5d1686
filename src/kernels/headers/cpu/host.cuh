// Enough of the CUDA runtime for host functions that allocate, copy and launch. Everything happens at once, in
// host memory, so streams and waits have nothing to do.
#pragma once
#pragma GCC system_header

enum cudaError {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration = 9,
    cudaErrorLaunchFailure = 719
};
enum cudaMemcpyKind { cudaMemcpyHostToHost, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaMemcpyDefault };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize = 8, cudaFuncAttributePreferredSharedMemoryCarveout };
typedef cudaError cudaError_t;
typedef struct CUstream_st *cudaStream_t;
typedef long long *cudaEvent_t;

namespace cuweld_glue {
extern __thread bool launched_;
}

namespace cuweld_cpu {

cuweld_once __thread cudaError last_error_;
cuweld_once __thread char launch_message_[512];

template <class Thread_> void run_thread_(void **thread_) { (*reinterpret_cast<Thread_ *>(thread_))(); }

// `kernel<<<grid, block>>>(arguments)` becomes `launch([&](auto &...a) { kernel(a...); }, grid, block)(arguments)`.
template <class Kernel_> struct Launch {
    Kernel_ kernel_;
    Shape shape_;

    template <class... Types_> void operator()(Types_... arguments_) {
        if (core_) fail_("a kernel launches a kernel (dynamic parallelism), which does not run on the CPU");
        cuweld_glue::launched_ = true;
        auto thread_ = [&] { kernel_(arguments_...); };
        int status_ = services_.launch_(&shape_, cuweld_cpu_bind, run_thread_<decltype(thread_)>,
                                        reinterpret_cast<void **>(&thread_), launch_message_);
        if (status_) last_error_ = status_ == 1 ? cudaErrorInvalidConfiguration : cudaErrorLaunchFailure;
    }
};

template <class Kernel_>
Launch<Kernel_> launch(Kernel_ kernel_, dim3 grid_, dim3 block_, size_t shared_bytes_ = 0, cudaStream_t = nullptr) {
    return {kernel_, {{grid_.x, grid_.y, grid_.z}, {block_.x, block_.y, block_.z}, shared_bytes_}};
}

inline cudaError pending_failure_() { return last_error_ == cudaErrorLaunchFailure ? last_error_ : cudaSuccess; }

} // namespace cuweld_cpu

inline cudaError cudaPeekAtLastError() { return cuweld_cpu::last_error_; }
inline cudaError cudaGetLastError() {
    cudaError status_ = cuweld_cpu::last_error_;
    cuweld_cpu::last_error_ = cudaSuccess;
    return status_;
}
inline const char *cudaGetErrorName(cudaError status_) {
    return !status_                                  ? "cudaSuccess"
           : status_ == cudaErrorInvalidValue        ? "cudaErrorInvalidValue"
           : status_ == cudaErrorMemoryAllocation    ? "cudaErrorMemoryAllocation"
           : status_ == cudaErrorInvalidConfiguration ? "cudaErrorInvalidConfiguration"
                                                     : "cudaErrorLaunchFailure";
}
inline const char *cudaGetErrorString(cudaError status_) {
    return !status_                               ? "no error"
           : status_ == cudaErrorInvalidValue     ? "invalid argument"
           : status_ == cudaErrorMemoryAllocation ? "out of memory"
                                                  : cuweld_cpu::launch_message_;
}

template <class Type_> cudaError cudaMalloc(Type_ **address_, size_t size_) {
    return posix_memalign((void **)address_, 256, size_) ? cudaErrorMemoryAllocation : cudaSuccess;
}
template <class Type_> cudaError cudaMallocManaged(Type_ **address_, size_t size_, unsigned = 0) { return cudaMalloc(address_, size_); }
template <class Type_> cudaError cudaMallocHost(Type_ **address_, size_t size_) { return cudaMalloc(address_, size_); }
template <class Type_> cudaError cudaMallocAsync(Type_ **address_, size_t size_, cudaStream_t) { return cudaMalloc(address_, size_); }
inline cudaError cudaFree(void *address_) { return free(address_), cudaSuccess; }
inline cudaError cudaFreeHost(void *address_) { return cudaFree(address_); }
inline cudaError cudaFreeAsync(void *address_, cudaStream_t) { return cudaFree(address_); }

inline cudaError cudaMemcpy(void *to_, const void *from_, size_t size_, cudaMemcpyKind) {
    if (size_) memmove(to_, from_, size_);
    return cuweld_cpu::pending_failure_();
}
inline cudaError cudaMemcpyAsync(void *to_, const void *from_, size_t size_, cudaMemcpyKind kind_, cudaStream_t = nullptr) {
    return cudaMemcpy(to_, from_, size_, kind_);
}
inline cudaError cudaMemset(void *to_, int byte_, size_t size_) { return size_ && memset(to_, byte_, size_), cudaSuccess; }
inline cudaError cudaMemsetAsync(void *to_, int byte_, size_t size_, cudaStream_t = nullptr) { return cudaMemset(to_, byte_, size_); }
template <class Type_>
cudaError cudaMemcpyToSymbol(Type_ &symbol_, const void *from_, size_t size_, size_t offset_ = 0, cudaMemcpyKind = cudaMemcpyDefault) {
    return size_ + offset_ > sizeof symbol_ ? cudaErrorInvalidValue : cudaMemcpy((char *)&symbol_ + offset_, from_, size_, cudaMemcpyDefault);
}
template <class Type_>
cudaError cudaMemcpyFromSymbol(void *to_, const Type_ &symbol_, size_t size_, size_t offset_ = 0, cudaMemcpyKind = cudaMemcpyDefault) {
    return size_ + offset_ > sizeof symbol_ ? cudaErrorInvalidValue : cudaMemcpy(to_, (const char *)&symbol_ + offset_, size_, cudaMemcpyDefault);
}

inline cudaError cudaDeviceSynchronize() { return cuweld_cpu::pending_failure_(); }
inline cudaError cudaStreamSynchronize(cudaStream_t) { return cudaDeviceSynchronize(); }
inline cudaError cudaStreamCreate(cudaStream_t *stream_) { return *stream_ = nullptr, cudaSuccess; }
inline cudaError cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
inline cudaError cudaEventCreate(cudaEvent_t *event_) { return cudaMalloc(event_, sizeof **event_); }
inline cudaError cudaEventDestroy(cudaEvent_t event_) { return cudaFree(event_); }
inline cudaError cudaEventRecord(cudaEvent_t event_, cudaStream_t = nullptr) { return *event_ = clock64(), cudaSuccess; }
inline cudaError cudaEventSynchronize(cudaEvent_t) { return cudaDeviceSynchronize(); }
inline cudaError cudaEventElapsedTime(float *milliseconds_, cudaEvent_t start_, cudaEvent_t end_) {
    return *milliseconds_ = float(*end_ - *start_) / 1e6f, cudaSuccess;
}
inline cudaError cudaGetDeviceCount(int *count_) { return *count_ = 1, cudaSuccess; }
inline cudaError cudaGetDevice(int *number_) { return *number_ = 0, cudaSuccess; }
inline cudaError cudaSetDevice(int number_) { return number_ ? cudaErrorInvalidValue : cudaSuccess; }
inline cudaError cudaDeviceReset() { return cudaSuccess; }
template <class Kernel_> cudaError cudaFuncSetAttribute(Kernel_, cudaFuncAttribute, int) { return cudaSuccess; }
