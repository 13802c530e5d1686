// What gcc remembers of the headers that it has read, besides their macros. A second run of gcc that goes on
// where the first ended has only the macros, so it reads a header with `#pragma once` again. Such a repeat
// can be cut from its output if it left every macro as it was.
#pragma once

#include "source/first_include.h"
#include "source/libraries.h"
#include "source/macro_state.h"

typedef struct {
    const char *file;
    uint64_t size;   // 0 if it has to be looked up
    bool is_certain; // gcc obeyed the pragma, which may stand under a condition. The first run's own header
                     // is listed in any case
} OnceHeader;

typedef struct {
    VEC(OnceHeader) once;
    Strs once_names; // `#include <NAME>` finds one of those that are certain
    PushedMacros pushed;
    Bytes conditions; // the headers' #if lines and the like
    bool can_resume;  // nothing else outlasts the run
} HeaderState;

// `output` is from `gcc -E -dD -dI`, which ran in `cwd`.
HeaderState header_state_read(Arena *arena, Bytes output, const char *cwd, LibraryDirs libraries);

typedef struct {
    Bytes output; // of `gcc -E -dD`
    const char *messages;
    size_t start; // of what follows the first run's macros
    const char *cwd;
    Strs unknown;              // macros that were given UNKNOWN_VALUE
    bool used_counter;         // __COUNTER__, after `start`
    const FirstInclude *first; // what the first run read
} SecondRun;

// The second run's output as one run would have given it, or false if that is in doubt. Adds to
// `state->pushed`.
bool header_state_resume(Arena *arena, HeaderState *state, const SecondRun *run, Bytes *output);
