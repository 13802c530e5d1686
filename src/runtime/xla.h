// Launches from XLA, through one handler of its FFI. All that a launch needs is in one attribute of the call,
// which means the same in every process, so JAX may keep what it has compiled.
#pragma once

#include "runtime/call.h"

// Where one of the call's buffers goes among the arguments.
typedef struct {
    int64_t buffer; // an operand's number, or for result N, -1 - N
    size_t parameter, offset;
    Array array;        // its type and its count
    const Type *number; // NULL for a pointer; else it holds one number, which is passed by value
    bool written;
} XlaSlot;

typedef VEC(XlaSlot) XlaSlots;

// The attribute. `values` are the arguments, laid out as the kernel's type says.
Bytes xla_describe_launch(Arena *arena, LoadedSymbol *kernel, const Shape *shape, const char *values,
                          XlaSlots slots);

// An XLA_FFI_Handler for the calls whose buffers are on a GPU, or on the host.
AnyFunction xla_handler(bool on_gpu);
