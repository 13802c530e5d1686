// One command line of nvcc, gcc or clang, as another build system wrote it.
#pragma once

#include "plan/plan.h"

typedef struct {
    bool wanted, system_headers, phony_targets;
    const char *path;
    Strs targets; // already escaped for make
} DepfileRequest;

typedef struct {
    Unit unit;
    DepfileRequest depfile;
} CompilerCall;

// False unless the line compiles exactly one file to an object: any other is left to the compiler.
// `compiler` is its absolute path, and `arguments` the rest of the line.
bool compiler_call_parse(Arena *arena, const char *cwd, const char *compiler, Strs arguments,
                         CompilerCall *call);

// The rule that the compiler would have written. Headers below `system_dirs` are the system's.
const char *compiler_call_depfile(Arena *arena, const CompilerCall *call, Strs files_read, Strs system_dirs);
