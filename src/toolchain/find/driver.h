// The NVIDIA driver and its GPUs. A child process asks, so that this one can still fork.
#pragma once

#include "host/probe.h"
#include "toolchain/toolchain.h"

#define DRIVER_QUERY_COMMAND "query-driver"

typedef struct {
    const char *name;
    int capability; // 90 for 9.0
} Gpu;

typedef struct {
    Version cuda;        // the newest CUDA that it knows; all zero without a driver
    const char *version; // "580.65.06", or NULL
    VEC(Gpu) gpus;       // those that CUDA_VISIBLE_DEVICES leaves
    const char *absence; // why there is no GPU
} Driver;

Probe driver_probe(Arena *arena, const Machine *machine);
const Driver *driver_from_facts(Arena *arena, Facts facts);
Archs driver_archs(Arena *arena, const Driver *driver); // a cubin for each GPU

// The child's side: what `cuweld query-driver` prints. It may initialise CUDA.
const char *driver_query(Arena *arena, Strs env);
