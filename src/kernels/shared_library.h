// Builds sources and their glue into a shared library: with nvcc, or for the CPU with the host compiler
// alone.
#pragma once

#include "kernels/program.h"

bool shared_library_build(Arena *arena, const Machine *machine, KernelJob *job, Error *error);
