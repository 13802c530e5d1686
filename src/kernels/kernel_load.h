// Bare kernels that Python is about to load, which a recording may serve or take.
#pragma once

#include "kernels/program.h"

// A JobWork like kernel_job.
bool kernel_load_job(Arena *arena, const Machine *machine, void *context, Error *error);
