// Reads one declaration, up to a class's members.
#pragma once

#include "source/narrow/outline.h"

// `decl` comes with its start, scope, parent and inherited flags. `names` gets every name that it declares.
// Returns false if it is not understood.
bool read_declaration(Outline *outline, Decl *decl, Symbols *names);
