// What a request's framework and binding library add to its commands. The planners read only this.
#pragma once

#include "plan/inputs.h"

// Its COMMON_NVCC_FLAGS.
#define TORCH_NVCC_FLAGS                                                                                     \
    LIST("-D__CUDA_NO_HALF_OPERATORS__", "-D__CUDA_NO_HALF_CONVERSIONS__",                                   \
         "-D__CUDA_NO_BFLOAT16_CONVERSIONS__", "-D__CUDA_NO_HALF2_OPERATORS__", "--expt-relaxed-constexpr")

// All zero without a framework.
typedef struct {
    int standard; // 17 for C++17
    Strs defines;
    Strs include_dirs, cuda_include_dirs; // before the binding's, and after the toolkit's
    Strs nvcc_flags;
    Strs msvc_flags, msvc_nvcc_flags, msvc_link_flags;

    const char *library_dir;
    const char *site_folder; // the same, from site-packages
    Strs libraries;          // by their bare names

    bool loads_libraries;    // a shared library too is loaded into Python, and may be reloaded
    bool loads_cuda_runtime; // the process has the shared one already
    bool hides_symbols;      // as the binding library asks
} FrameworkSettings;

// Before the sources are read: puts the flags that the framework tells before the user's own.
void request_add_framework_flags(Arena *arena, Request *request);
// Once the tools are chosen.
FrameworkSettings framework_settings(Arena *arena, const Machine *machine, const Request *request,
                                     const Inputs *inputs, const Toolchain *toolchain);
