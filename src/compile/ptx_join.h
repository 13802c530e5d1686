// Joins the PTX of runs of cicc that each compiled some of a unit's kernels (source/narrow/kernel_bodies.h).
#pragma once

#include "base/text.h"

// Each kernel comes from the first part that has more than a stand-in for it. False unless the result is sure
// to be a whole compile's: the parts must list the same kernels, call no function, and agree on the
// variables.
bool ptx_join(Arena *arena, const Bytes *parts, size_t count, Bytes *joined);
size_t ptx_count_kernels(Bytes ptx);
