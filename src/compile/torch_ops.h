// Whether an object file registers torch ops when it is loaded, judged by its symbols' names.
#pragma once

#include "compile/outcome.h"

// Adds to `registers_ops` and `op_namespaces`.
// False if the object cannot be read.
bool find_torch_ops(Arena *arena, const char *object, Outcome *outcome);
