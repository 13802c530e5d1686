// Versions of up to three numbers. All zero is "unknown" or "none".
#pragma once

#include "base/text.h"

typedef struct {
    int major, minor, patch;
} Version;

// The number that `text` starts with, or 0. `text` and `end` may be NULL.
int leading_number(const char *text, const char **end);
// Reads what `text` starts with: "2.11.0+cu130" is 2.11.0. Returns how many numbers there were.
int version_read(const char *text, Version *version);
Version version_of(const char *text);
int version_compare(Version a, Version b);
// The same for major and minor alone.
int release_compare(Version a, Version b);
const char *version_text(Arena *arena, Version version);       // "13.0.88"
const char *known_version_text(Arena *arena, Version version); // the same, or NULL if it is unknown
const char *release_text(Arena *arena, Version version);       // "13.0"
// Sorts as people would, "cuda-9" before "cuda-12", and then reverses.
void sort_newest_first(Strs *names);
