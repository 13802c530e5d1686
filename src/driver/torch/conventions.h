// What torch's builder makes of flags and variables. It hands them to ninja, and ninja to a shell.
#pragma once

#include "host/machine.h"
#include "project/request.h"

// Without what torch ignores, and without the flags in CXX, which go into the request.
Machine torch_machine(Arena *arena, const Machine *machine);

// The words that a shell in `cwd` makes of the text. Its operators, such as ; and >, stay text.
bool torch_shell_words(Arena *arena, const Machine *machine, const char *cwd, const char *text, Strs *words,
                       Error *error);

// A JobWork whose context is a BuildJob. It is build_job, after the flags of requests in torch's styles have
// been turned into arguments.
bool torch_aware_build_job(Arena *arena, const Machine *machine, void *context, Error *error);
