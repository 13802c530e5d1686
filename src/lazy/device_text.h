// Finds the kernels in a recipe's text, the same way when the unit is built and when a kernel is compiled.
#pragma once

#include "binary/recipe.h"
#include "source/narrow/kernel_bodies.h"

Strs recipe_library_dirs(Arena *arena, LibraryDirs dirs);
// `whole` is followed by a NUL. False if it is not understood.
bool device_text_read(Arena *arena, const Recipe *recipe, Bytes whole, bool narrows, KernelBodies *kernels);
