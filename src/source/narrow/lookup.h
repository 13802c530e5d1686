// Which namespaces a name may be looked up in. Always generous: a qualifier stands for every namespace
// of that name, and a using-directive counts everywhere in its scope.
#pragma once

#include "source/narrow/outline.h"

// One bit for each scope.
typedef uint64_t *ScopeSet;

typedef struct {
    const Outline *outline;
    size_t words;
    ScopeSet *members;        // by scope: it, and what its inline namespaces and using-directives bring in
    ScopeSet *visible;        // by scope: the same for it and all scopes around it
    ScopeSet *by_qualifier;   // by symbol: `members` of all namespaces and aliases of that name; or NULL
    ScopeSet anywhere, users; // `visible` of all scopes, and of those in which the user declares something
} Lookup;

// Leaves out the using-directives from `limit` on.
Lookup lookup_new(const Outline *outline, TokenIndex limit);

// Where a declaration's unqualified names are looked up.
const uint64_t *visible_in(const Lookup *lookup, const Decl *decl);

ScopeSet scope_set_new(const Lookup *lookup);
// Whether that added any.
bool scope_set_add(const Lookup *lookup, ScopeSet set, const uint64_t *more);
static inline bool scope_set_has(const uint64_t *set, ScopeIndex scope) {
    return set[scope / 64] >> scope % 64 & 1;
}

// The namespaces that the using-directive whose `namespace` is at `at` brings in, or NULL.
const uint64_t *directive_scopes(const Lookup *lookup, TokenIndex at);

typedef struct {
    const uint64_t *scopes; // or NULL
    bool qualified;
    bool member; // it may be a class's member, by what stands before it
} NameContext;

bool may_name_type(const Lookup *lookup, TokenIndex at, const uint64_t *visible);
// Where the name at `at` is looked up, if unqualified names are looked up in `visible`.
NameContext name_context(const Lookup *lookup, TokenIndex at, const uint64_t *visible);
