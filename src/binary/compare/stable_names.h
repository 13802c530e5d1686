// Symbols and strings, without what varies between two builds of one program.
#pragma once

#include "base/text.h"

// Without nvcc's module ids and temporary names, and the numbers that gcc gives to clones and constants.
const char *stable_symbol(Arena *arena, const char *symbol);
const char *without_module_ids(Arena *arena, const char *text);
// A __PRETTY_FUNCTION__ without template arguments: compilers spell them as their first user in the file did.
const char *stable_signature(Arena *arena, const char *signature);
