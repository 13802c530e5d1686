// Which declarations stay.
//
// A declaration's horizon is the last place in the text from which kept code can use it; 0 means that it
// is dropped. Whoever uses a declaration can use the types in its signature, so these get its horizon; a
// body that is compiled where it stands passes on only its own place. A class that is named only before
// its definition thus stays incomplete, which is what parts at::Tensor from the JIT's types.
#pragma once

#include "source/narrow/lookup.h"
#include "source/narrow/members.h"

typedef struct {
    Horizon wanted;  // by the names that find it
    Horizon horizon; // what the overload filter lets through of that
    Horizon scanned;
    bool whole;    // all its members are wanted
    bool filtered; // it is in the list of those that the filter tries again
} DeclState;

enum { FIRST_IS_SUM = 1, FIRST_IS_OTHER = 2 }; // a sum is such as `i + 1`

typedef struct {
    Horizon member[USE_COUNT]; // as a member of any class
    Horizon by_call;           // by argument-dependent lookup
    bool has_arguments;        // it is written with template arguments somewhere
    bool has_braces;           // it is called with an argument in braces
    uint8_t first_arguments;   // of its unqualified calls
    bool addressed;            // it is named without being called, by the user or with template arguments
    bool all_wanted, users_wanted, is_virtual; // each of these is followed up once
} NameState;

typedef struct {
    const Outline *outline;
    Lookup lookup;      // for library code
    Lookup user_lookup; // with the using-directives that follow all library code
    DeclState *decls;
    NameState *names;
    bool converts_to_anything; // kept code has a conversion function that is a template
} Reach;

static inline Horizon higher(Horizon a, Horizon b) { return a > b ? a : b; }
static inline Horizon lower(Horizon a, Horizon b) { return a < b ? a : b; }
