// An environment as data: a list of NAME=VALUE.
#pragma once

#include "base/text.h"

// NULL when the variable is unset or empty.
const char *env_get(Strs env, const char *name);
// Set to anything but 0, false, no or off.
bool env_flag(Strs env, const char *name);
// A copy with the folder first in a variable such as PATH, unless it is there.
Strs env_with_folder(Arena *arena, Strs env, const char *name, const char *folder);
// A copy with the variable set, or removed if `value` is NULL.
Strs env_with(Arena *arena, Strs env, const char *name, const char *value);
