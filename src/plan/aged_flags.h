// Keeps an old torch project building where only its flags have aged.
#pragma once

#include "project/request.h"
#include "toolchain/toolchain.h"

// Raises a -std that is below torch's, and drops architectures that the toolkit has dropped if others
// remain. Each change adds a warning. The request gets new lists; the old ones are not touched.
void adjust_aged_flags(Arena *arena, const Toolchain *toolchain, Request *request, Strs *warnings);
