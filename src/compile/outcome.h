// What compile/execute.h takes and gives, besides the plans.
#pragma once

#include "base/text.h"

typedef struct {
    int jobs;          // 0: MAX_JOBS, else the usable cores
    bool verbose;      // send EVENT_VERBOSE
    Strs notes;        // sent as EVENT_NOTE before the first step that runs, so that a cache hit is silent
    bool list_headers; // fill in UnitOutcome.files_read
    // Send the compilers' warnings also when their steps come from the cache.
    bool replay_output;
    const char *trace_file; // Chrome trace format, or NULL
    // A make jobserver, if set: `take` must not block, and each job but the first holds a token.
    bool (*take_token)(void *context);
    void (*return_token)(void *context);
    void *token_context;
    bool shares_cores; // with the other calls of a build system
} ExecuteOptions;

typedef struct {
    const char *fallback; // why the unit left the tuned path, or NULL
    bool narrowed;
    bool is_lazy;
    const char *whole;          // why it is not, in a lazy plan; or NULL
    Strs files_read;            // the source and every header, as the compiler spelled them
    Strs repairs, repair_flags; // their names, and what they added to its command
} UnitOutcome;

typedef struct {
    // The linked file, in the cache. Its folder is named after its content, so a path never changes meaning.
    const char *binary;
    const char *output; // what its compilers printed, now or when they ran; may be NULL
    int steps_run;      // compiler and linker steps
    UnitOutcome *units; // in the plan's order
    // Loading it registers torch ops, which cannot be undone; in these namespaces, as far as is known.
    bool registers_ops;
    Strs op_namespaces;
    Bytes manifest;    // of all that its steps read
    int failed_status; // the failing compiler's exit status
} Outcome;
