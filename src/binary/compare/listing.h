// A function's instructions, and places among them that do not depend on how it was laid out.
#pragma once

#include "binary/compare/x86.h"

typedef struct {
    uint64_t offset;
    size_t place;
    X86Instruction instruction;
    // A jump that only passes others on, or leads to what comes next anyway. Unoptimised code has one for
    // each source position at which a debugger could stop, and gcc tells fewer positions apart in a large
    // file.
    bool is_detour;
} Listed;

typedef struct {
    Listed *items; // without the padding
    size_t count, capacity;
    Bytes code;
} Listing;

Listing listing_read(Arena *arena, Bytes code);
// From the function's start.
uint64_t listed_target(const Listed *listed);
// How many instructions, detours aside, come before the one that runs first from this offset.
size_t listing_place(const Listing *listing, uint64_t offset);
// The size of the switch whose table this instruction names, from the check of its bound. 0 if there is none.
size_t listing_case_count(const Listing *listing, size_t index);
