// The compilers of a recipe. They are known by their content, so a toolkit may have moved, but no other will
// do.
#pragma once

#include "binary/recipe.h"
#include "host/machine.h"

// Those of a toolkit's programs that make device code.
Strs device_compilers(Arena *arena, Strs programs);
// Gives their paths, in the recipe's order.
bool find_recipe_compilers(Arena *arena, const Machine *machine, const Recipe *recipe, Strs *paths,
                           Error *error);
// The path whose name starts so, or NULL.
const char *compiler_among(Strs paths, const char *name);
