// The frame of a NAME.kernels file, which holds built bare kernels: a mark, the format's version, a digest of
// the rest, the device code as a fatbin, and then what kernels/saved_program.h writes.
#pragma once

#include "base/error.h"

#define KERNEL_FILE_SUFFIX ".kernels"

typedef struct {
    Bytes device_code, description;
} KernelFile;

bool is_kernel_file(Bytes file);
Bytes kernel_file_write(Arena *arena, KernelFile parts);
// The parts point into the file. `what` names it in the error.
bool kernel_file_read(Bytes file, const char *what, KernelFile *parts, Error *error);
