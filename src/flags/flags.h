// Reading and writing the flags of nvcc and of gcc-like compilers.
#pragma once

#include "base/text.h"

// If the flag at `*index` is one of `names`, as "NAME VALUE" or "NAME=VALUE", or "-XVALUE" for a one-letter
// name, gives the value and leaves `*index` on the last word of it. Otherwise NULL.
const char *flag_take(Strs flags, size_t *index, const char *const *names);
Strs flag_values(Arena *arena, Strs flags, const char *const *names);
const char *flag_last(Strs flags, const char *const *names);
bool flags_have(Strs flags, const char *const *exact);
// Whether the next word belongs to the tool that this flag of nvcc or gcc forwards to.
bool flag_forwards(const char *flag);

// Microsoft's tools take an option after '/' or '-'.
static inline bool is_msvc_option(const char *word) { return *word == '/' || *word == '-'; }
// Those options of cl.exe and link.exe that cuweld reads, as gcc spells them: /I, /D, /U, /std:, /LIBPATH:,
// x.lib.
const char *cflag_in_gcc_spelling(Arena *arena, const char *flag);
const char *ldflag_in_gcc_spelling(Arena *arena, const char *flag);

#define STANDARD_FLAGS LIST("-std", "--std")
#define GENCODE_FLAGS LIST("-gencode", "--generate-code")
#define ARCH_FLAGS LIST("-arch", "--gpu-architecture")
#define HOST_COMPILER_FLAGS LIST("-ccbin", "--compiler-bindir")
#define RDC_FLAGS LIST("-rdc", "--relocatable-device-code")

// nvcc splits values at commas and hands them to a shell. These get text through both unchanged.
void nvcc_add_define(Arena *arena, Strs *command, const char *define);
void nvcc_add_include(Arena *arena, Strs *command, const char *option, const char *folder);
void nvcc_add_host_flag(Arena *arena, Strs *command, const char *flag);
// Flags written for the host compiler, as nvcc takes them.
void nvcc_add_cflags(Arena *arena, Strs *command, Strs cflags);
// A copy in which every way to ask for separate compilation is spelled -rdc=true.
Strs nvcc_spell_rdc(Arena *arena, Strs flags);
