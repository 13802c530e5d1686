// What the user has set in an option, a variable or a file, read as it was meant.
#pragma once

#include "host/machine.h"

// A setting as it was meant: without the quotes, spaces and line ends that a script left on it. NULL if
// empty.
const char *setting_text(Arena *arena, const char *value);
// The same for a variable.
const char *setting_get(Arena *arena, const Machine *machine, const char *name);
// An absolute path from a setting, with a leading ~ expanded.
const char *setting_path(Arena *arena, const Machine *machine, const char *text);
// The folders of a variable such as PATH.
Strs setting_folders(Arena *arena, const Machine *machine, const char *name);

// How to take back the setting with that origin: "unset CXX" or "leave out --cuda".
const char *undo_setting(Arena *arena, const char *origin);

// NULL if the user has none.
const char *home_folder(Arena *arena, const Machine *machine);
