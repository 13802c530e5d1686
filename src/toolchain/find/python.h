// Python interpreters, and the one seam through which the core has Python do something for it.
#pragma once

#include "host/probe.h"

// One for each file in scripts/, but serving.py, which those that serve requests start with.
typedef enum {
    SCRIPT_CLUSTER,
    SCRIPT_DESCRIBE_PYTHON,
    SCRIPT_DOWNLOAD,
    SCRIPT_READ_TOML,
    SCRIPT_REMOTE_CACHE,
    SCRIPT_UNPACK_WHEEL
} Script;

// The command that runs a script in any interpreter, with or without cuweld. Arguments may be added.
Strs python_script_command(Arena *arena, const char *interpreter, Script script);

// The interpreter for `given` (a path, an environment's folder, a name or a version), else the one that
// cuweld was installed into, the active environment's or the one on PATH. NULL with an error.
const char *python_find(Arena *arena, const Machine *machine, const char *given, const char *origin,
                        Error *error);
Probe python_probe(Arena *arena, const Machine *machine, const char *interpreter);
// `search_path` replaces the interpreter's own unless it is empty. NULL with an error.
const Python *python_from_facts(Arena *arena, Facts facts, Strs search_path, Error *error);
// What to do about an interpreter without headers.
const char *python_headers_remedy(Arena *arena, const Machine *machine, const Python *python);
