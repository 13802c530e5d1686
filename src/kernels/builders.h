// Builds bare kernels with the builder that suits them: NVRTC where it can, else a shared library.
#pragma once

#include "kernels/program.h"

// A JobWork whose context is a KernelJob.
bool kernel_job(Arena *arena, const Machine *machine, void *context, Error *error);
