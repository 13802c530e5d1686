// What the solver works on: what this machine has, and what the build and the user ask for.
#pragma once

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

typedef enum { TRIAL_NVCC, TRIAL_NVCC_UNCHECKED, TRIAL_CLANG } TrialKind;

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

// A choice that the user made. `origin` is an option or a variable, or NULL if they made none.
typedef struct {
    const char *origin, *value;
    Version version;
    int version_parts;  // how many numbers were given; 0 if the value names a candidate
    const char *family; // "gcc", "clang" or "msvc", with a compiler's version
} Pin;

typedef struct {
    bool uses_cuda, compiles_cuda, chooses_archs, uses_torch;
    bool drops_aged_archs, confirms;
    bool adds_newest_ptx;         // to the GPUs' own architectures, as torch's builder does
    bool overrides_library_check; // MSVC's, of the CUDA version
    int tensorflow_cuda;          // the major version that it was built with, or 0
    TrialKind trial;
    Pin toolkit, compiler;
    ArchRequest archs;
} Wishes;
