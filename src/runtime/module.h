// Built programs as this process has loaded them. Nothing is ever unloaded, since a CUDA graph may hold a
// kernel.
#pragma once

#include "kernels/program.h"
#include "os/library.h"
#include "runtime/gpu.h"

typedef struct Module Module;
typedef struct Part Part;

// An entry on one GPU. The CPU counts as number 0.
typedef struct {
    _Atomic(void *) handle; // a CUfunction, a variable's address, or a CPU kernel's function
    int most_threads, static_shared_bytes;
    atomic_int shared_bytes_allowed;
} Placement;

typedef struct {
    const ProgramEntry *entry;
    Part *part;
    AnyFunction exported; // its glue function, if a library holds it
    bool syncs_grid;
    Placement on[MOST_GPUS];
} LoadedSymbol;

typedef struct {
    void *module;
    Strs symbols;
} LoadedCode;

// The first program of a module, or a template instance, which is built apart and so has variables of its
// own.
struct Part {
    Program program;
    Module *module;
    Part *next;
    Arena *arena;
    LoadedSymbol *symbols; // one for each entry
    void *library;
    LoadedCode *loaded[MOST_GPUS]; // one for each source
    uint64_t variables_seen[MOST_GPUS];
};

// The parts' variables act as one: a part takes the values of the last to write them before it runs.
struct Module {
    Part *first;
    bool has_variables, kernels_write_variables;
    Lock lock; // guards the rest, and the loading of all its parts
    Part *last_writer[MOST_GPUS];
    uint64_t variables_written[MOST_GPUS];
};

// Takes over the arena, which must hold the program. `module` is NULL for a new one.
Part *part_load(Arena *arena, const Program *program, Module *module, Error *error);

// Its name in the device code.
const char *kernel_mangled_name(Arena *arena, const LoadedSymbol *kernel);

// `device` is current, or NULL for the CPU. NULL on failure.
Placement *symbol_place(LoadedSymbol *symbol, const Device *device, Error *error);
// Lets a placed kernel have all the shared memory that the GPU has, beyond the 48 KB that it gets unasked.
bool symbol_allow_shared_bytes(LoadedSymbol *kernel, const Device *device, Error *error);
// Call before the part's code runs. `stream` is only asked whether it is being captured.
bool part_take_variables(Part *part, const Device *device, void *stream, bool will_write, Error *error);

// These wait for all work on the current GPU. `values` may be in any memory.
bool variable_read(LoadedSymbol *variable, void *values, Error *error);
bool variable_write(LoadedSymbol *variable, const void *values, Error *error);
