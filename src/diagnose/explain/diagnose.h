// From a tool's output to the cause, and to a remedy for this machine.
#pragma once

#include "toolchain/toolchain.h"

typedef struct {
    ErrorCode code;
    const char *cause, *remedy;
    const char *evidence; // the line of the log
} Finding;

typedef VEC(Finding) Findings;

// For a log from any tool. The likeliest root cause comes first; none means that the log is not understood.
// `needs` carries the user's choices of Python and toolkit.
Findings diagnose_log(Arena *arena, const Machine *machine, const Needs *needs, Bytes log);

// Gives a failed compile or link of cuweld's own its cause and remedy, if they are known.
// The tool's text stays.
void diagnose_build(Arena *arena, const Machine *machine, const Needs *needs, const Toolchain *toolchain,
                    Error *error);
