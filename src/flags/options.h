// The one table of compiler options, and its parser. An option is what a tool offers; a flag is one use of
// it.
//
// To teach cuweld an option, add a row to options.c. Code asks for an Option or a trait, never for a
// spelling.
#pragma once

#include "base/text.h"

// The tool that reads the words. Microsoft's are put in gcc's spelling first (flags/msvc_spelling.h).
typedef enum {
    DIALECT_GCC = 1 << 0, // or clang
    DIALECT_NVCC = 1 << 1,
    DIALECT_LINKER = 1 << 2
} Dialect;

// The options whose meaning some code needs. Each stands for all its spellings.
typedef enum {
    OPTION_OTHER,   // only its traits are known, if any
    OPTION_OPERAND, // no option at all: a file, which is also its value
    OPTION_OPTION_FILE,

    OPTION_INCLUDE_DIR,        // -I
    OPTION_SYSTEM_INCLUDE_DIR, // -isystem
    OPTION_DEFINE,
    OPTION_UNDEFINE,
    OPTION_FORCED_INCLUDE,
    OPTION_FORCED_MACROS,
    OPTION_LANGUAGE,
    OPTION_STANDARD,
    OPTION_OPTIMISE,
    OPTION_PROCESSOR, // -march=, -mcpu=, -mtune=
    OPTION_FP_CONTRACT,
    OPTION_PREFIX_MAP,
    OPTION_SYSROOT,
    OPTION_SPECS,
    OPTION_PROGRAM_PREFIX, // -B
    OPTION_VERBOSE,

    OPTION_COMPILE, // -c
    OPTION_PREPROCESS,
    OPTION_OUTPUT,
    OPTION_DEPFILE,      // -MD
    OPTION_USER_DEPFILE, // -MMD
    OPTION_DEPFILE_PATH,
    OPTION_DEPFILE_TARGET,
    OPTION_DEPFILE_QUOTED_TARGET,
    OPTION_DEPFILE_PHONY,

    OPTION_LIBRARY_DIR,
    OPTION_LIBRARY,
    OPTION_SHARED,
    OPTION_LINKER_SCRIPT,
    OPTION_STRIP,

    OPTION_GENCODE,
    OPTION_ARCH,
    OPTION_CODE,
    OPTION_HOST_COMPILER,
    OPTION_ALLOW_UNSUPPORTED_COMPILER,
    OPTION_CUDA_PATH,
    OPTION_CUDART,
    OPTION_RDC,            // its value is "true" where none is given
    OPTION_DEVICE_COMPILE, // -dc
    OPTION_WHOLE_COMPILE,  // -dw
    OPTION_DEVICE_LINK,
    OPTION_DEVICE_LTO,
    OPTION_DEVICE_DEBUG,
    OPTION_LINE_INFO,
    OPTION_THREADS,

    // Their values are flags for another tool.
    OPTION_FOR_HOST_COMPILER,
    OPTION_FOR_PREPROCESSOR,
    OPTION_FOR_ASSEMBLER,
    OPTION_FOR_LINKER,
    OPTION_FOR_PTXAS,
    OPTION_FOR_NVLINK,
    OPTION_FOR_OTHER_TOOL
} Option;

enum {
    TRAIT_UNCACHED = 1 << 0,   // writes files beside the object, prints each time, or reads unlisted files
    TRAIT_STOCK_ONLY = 1 << 1, // changes what the preprocessor prints, or how its output would be read
    TRAIT_NO_PLAIN_COMPILE = 1 << 2, // prints, stops early, or leaves files named after the object
    TRAIT_PREPROCESSOR = 1 << 3,     // means nothing for preprocessed text
    TRAIT_INCLUDE_DIR = 1 << 4,      // its value is a folder of headers
    TRAIT_NAMES_NO_FILE = 1 << 5,    // its value is no file, even if one is called so
    TRAIT_COMMA_LIST = 1 << 6,       // commas divide its value
    TRAIT_DEBUG_INFO = 1 << 7,       // the output holds the sources' paths and columns
    TRAIT_LOOSE_MATH = 1 << 8,       // the host's optimiser may change floating-point results
    TRAIT_LTO = 1 << 9,
    TRAIT_TARGET = 1 << 10,        // chooses the processor or the tools, also for a link
    TRAIT_NVRTC = 1 << 11,         // NVRTC takes it as nvcc does
    TRAIT_NVRTC_IMPLIED = 1 << 12, // NVRTC has no need of it
    TRAIT_FMA = 1 << 13,           // may bring fused multiply-add instructions
    TRAIT_ALSO_LINKS = 1 << 14     // given for a compile, it is needed for the link too
};

typedef struct {
    Option option;
    unsigned traits;
    const char *name;  // as spelled, without the value; the whole word if the option is not known
    const char *value; // or NULL. An option that lacks the value that it needs is OPTION_OTHER
    Strs words;        // the one or two that it was written as
} Flag;

typedef VEC(Flag) Flags;

// What a flag forwards to another tool stays in its value. The result points into `words`.
Flags flags_parse(Arena *arena, Strs words, Dialect dialect);

// The last use of the option, or NULL; and its value.
const Flag *flags_find(Flags flags, Option option);
const char *flags_value(Flags flags, Option option);
// Of every use, in order.
Strs flags_values(Arena *arena, Flags flags, Option option);
// The words of all flags but those of one option.
Strs flags_without(Arena *arena, Flags flags, Option option);
// The words that a flag forwards, with those of the flags just after it that forward to the same tool, since
// an option's value may stand in the next. Moves `*at` to the last of them.
Strs flags_forwarded(Arena *arena, Flags flags, size_t *at);
