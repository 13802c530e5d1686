// Builds device-only sources with NVRTC, inside this process.
#pragma once

#include "kernels/program.h"

// What in the request or the sources takes nvcc, or NULL.
const char *nvrtc_obstacle(Arena *arena, const KernelSources *sources);
// On failure the error is ERR_TOOLKIT_NOT_FOUND if no NVRTC suits, or ERR_COMPILE_FAILED with its log.
bool nvrtc_build(Arena *arena, const Machine *machine, KernelJob *job, Error *error);
