// The answers that `cuweld configure` saved. Warm loads read them, so the format needs no parser to speak of.
#pragma once

#include "host/machine.h"

#define SAVED_FILE "cuweld.conf"
#define SAVED_FEATURE_PREFIX "feature."
enum { SAVED_VERSION = 1 };

// A choice that gives way to options and variables.
typedef struct {
    const char *key, *value;
    const char *origin; // "cuda in cuweld.conf"
} Preference;

typedef VEC(Preference) Preferences;

// From the current folder. There are none if it has no such file.
bool saved_read(Arena *arena, const Machine *machine, Preferences *saved, Error *error);
// The last one with that key, or all zero.
Preference preference_for(Preferences preferences, const char *key);
