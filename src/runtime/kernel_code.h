// The code of a kernel that the current GPU runs; without a GPU, that for the newest architecture.
#pragma once

#include "binary/cubin.h"
#include "runtime/module.h"

bool kernel_resources(Arena *arena, LoadedSymbol *kernel, KernelResources *resources, Error *error);
// Both give NULL on failure. The PTX is its source's, without the other kernels.
const char *kernel_ptx(Arena *arena, const LoadedSymbol *kernel, Error *error);
// It runs nvdisasm, from a toolkit or from a package on `python_path`. `gpu` may be NO_GPU.
const char *kernel_sass(Arena *arena, const Machine *machine, const LoadedSymbol *kernel, int gpu,
                        Strs python_path, Error *error);
