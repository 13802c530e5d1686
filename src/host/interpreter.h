// Finds a Python interpreter, and has it run the scripts that are compiled into the core.
#pragma once

#include "host/machine.h"

// One for each file in scripts/, but for prelude.py and serving.py, which are put in front of others.
typedef enum {
    SCRIPT_BUILD_REQUIRES,
    SCRIPT_CLUSTER,
    SCRIPT_DESCRIBE_PYTHON,
    SCRIPT_DOWNLOAD,
    SCRIPT_FIND_PACKAGES,
    SCRIPT_PACKAGES,
    SCRIPT_READ_TOML,
    SCRIPT_REMOTE_CACHE,
    SCRIPT_TRY_IMPORT,
    SCRIPT_UNMET,
    SCRIPT_UNPACK_WHEEL,
    SCRIPT_WATCH_IMPORT
} Script;

// The command that runs a script in any interpreter, with or without cuweld. Arguments may be added.
Strs python_script_command(Arena *arena, const char *interpreter, Script script);

// The interpreter for `given` (a path, an environment's folder, a name or a version), else the one that
// cuweld was installed into, the active environment's or the one on PATH. NULL with an error.
const char *python_find(Arena *arena, const Machine *machine, const char *given, const char *origin,
                        Error *error);
