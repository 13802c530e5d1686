// Launches a kernel or calls a host function. Both may wait, so the caller holds no lock of its own.
#pragma once

#include "runtime/arrays.h"
#include "runtime/module.h"

typedef struct {
    unsigned grid[3], block[3];
    size_t shared_bytes;
} Shape;

// An array among the arguments. Its own address stands in `slot`, where that of a copy may replace it.
typedef struct {
    Array array;
    void *slot;
    bool written;
    size_t parameter;
} Operand;

typedef struct {
    Symbol *symbol;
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

// Why CUDA would refuse that shape on any GPU, or NULL.
const char *shape_objection(Arena *arena, const Shape *shape);
// Fails with "NAME: parameter 'a' (const float *a) PROBLEM".
bool parameter_fail(const Entry *entry, size_t parameter, const char *problem, Error *error);
const char *entry_signature(Arena *arena, const Entry *entry);
