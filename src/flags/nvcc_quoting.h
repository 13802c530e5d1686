// Writing flags for nvcc.
#pragma once

#include "base/shell.h"
#include "flags/options.h"

// nvcc splits values at commas and hands them to a shell. These get text through both unchanged.
void nvcc_add_define(Arena *arena, ShellSyntax shell, Strs *command, const char *define);
void nvcc_add_include(Arena *arena, ShellSyntax shell, Strs *command, const char *option, const char *folder);
void nvcc_add_host_flag(Arena *arena, ShellSyntax shell, Strs *command, const char *flag);
// Flags written for the host compiler, as nvcc takes them.
void nvcc_add_host_flags(Arena *arena, ShellSyntax shell, Strs *command, Flags flags);
// The words, in which every way to ask for separate compilation is spelled -rdc=true.
Strs nvcc_spell_rdc(Arena *arena, Flags flags);
