// The names that a source offers to Python. Only names and spellings are found here: what a type is, and
// whether a declaration under a guard exists, is left to the compiler.
#pragma once

#include "source/words.h"

// A handler is a function that XLA calls through its FFI.
typedef enum { OFFERS_KERNEL, OFFERS_FUNCTION, OFFERS_VARIABLE, OFFERS_HANDLER } OfferKind;

typedef struct {
    const char *name; // or NULL
    const char *text; // as written, without a default value
} ParameterText;

typedef struct {
    OfferKind kind;
    Strs namespaces; // without unnamed and inline ones
    Strs scopes;     // all of them, as they are opened: "inline namespace v1", "namespace"
    const char *name;
    const char *file, *guard;
    const char *type_text; // what stands before the name
    VEC(ParameterText) parameters;

    const char *template_head; // between the angle brackets; NULL unless it is a template
    Strs template_parameters;  // as written, without default values
    size_t required_arguments; // of the template

    bool constant_memory, managed, read_only; // of a variable
} Offer;

typedef VEC(Offer) Offers;

// A class or an alias: its names, all names in it, and those that may be of data members.
typedef struct {
    Strs names, mentions, members;
} TypeText;

typedef struct {
    Offers offers;
    VEC(TypeText) types;
    const char *assembly_user; // a device function or class that holds inline PTX, or NULL
} Declarations;

// Host functions count only in .cu, .cpp and like files: those of headers are someone's helpers.
Declarations declarations_read(Arena *arena, Words words);
// The names that the data members of the types in `spellings`, and of their members' types, may have.
Strs declarations_members(Arena *arena, const Declarations *declarations, Strs spellings);

const char *offer_full_name(Arena *arena, const Offer *offer); // "a::b::name"
