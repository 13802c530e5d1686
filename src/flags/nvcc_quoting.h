// Writing flags for nvcc.
#pragma once

#include "base/text.h"

// nvcc splits values at commas and hands them to a shell. These get text through both unchanged.
void nvcc_add_define(Arena *arena, Strs *command, const char *define);
void nvcc_add_include(Arena *arena, Strs *command, const char *option, const char *folder);
void nvcc_add_host_flag(Arena *arena, Strs *command, const char *flag);
// Flags written for the host compiler, as nvcc takes them.
void nvcc_add_cflags(Arena *arena, Strs *command, Strs cflags);
// A copy in which every way to ask for separate compilation is spelled -rdc=true.
Strs nvcc_spell_rdc(Arena *arena, Strs words);
