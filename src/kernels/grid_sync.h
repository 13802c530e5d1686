// Finds the kernels that call grid_group::sync, and so need a cooperative launch. A cubin does not say which
// they are, so their PTX is read: it shows what each kernel reaches, after inlining and template expansion.
#pragma once

#include "base/error.h"

// Adds their mangled names. Lines may end in NULs, as they do in a cubin's debugging sections.
void grid_sync_in_ptx(Arena *arena, Bytes ptx, Strs *kernels);
// The same for a shared library, whose cubins hold their PTX if they were built with line information.
bool grid_sync_in_library(Arena *arena, Bytes library, const char *what, Strs *kernels, Error *error);
