// The compilers by their content, which unlike their times is the same on every machine that has them.
#pragma once

#include "cache/store.h"

// One for each program, all zero if it cannot be read. Hashed side by side, and only once for each stamp.
const Digest *tool_digests(Arena *arena, const Cache *cache, Strs programs);
