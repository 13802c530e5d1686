// Parts the tokens into namespaces, declarations and members, and lists the names that each declares.
#pragma once

#include "source/narrow/outline.h"

// False if the nesting is too deep.
bool outline_parse(Arena *arena, const TokenList *tokens, Outline *outline);
