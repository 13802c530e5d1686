// Facts about one CUDA toolkit.
#pragma once

#include "host/probe.h"

Probe toolkit_probe(Arena *arena, const Machine *machine, const char *nvcc);
const Toolkit *toolkit_from_facts(Arena *arena, Facts facts);
// One that is not installed, as the table of releases describes it.
const Toolkit *toolkit_of_release(Arena *arena, Version version);

// The limits that the text of crt/host_config.h sets; 0 for one that it does not state.
void toolkit_read_limits(Arena *arena, const char *host_config, int *max_gcc, int *max_clang);
// The same for MSVC's toolsets, 39 for 14.39. They stay as they are if it states none.
void toolkit_read_msvc_range(Arena *arena, const char *host_config, int *min_msvc, int *max_msvc);
// The release whose runtime headers are in that folder; all zero if it has none.
Version runtime_headers_version(Arena *arena, const char *folder);
