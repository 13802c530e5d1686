// Libraries that CUDA programs link: the toolkit's own, which may be installed apart from it, and cuDNN,
// NCCL, TensorRT and MPI.
#pragma once

#include "toolchain/constraints.h"

typedef struct {
    const char *name, *title, *header;
    const char *prefix;         // of all its headers' names
    const char *version_header; // where newer releases keep the macros
    const char *macros[3];
    const char *variables; // that name its folder
    bool in_toolkit;       // released with the toolkit
} LibraryKind;

typedef struct {
    const char *name;  // as linked: "cudnn"
    const char *title; // "cuDNN"
    const char *include_dir, *file, *origin;
    Version version;
    int cuda;   // the major version that it was built for, or 0 if it does not say
    bool named; // by the user
} CudaLibrary;

typedef VEC(CudaLibrary) CudaLibraries;

// The names of those that are released apart from the toolkit.
#define SEPARATE_LIBRARIES LIST("cudnn", "nccl", "nvinfer", "mpi")
// Those whose headers torch's CUDA headers include.
#define TORCH_LIBRARIES LIST("cublas", "cusparse", "cusolver")

#define INSTALLABLE_LIBRARIES                                                                                \
    LIST("cublas", "cusparse", "cusolver", "cufft", "curand", "nvrtc", "cudnn", "nccl")

// NULL for one that cuweld does not know.
const LibraryKind *library_kind(const char *name);
static inline bool library_is_known(const char *name) { return library_kind(name); }
// The library that a header such as "cusparse.h" belongs to, or NULL.
const char *library_with_header(const char *header);
// Every installed copy, in order of preference: first the one that `pin` names. The last two may be NULL.
CudaLibraries libraries_search(Arena *arena, const Machine *machine, const LibraryKind *kind, Pin pin,
                               const Toolkit *toolkit, const Python *python);
