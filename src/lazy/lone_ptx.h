// The PTX of a run of cicc that had stand-ins for most kernels (source/narrow/kernel_bodies.h).
#pragma once

#include "binary/recipe.h"

// Those that are no stand-ins have NO_SELECTOR.
RecipeKernels ptx_kernels(Arena *arena, Bytes ptx);
// Whether it takes a function's address or calls through one. Such an address is good in one module only.
bool ptx_has_function_pointers(Arena *arena, Bytes ptx);
Bytes ptx_without_stand_ins(Arena *arena, Bytes ptx);
// The line that starts the next kernel, or NULL. `at` lies past the first line.
const char *ptx_next_kernel(const char *at);
