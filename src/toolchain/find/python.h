// Facts about one Python interpreter.
#pragma once

#include "host/probe.h"
#include "toolchain/toolchain.h"

Probe python_probe(Arena *arena, const Machine *machine, const char *interpreter);
// `search_path` replaces the interpreter's own unless it is empty. NULL with an error.
const Python *python_from_facts(Arena *arena, Facts facts, Strs search_path, Error *error);
// What to do about an interpreter without headers.
const char *python_headers_remedy(Arena *arena, const Machine *machine, const Python *python);
