// The first heavy #include of a source, which other sources are likely to start with too. It may stand in the
// source, or at the top of a header beside it that the source starts with, and so on.
#pragma once

#include "base/text.h"

// An opener is a file on the way to that #include.
typedef struct {
    const char *file;  // from the source's folder, as gcc spells it; NULL for the source
    uint32_t line;     // of the #include that it starts with
    const char *guard; // the macro of its include guard, or NULL
} IncludingFile;

typedef struct {
    const char *name; // from the source's folder if it is found beside its opener; NULL if there is none
    bool quoted, is_beside;
    VEC(IncludingFile) openers; // the source, and the headers that lead to it
    size_t end;                 // of the source's own first #include
} FirstInclude;

// `source` is followed by a NUL.
FirstInclude first_include_find(Arena *arena, Bytes source, const char *source_folder);
// NAME if all of the header lies in one `#ifndef NAME` that defines NAME at once, or else NULL.
const char *include_guard(Arena *arena, Bytes header);
