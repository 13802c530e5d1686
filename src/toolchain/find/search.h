// Where toolkits and compilers are. Nothing here runs one.
#pragma once

#include "toolchain/find/inventory.h"

// Reads the user's choices into `constraints`, and adds what they name and then the likeliest other
// candidate.
void search_first_toolkits(Arena *arena, const Machine *machine, const Needs *needs, Constraints *constraints,
                           Inventory *inventory);
void search_first_compilers(Arena *arena, const Machine *machine, const Needs *needs,
                            Constraints *constraints, Inventory *inventory);

// These add the rest, and need the inventory's Python.
void search_all_toolkits(Arena *arena, const Machine *machine, Inventory *inventory);
void search_all_compilers(Arena *arena, const Machine *machine, Inventory *inventory);

// "12", "12.4", "v12.4", "cuda-12.4", "12.x" or torch's "cu124". How many numbers it has; 0 for other text.
int cuda_version_read(Arena *arena, const char *value, Version *version);
// The C++ driver for a setting such as "g++-12", "gcc", "ccache g++" or a folder. NULL if there is none.
const char *compiler_named(Arena *arena, const Machine *machine, const char *setting);
// The program in a setting such as "ccache gcc -m64", or NULL.
const char *program_named(Arena *arena, const Machine *machine, const char *setting);
