// Facts about one CUDA toolkit.
#pragma once

#include "host/probe.h"
#include "toolchain/toolchain.h"

Probe toolkit_probe(Arena *arena, const Machine *machine, const char *nvcc);
const Toolkit *toolkit_from_facts(Arena *arena, Facts facts);
const Toolkit *toolkit_facts(Arena *arena, const Machine *machine, const char *nvcc); // both in one
// For a command that names its own, by name or path. NULL with an error if it is no working nvcc.
const Toolkit *toolkit_of_nvcc(Arena *arena, const Machine *machine, const char *nvcc, Error *error);
// One that is not installed, as the table of releases describes it.
const Toolkit *toolkit_of_release(Arena *arena, Version version);

// Adds the limits that the text of crt/host_config.h states: max_gcc, max_clang, min_msvc and max_msvc.
void toolkit_read_limits(Arena *arena, const char *host_config, Facts *facts);
// The release whose runtime headers are in that folder; all zero if it has none.
Version runtime_headers_version(Arena *arena, const char *folder);
