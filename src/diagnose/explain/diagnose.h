// From a tool's output to the cause, and to a remedy that fits the log and, if it is from here, this machine.
#pragma once

#include "toolchain/toolchain.h"

typedef struct {
    ErrorCode code;
    const char *cause; // further lines give detail, or the likely causes in order
    const char *remedy;
    const char *evidence; // the line of the log
    // What the log blames on this machine, for a closer look (doctor/follow_up.h). Each may be NULL.
    const char *module; // as in an import statement
    const char *folder; // where Python found its package
    const char *binary;
} Finding;

typedef VEC(Finding) Findings;

typedef struct {
    Findings findings;       // the likeliest root cause first; none means that the log is not understood
    const char *first_error; // or NULL
    Strs versions;           // NAME=VERSION, as far as the log shows them
    bool is_from_elsewhere;
} Diagnosis;

// For a log from any tool. `needs` carries the user's choices of Python and toolkit.
Diagnosis explain_log(Arena *arena, const Machine *machine, const Needs *needs, Bytes log);
// Its findings alone, without the guesses for messages that have many possible causes.
Findings diagnose_log(Arena *arena, const Machine *machine, const Needs *needs, Bytes log);

// Gives a failed compile or link of cuweld's own its cause and remedy, if they are known. The tool's text
// stays, and if it is long the hint repeats its first error.
void diagnose_build(Arena *arena, const Machine *machine, const Needs *needs, const Toolchain *toolchain,
                    Error *error);

// Whether a module is named as compiled ones are: "pkg._C", "pkg._ext.nms", "scan_cuda".
bool is_named_like_extension(Arena *arena, const char *module);
