// Libraries that CUDA programs link: the toolkit's own, which may be installed apart from it, and cuDNN,
// NCCL, TensorRT and MPI.
#pragma once

#include "toolchain/choose/survey.h"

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

// The user's choice for it, by folder or version; all zero if they made none.
Pin library_choice(Survey *survey, const char *name);
// Every installed copy, in order of preference. `toolkit` may be NULL.
CudaLibraries libraries_find(Survey *survey, const Toolkit *toolkit, const char *name);
// Why that copy cannot be used with the toolkit and the user's choices, or NULL.
const char *library_objection(Survey *survey, const Toolkit *toolkit, const CudaLibrary *library);
// The first copy without an objection, or NULL.
const CudaLibrary *library_choose(Survey *survey, const Toolkit *toolkit, const char *name);
Strs libraries_missing_for_torch(Survey *survey, const Toolkit *toolkit);
// The folder to search for its headers, which holds no other toolkit's.
const char *library_headers_folder(Survey *survey, const Toolkit *toolkit, const CudaLibrary *library);
// The file to link in that folder, or NULL.
const char *library_in_folder(Arena *arena, const char *folder, const char *name);
// Adds the folders and files of the libraries that the build needs.
bool libraries_add(Survey *survey, Toolchain *toolchain, Error *error);

bool library_is_known(const char *name);
// The library that a header such as "cusparse.h" belongs to, or NULL.
const char *library_with_header(const char *header);
// What installs it for that toolkit, or NULL for a library that cuweld does not know.
const char *library_remedy(Arena *arena, const Toolkit *toolkit, const Python *python, const char *name);
