// What is used although no token names it.
#pragma once

#include "source/narrow/walk.h"

// By the language itself, and by the code that the compilers write.
void want_unnamed(Walk *walk, bool cuda);
void want_pragmas_names(Walk *walk);
