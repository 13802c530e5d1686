// The frameworks that a request may be for, and the builders that cuweld stands in for, as data.
//
// A framework that tells its own compile and link flags, as TensorFlow does, needs only a row in
// frameworks.c. Torch's come from facts about its installation: see plan/frameworks/.
#pragma once

#include "base/text.h"

// The lists end in NULL. The request's option with_NAME asks for it.
typedef struct {
    const char *name;
    const char *const *cflags;      // before the flags that it tells
    const char *const *cuda_cflags; // after them, if a source is CUDA
    const char *const *nvcc_flags;
    bool follows_tensorflow; // a toolkit of the installed TensorFlow's major version comes first
} Framework;

// What one item of a list of flags holds.
typedef enum {
    ITEM_AS_TYPED, // one argument, or several where it looks so
    ITEM_EXACT,    // one argument
    ITEM_FOR_SHELL // text, which is joined with the other items and then read by ninja and a shell
} FlagItem;

typedef enum {
    SCAN_NO_SOURCE,
    SCAN_CXX_SOURCES, // only for whether they use CUDA
    SCAN_ALL_SOURCES  // they also decide each one's language, the binding and the module's name
} SourceScan;

typedef enum { UNDEFINED_FAILS, UNDEFINED_WARNS, UNDEFINED_ALLOWED } UndefinedSymbols;

// Whose conventions a build follows. The request's option `style` names it.
typedef struct {
    const char *name;
    bool of_framework; // it is that framework's own builder, and reads its variables
    FlagItem flag_item;

    SourceScan scan;
    const char *cuda_suffix; // besides .cu
    bool c_is_cxx;           // unless it runs without ninja

    bool takes_features;     // and presets, and saved answers
    bool repairs_aged_code;  // see repair/repairs.h
    bool flags_are_complete; // the caller has put the framework's macros, folders and libraries among them
    bool optimises;          // unless the flags say how
    bool cflags_reach_nvcc;
    bool adapts_to_msvc; // what was written for gcc: its flags, its libraries and what it takes for granted

    bool builds_only_extensions; // a library or a program is compiled, linked and named like a module
    bool completes_link;         // with what a reload, a wheel and the compile flags call for
    UndefinedSymbols undefined_symbols;
    bool has_ninja_folder; // its commands run, and its result lies, in a folder that ninja may also use
} BuilderRules;

// The first is cuweld's own. Each list ends in a row without a name.
extern const BuilderRules BUILDERS[];
extern const Framework FRAMEWORKS[];

const BuilderRules *builder_named(const char *name); // or NULL
bool is_cuda_source(const BuilderRules *builder, const char *path);
