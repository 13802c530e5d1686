// Runs kernels on the CPU. Each core takes whole blocks, so a block's __shared__ variables are thread-local
// ones.
#pragma once

#include "base/error.h"
#include "runtime/shape.h"

typedef struct {
    const char *name;
    void *library;
    void *thread; // the kernel's function, from its glue
    Shape shape;
    void **arguments;
    bool (*interrupted)(void *context); // may be NULL
    void *context;
} CpuLaunch;

// Gives a library that was built with headers/cpu/ the runtime's services.
void cpu_connect(void *library);
bool cpu_launch(const CpuLaunch *launch, Error *error);
