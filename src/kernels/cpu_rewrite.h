// Rewrites what a host compiler cannot read, or would read otherwise: launches, dynamic shared memory, and
// conversions to integers. Every line keeps its number.
#pragma once

#include "base/text.h"

// Only a compiler knows if `int(name)` is a conversion, so `with_conversions` may give a compile error.
Bytes cpu_rewrite(Arena *arena, const char *path, Bytes text, bool with_conversions);
