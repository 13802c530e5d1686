// The source file that defines a function, from a binary's line tables.
#pragma once

#include "host/machine.h"

typedef VEC(uint64_t) Addresses;

// With binutils' addr2line. One for each address: an absolute path, or NULL where it is not known.
Strs defining_files(Arena *arena, const Machine *machine, const char *binary, Addresses functions);
