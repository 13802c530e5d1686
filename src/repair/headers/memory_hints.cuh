// CUDA 13 takes a cudaMemLocation where these took a device's number.
#include <cuda_runtime.h>

namespace cuweld_repairs {
inline cudaMemLocation location_of(int device) {
    cudaMemLocation location = {};
    location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
    location.id = device == cudaCpuDeviceId ? 0 : device;
    return location;
}
} // namespace cuweld_repairs

inline namespace cuweld_repaired {
inline cudaError_t cudaMemAdvise(const void *memory, size_t size, cudaMemoryAdvise advice, int device) {
    return ::cudaMemAdvise(memory, size, advice, cuweld_repairs::location_of(device));
}

inline cudaError_t cudaMemPrefetchAsync(const void *memory, size_t size, int device,
                                        cudaStream_t stream = 0) {
    return ::cudaMemPrefetchAsync(memory, size, cuweld_repairs::location_of(device), 0, stream);
}
} // namespace cuweld_repaired
