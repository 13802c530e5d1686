// Reading and writing the flags of nvcc and of gcc-like compilers.
#pragma once

#include "flags/msvc_spelling.h"
#include "flags/nvcc_quoting.h"

// If the flag at `*index` is one of `names`, as "NAME VALUE" or "NAME=VALUE", or "-XVALUE" for a one-letter
// name, gives the value and leaves `*index` on the last word of it. Otherwise NULL.
const char *flag_take(Strs flags, size_t *index, const char *const *names);
Strs flag_values(Arena *arena, Strs flags, const char *const *names);
const char *flag_last(Strs flags, const char *const *names);
bool flags_have(Strs flags, const char *const *exact);
// Whether the next word belongs to the tool that this flag of nvcc or gcc forwards to.
bool flag_forwards(const char *flag);

#define STANDARD_FLAGS LIST("-std", "--std")
#define GENCODE_FLAGS LIST("-gencode", "--generate-code")
#define ARCH_FLAGS LIST("-arch", "--gpu-architecture")
#define HOST_COMPILER_FLAGS LIST("-ccbin", "--compiler-bindir")
#define RDC_FLAGS LIST("-rdc", "--relocatable-device-code")
