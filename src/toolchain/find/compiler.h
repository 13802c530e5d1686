// Facts about one C++ compiler.
#pragma once

#include "host/probe.h"
#include "toolchain/toolchain.h"

Probe compiler_probe(Arena *arena, const Machine *machine, const char *cxx);
// `env` gives the PATH on which it finds the assembler and linker.
const HostCompiler *compiler_from_facts(Arena *arena, Strs env, Facts facts);
const HostCompiler *compiler_facts(Arena *arena, const Machine *machine, const char *cxx); // both in one
// For a command that names its own, by name or path. NULL with an error if it is no working compiler.
const HostCompiler *host_compiler_at(Arena *arena, const Machine *machine, const char *program, Error *error);

const char *compiler_family_name(CompilerFamily family);
const char *compiler_title(Arena *arena, const HostCompiler *compiler); // "gcc 14.2"
// g++ beside gcc, and so for clang and cc. NULL if there is none.
const char *compiler_for_cxx(Arena *arena, const char *cc);
