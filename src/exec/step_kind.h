// The kinds of step, and what all steps of a kind have in common.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    STEP_STOCK,         // a unit's own command, from source to object
    STEP_PREAMBLE,      // preprocesses the includes that a source starts with, or the first of them
    STEP_PREAMBLE_REST, // the others
    STEP_PREPROCESS_C,
    STEP_PREPROCESS_CXX,
    STEP_PREPROCESS_HOST, // nvcc's pass for the host
    STEP_PREPROCESS_DEVICE,
    STEP_COMPILE, // preprocessed C or C++
    STEP_DRYRUN,  // asks nvcc for the commands of the next five
    STEP_CUDAFE,
    STEP_CICC,
    STEP_PTXAS,
    STEP_FATBINARY,
    STEP_COMPILE_HOST, // what cudafe++ wrote
    STEP_PACK,         // puts device code in an object, or merges two objects
    STEP_STAND_INS,    // cicc for a lazy unit, with no kernel's body
    STEP_RECIPE,       // puts a lazy unit's recipe in an object
    STEP_HOOKS,        // compiles the hooks for lazy kernels, or merges them into an object
    STEP_LINK,         // or links device code
    STEP_DOWNLOAD,     // from the shared cache. It has no command, and fails where `fetch` does
    STEP_UPLOAD,       // `perform` is all of it
    STEP_KIND_COUNT
} StepKind;

typedef enum {
    READS_INPUTS,   // and the tools' own files
    READS_SOURCES,  // lists them in DEPFILE_NAME
    READS_LIBRARIES // lists them on standard output
} Reads;

// Higher priorities start first, and within one the step with the longest path of work ahead of it.
typedef enum { PRIORITY_LAST = -1, PRIORITY_USUAL, PRIORITY_FIRST } Priority;

// How long a step is expected to take on one core.
typedef struct {
    double seconds;
    double per_megabyte; // more seconds, by the size of its inputs
    bool is_measured;    // in an earlier build
} Cost;

typedef struct {
    Priority priority;
    Cost cost;
    Reads reads;
    uint64_t memory;    // bytes; 0 to judge by the inputs' size
    bool auxiliary;     // neither compiles nor links: not counted or shown
    bool keeps_failure; // a failure only leads to the stock command, so it is worth caching
    bool compiles;      // reads only its inputs, and takes long enough to be worth another machine
    bool spreads;       // may borrow cores
} StepTraits;

extern const StepTraits STEP_TRAITS[]; // by kind
