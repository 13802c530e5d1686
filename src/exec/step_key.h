// A step's cache key, kept in named parts so that a miss can be explained.
#pragma once

#include "exec/step.h"

typedef struct {
    const char *name; // "its command"
    Digest digest;
} KeyPart;

typedef struct {
    VEC(KeyPart) parts; // the compiler first
    Digest whole;
} StepKey;

Digest source_digest(Arena *arena, const Step *step);
// Whether a relocatable step names its source root in a way that another copy of the sources could repeat,
// and then mean this copy's files.
bool step_key_has_root(Arena *arena, const Step *step);
StepKey step_key(Arena *arena, const Step *step);
// What differs from the last time that this step ran; remembers this time for the next.
const char *step_key_explain(Arena *arena, const Cache *cache, const Step *step, const StepKey *key);

// Text with the source root, where it starts a path outside installed packages, replaced by ROOT_ALIAS.
const char *alias_root(Arena *arena, const Site *site, const char *text);
const char *restore_root(Arena *arena, const Site *site, const char *text);
