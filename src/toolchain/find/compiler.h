// Facts about one C++ compiler.
#pragma once

#include "host/probe.h"

Probe compiler_probe(Arena *arena, const Machine *machine, const char *cxx);
// `env` gives the PATH on which it finds the assembler and linker.
const HostCompiler *compiler_from_facts(Arena *arena, Strs env, Facts facts);

const char *compiler_family_name(CompilerFamily family);
const char *compiler_title(Arena *arena, const HostCompiler *compiler); // "gcc 14.2"
// g++ beside gcc, or gcc beside g++, and so for clang and cc. NULL if there is none.
const char *compiler_for_cxx(Arena *arena, const char *cc);
const char *compiler_for_c(Arena *arena, const char *cxx);
