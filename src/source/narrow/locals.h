// Recognises the parameters and local variables of a function as its tokens go by. They hide everything
// else of their name, and are often called `index`, `size` or `type`. A missed one costs only speed.
#pragma once

#include "source/narrow/outline.h"

typedef struct {
    const TokenList *tokens;
    Range *scopes;        // by symbol: where its latest local declaration holds
    VEC(TokenIndex) open; // the brackets around the current token
} Locals;

Locals locals_new(const TokenList *tokens);
// Call it for each token of a function from its parameters on, in order. Whether the token is a local's name.
bool locals_visit(Locals *locals, const Decl *function, TokenIndex at);
