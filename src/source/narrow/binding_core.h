// pybind11's large functions are most of what a small module's compile generates, and are the same in every
// module. They are inline, so any unit's copy serves: they move to a unit of their own, which is compiled
// beside the user's and then comes from the cache.
#pragma once

#include "source/narrow/reach.h"

typedef struct {
    Reach rest, core;
    bool *moved; // by declaration
} Parting;

// `whole` is what `selection` reaches. False if nothing can move.
bool part_binding_core(const Reach *whole, Selection selection, bool cuda, Parting *parting);
// In the rest, the moved functions are only declared. In the core, they are emitted though nothing calls
// them.
void mark_moved_functions(const Parting *parting, uint8_t *rest_fates, uint8_t *core_fates);
void unwrap_nested_attributes(const TokenList *tokens, uint8_t *core_fates);
