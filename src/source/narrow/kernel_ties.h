// What a unit's kernels have in common, and would lose if each were a module of its own.
#pragma once

#include "source/narrow/outline.h"

#define SHARED_VARIABLE_WORDS "its kernels may share the device variable"

typedef struct {
    const char *reason;       // for people; NULL if nothing ties them
    bool has_static_variable; // in a device function, and not a constant
    Strs harmless;            // the names of the device variables that are constants, or that no code names
} KernelTies;

KernelTies find_kernel_ties(Arena *arena, const Outline *outline);

// Of the statement that the token stands in. A doubtful one is not constant.
bool declares_constant(const TokenList *tokens, TokenIndex at);
bool declares_extern(const TokenList *tokens, TokenIndex at);
bool is_attribute(const TokenList *tokens, TokenIndex at, const char *name);
