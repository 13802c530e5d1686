// What this machine has, as far as anyone has looked.
#pragma once

#include "toolchain/constraints.h"
#include "toolchain/find/driver.h"

// `facts` is NULL until someone has looked.
typedef struct {
    const char *path, *origin; // "CUDA_HOME", "PATH", ...
    bool named;                // by the user
    const Toolkit *facts;
} ToolkitCandidate;

typedef struct {
    const char *path, *origin;
    bool named;
    const HostCompiler *facts;
} CompilerCandidate;

// A test compile of one pair.
typedef struct {
    const Toolkit *toolkit;
    const HostCompiler *compiler;
    TrialKind kind;
    bool ran;
    const char *failure; // its first error, or NULL
    const char *flaw;    // the first error of a pair that fails only on code that uses templates, or NULL
} Trial;

// Candidates are in order of preference. The lists start with the likely ones and grow when those fail.
typedef struct {
    VEC(ToolkitCandidate) toolkits;
    VEC(CompilerCandidate) compilers;
    bool has_all_toolkits, has_all_compilers;
    VEC(Trial) trials;
    const Python *python;
    const Torch *torch; // whether or not the build uses it
    const Driver *driver;
} Inventory;
