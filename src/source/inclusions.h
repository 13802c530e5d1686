// The files that gcc entered, as the output of `gcc -E -dD` shows them.
#pragma once

#include "base/text.h"

typedef struct {
    const char *file;
    const char *name;   // between the <> of the #include that found it, if -dI shows that; or NULL
    Bytes output;       // the lines between its two markers
    uint32_t first_gap; // its first line that left only blanks, as `#pragma once` does; or 0
    bool has_effect;    // it, or a file that it includes, gave text or changed a macro
} Inclusion;

typedef VEC(Inclusion) Inclusions;

// In the order of entering. `output` starts and ends outside all included files.
Inclusions inclusions_read(Arena *arena, Bytes output);
