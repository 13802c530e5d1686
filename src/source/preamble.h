// A source's preamble is its opening lines, up to the last #include. It changes far less often than
// the rest, many sources have the same one, and preprocessing it is nearly all the preprocessor's work.
#pragma once

#include "source/first_include.h"

typedef struct {
    // As a file that can lie anywhere: headers that it takes from the source's folder have their whole path.
    const char *text;
    Bytes own_text;     // the same as it stands in the source
    Bytes found_beside; // for each quoted name, whether it is in the source's folder
    uint32_t lines;
    Bytes body; // the rest of the source
    FirstInclude first;
    bool is_first_alone; // the preamble has nothing else, and names that header itself
} Preamble;

// False if there is none, or if the two parts could mean something else apart than together.
// `source` is followed by a NUL.
bool preamble_find(Arena *arena, Bytes source, const char *source_folder, Preamble *preamble);
