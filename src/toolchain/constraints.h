// What the build and the user ask of the tools, from options, variables, flags and saved answers.
#pragma once

#include "toolchain/toolchain.h"

typedef enum { TRIAL_NVCC, TRIAL_NVCC_UNCHECKED, TRIAL_CLANG } TrialKind;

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
} Constraints;

// The macro that turns off MSVC's library's check of the CUDA version.
#define MSVC_LIBRARY_OVERRIDE "_ALLOW_COMPILER_AND_STL_VERSION_MISMATCH"

// All but the two pins, which need a look at the disk (find/search.h). False on a choice that cannot be read;
// the constraints are then usable, without that choice.
bool constraints_read(Arena *arena, const Machine *machine, const Needs *needs, Constraints *constraints,
                      Error *error);
// The list of architectures in the needs or the environment, if there is one.
bool read_archs(Arena *arena, const Machine *machine, const Needs *needs, ArchRequest *request, Error *error);

// A choice is made by its option, else by the first variable that is set, else by a preference.
const char *choice_variable(Arena *arena, const Machine *machine, const Needs *needs, const char *name);
Pin choice_preferred(const Needs *needs, const char *key);
// The list of architectures as it was typed; all zero if there is none.
Pin choice_of_archs(Arena *arena, const Machine *machine, const Needs *needs);
// The setting that names the host compiler, for the trial and the build in `constraints`.
Pin choice_of_host_compiler(Arena *arena, const Machine *machine, const Needs *needs,
                            const Constraints *constraints);
// Whether the version agrees with the pin's, as far as that was given.
bool pin_admits_version(const Pin *pin, Version version);

// NVCC_PREPEND_FLAGS, the user's flags and NVCC_APPEND_FLAGS, in nvcc's order.
Strs all_nvcc_flags(Arena *arena, const Machine *machine, const Needs *needs);
