// Keeps an old torch project building where only its flags have aged.
#pragma once

#include "plan/inputs.h"

// Raises a -std that is below torch's, and drops architectures that the toolkit has dropped if others
// remain. Each change adds a warning.
void adjust_aged_flags(Arena *arena, const Toolchain *toolchain, RequestFlags *flags, Strs *warnings);
