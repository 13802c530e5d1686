// Follows the dynamic loader's search for libraries and symbols, without running any of them.
#pragma once

#include "base/map.h"
#include "binary/dynamic.h"
#include "toolchain/toolchain.h"

typedef struct Loaded Loaded;
struct Loaded {
    const char *path;
    const Loaded *parent; // what needed it, or NULL
    Bytes file;
    Elf elf;
    Dynamic dynamic;
    bool is_local; // loaded, but its symbols serve only those that link it
};

typedef struct {
    const char *name;
    const Loaded *needed_by;
} Absent;

// Fill in the first members, and end with loader_close.
typedef struct {
    Arena *arena;
    const Machine *machine;
    // If set, files under `unpacked` count as lying in each of `sites` too, as a wheel's will.
    const char *unpacked;
    Strs sites;
    Strs last_resorts; // folders for what the loader's own search misses

    VEC(Loaded *) loaded;
    VEC(Absent) absent;
    Map by_name;
    Bytes system_index;
} Loader;

// Loads the file and all that it needs. NULL if it is not an ELF file for this processor.
const Loaded *loader_add(Loader *loader, const char *path);
// What a process has once it has started Python, and once it has imported torch.
void loader_add_python(Loader *loader, const Python *python);
void loader_add_torch(Loader *loader, const Torch *torch);
// By the name under which it is needed, or NULL.
const Loaded *loader_library(const Loader *loader, const char *name);
bool loader_defines(const Loader *loader, const char *symbol);
// A library that has the symbol although it does not count for loader_defines, or NULL.
const Loaded *loader_local_definer(const Loader *loader, const char *symbol);
void loader_close(Loader *loader);

bool is_torch_library(const char *name);
bool is_torch_cxx_symbol(const char *symbol);
bool is_driver_library(const char *name);
