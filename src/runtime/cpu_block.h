// Runs the threads of a block on one core. A thread runs until it ends or waits; only one that waits keeps a
// stack.
#pragma once

#include "runtime/shape.h"

enum { WARP_SIZE = 32, CPU_MESSAGE_SIZE = 512 };

typedef struct Core Core;

// A library's thread-local variables on this core, as Binding in headers/cpu/runtime.cuh.
typedef struct {
    unsigned *thread_index, *block_index, *block_size, *grid_size;
    Core **core;
} CpuBinding;

typedef struct {
    Shape shape;
    void (*thread)(void **arguments);
    void **arguments;
} CpuKernel;

Core *core_take(void);
void core_give_back(Core *core);
// NULL, or why it failed, which lasts until the core is given back.
const char *core_run_block(Core *core, const CpuKernel *kernel, CpuBinding binding, const unsigned block[3]);

// What a kernel calls.
// Returns how many threads came, times 65536, plus how many of them gave true.
unsigned core_barrier(Core *core, int predicate);
// Waits for the lanes of the mask, or with 0 for those that come to the same `site`. Fills in the values of
// those that came, and returns their mask.
unsigned core_exchange(Core *core, unsigned mask, uint64_t value, uint64_t *values, const void *site);
void core_yield(Core *core);
void core_fail(Core *core, const char *message); // never returns
