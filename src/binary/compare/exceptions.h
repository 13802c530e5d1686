// Reads the tables that say what happens when a call throws: .eh_frame, and the language-specific data that
// it points to. Any input is safe.
#pragma once

#include "binary/elf.h"

typedef struct {
    uint64_t function, table; // the second is 0 if there is none
} ExceptionTable;

typedef VEC(ExceptionTable) ExceptionTables;

typedef struct {
    uint64_t start, size, landing_pad; // from the function's start; a landing pad of 0 is none
    // In the order in which they are tried: where each type's pointer is, or 0 for `...`.
    VEC(uint64_t) caught;
} CallSite;

typedef VEC(CallSite) CallSites;

// One for each function that can be unwound, which is any that a compiler made.
ExceptionTables exception_tables_read(Arena *arena, const Elf *elf);
// False if the function has no table, and so lets all pass. With one, a throw outside the sites terminates.
bool exception_call_sites(Arena *arena, const Elf *elf, ExceptionTables tables, uint64_t function,
                          CallSites *sites);
