// Launches a kernel or calls a host function. Both may wait, so the caller holds no lock of its own.
#pragma once

#include "runtime/arrays.h"
#include "runtime/module.h"
#include "runtime/shape.h"

typedef struct {
    LoadedSymbol *symbol;
    void **arguments; // one address for each parameter
    Operand *operands;
    size_t operand_count;

    Shape shape;
    bool has_stream; // a launch's, or among a host function's arguments
    void *stream;
    // Asked now and then while a kernel runs on the CPU, on the caller's thread.
    bool (*interrupted)(void *context);
    void *context;
} Call;

bool kernel_launch(Call *call, Error *error);
bool function_call(Call *call, void *result, Error *error);

// Fails with "NAME: parameter 'a' (const float *a) PROBLEM".
bool parameter_fail(const ProgramEntry *entry, size_t parameter, const char *problem, Error *error);
const char *entry_signature(Arena *arena, const ProgramEntry *entry);
