// Library code that has an effect although nothing names it: it is emitted, or runs when the program starts.
#pragma once

#include "source/narrow/outline.h"

bool has_effect(const Outline *outline, const Decl *decl);

// A template's static variable is initialised once any code uses it, even code that is never called. Marks,
// by declaration, all that may lead to such a use.
const bool *find_registrations(const Outline *outline);
