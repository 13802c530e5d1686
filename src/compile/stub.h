// The stub: the host code that cicc writes to launch and register a unit's kernels.
#pragma once

#include "base/text.h"

#define STUB_NAME "unit.stub.c"

// cicc numbers its local variables after the temporaries of all device code. This numbers them from 0.
Bytes stub_renumber(Arena *arena, Bytes written);
// For comparing: its whole lines, without what follows the source's layout or the order of instantiation.
Bytes stub_essence(Arena *arena, Bytes stub);
size_t stub_count_kernels(Bytes stub);
// The device variables that it registers, each without its namespace.
Strs stub_variables(Arena *arena, Bytes stub);
