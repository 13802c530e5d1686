// What a repair declares may be read by nvcc or by the host compiler.
#ifndef CUWELD_ANYWHERE
#ifdef __CUDACC__
#define CUWELD_ANYWHERE __host__ __device__ __forceinline__
#else
#define CUWELD_ANYWHERE inline
#endif
#endif
