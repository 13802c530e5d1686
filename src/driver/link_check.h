// A linker lets a module or library keep undefined symbols, and the import then fails. This finds them first.
#pragma once

#include "driver/built.h"

// Fails with the symbol and its likely cause. Where the builder allows them it only warns, or does not
// look. A binary is checked once.
bool link_check(Arena *arena, const Machine *machine, const Built *built, Error *error);
