// Writes the kept tokens with the files, lines, columns and include chains that they had.
#pragma once

#include "source/narrow/token_list.h"

// Per token. A pragma before a dropped token goes with it, unless it holds for more than that declaration.
typedef enum {
    TOKEN_DROPPED,
    TOKEN_DROPPED_FIRST,
    TOKEN_KEPT,
    TOKEN_HOLLOWED,    // the `{` of a body that is replaced
    TOKEN_SET_ASIDE,   // the same, to be put back later
    TOKEN_DEVICE_BODY, // the same, as cudafe++ is expected to disable it
    TOKEN_DECLARED,    // the same, by a semicolon
    TOKEN_EMITTED      // kept: the name of a function that the compiler must emit
} Fate;

// `set_aside` may be NULL.
Bytes rewrite_text(Arena *arena, const TokenList *tokens, const uint8_t *fates, Buf *set_aside);
