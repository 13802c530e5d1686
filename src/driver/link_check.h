// A linker lets a module or library keep undefined symbols, and the import then fails. This finds them first.
#pragma once

#include "driver/build.h"

// Fails with the symbol and its likely cause. Under torch's setup.py it only warns, as torch's builder
// allows them. A binary is checked once.
bool link_check(Arena *arena, const Machine *machine, const Built *built, Error *error);
