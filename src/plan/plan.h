// A build as the stock commands that would make it. The planner writes it; execute.h runs it.
#pragma once

#include "base/hash.h"
#include "flags/options.h"
#include "host/platform.h"
#include "host/version.h"
#include "source/libraries.h"

#define LAZY_VARIABLE "CUWELD_LAZY"

typedef enum {
    UNIT_NVCC,
    UNIT_CXX,
    UNIT_C,
    UNIT_OTHER // a gcc-like command that is only cached: clang compiling CUDA, assembly
} UnitKind;

typedef struct {
    UnitKind kind;
    const char *source; // absolute, or relative to the plan's cwd
    // The compiler, by absolute path, and its flags: all but -c, the source, -o and the depfile's flags.
    // For nvcc, -dc is spelled -rdc=true.
    Strs command;
    const char *object; // where to leave the object file, or NULL if only the link needs it
} Unit;

// The first is the compiler, as an operand.
static inline Flags unit_command_flags(Arena *arena, const Unit *unit) {
    return flags_parse(arena, unit->command, unit->kind == UNIT_NVCC ? DIALECT_NVCC : DIALECT_GCC);
}

// As they are written.
static inline Strs unit_include_dirs(Arena *arena, const Unit *unit) {
    Flags flags = unit_command_flags(arena, unit);
    Strs folders = flags_values(arena, flags, OPTION_INCLUDE_DIR);
    strs_extend(arena, &folders, flags_values(arena, flags, OPTION_SYSTEM_INCLUDE_DIR));
    return folders;
}

static inline Unit unit_with_flags(Arena *arena, Unit unit, Strs flags) {
    unit.command = strs_copy(arena, unit.command);
    strs_extend(arena, &unit.command, flags);
    return unit;
}

// What a plan's compilers can do, so that the code that runs them need not know their names.
typedef struct {
    bool resumes_preprocessing;     // a saved preamble can stand for the first includes of a source
    bool links_binding_core;        // a binding library's core can be compiled apart and linked in
    bool saves_temps;               // -save-temps -dumpbase says where the intermediate files go
    bool runs_nvcc_steps;           // nvcc's own steps can be run apart
    bool splits_cicc, splits_ptxas; // it makes the same code on several threads
    const char *first_error_flag;   // stops the preprocessor at its first error, or NULL
    const char *text_flag;          // for compiling preprocessed text, or NULL
} Abilities;

typedef struct {
    const Platform *platform;
    Abilities abilities;
    const char *name; // for messages and module ids
    const char *cwd;  // where the commands run
    VEC(Unit) units;

    // nvcc and its flags, -dlink included, to be followed by the CUDA objects and -o. Empty for none.
    Strs device_link;
    // The link is `link`, the objects, `link_libraries`, -o. Without it the plan only compiles.
    Strs link, link_libraries;
    const char *file_name; // of what is linked

    Digest tools;                 // the identities of all compilers used
    Strs programs;                // the files behind them
    Strs wrappers;                // the host compilers that only run another
    const char *nvcc, *nvcc_host; // or NULL
    Strs system_include_dirs;     // searched without being named in a command
    Strs system_library_dirs;
    // Folders that a package manager owns, besides any site-packages: the toolkit, the system's and
    // Python's headers. Their files are known by their times, not by their content.
    Strs installed_dirs;
    LibraryDirs narrowable_dirs; // any other header counts as the user's code, and is kept whole
    // The folder that holds the user's sources. If set, cache entries survive a move.
    const char *source_root;

    // With MSVC: its toolset, 42 for 14.42, and the environment of the commands. The link is link.exe's.
    int msvc;
    Strs env;
    Strs dll_dirs, own_dll_dirs; // where the DLLs of the linked libraries may be: all, and the user's

    struct {
        bool wanted;         // a unit that fails for its age gets the repairs of repair/repairs.h
        Version torch, cuda; // as far as they are known
    } repairs;

    int pythons_debug_flags; // how many of a command's -g flags come from Python's own
    bool is_reproducible;    // two builds must give the same bytes, whatever the cores
    bool plain;              // stock commands only
    bool lazy;               // kernels are compiled at their first use, where that is safe
    const char *keep_dir;    // where to leave the intermediate files, or NULL
} Plan;
