// Follows the names from the roots, until nothing more is wanted.
#pragma once

#include "source/narrow/horizons.h"

// A flag for each declaration.
typedef struct {
    bool *roots;
    const bool *whole;    // a class that stays with all its members; or NULL
    bool *hollow;         // a function that stays, if at all, without its statements
    const bool *excluded; // goes even if it is wanted; or NULL
} Selection;

Reach reach_from(const Outline *outline, Selection selection, bool cuda);
