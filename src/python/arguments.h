// The arguments of one call, packed for the overload that suits them.
#pragma once

#include "python/values.h"

#include <stdalign.h>

enum { USUAL_PARAMETERS = 32, USUAL_BYTES = 512, USUAL_ALIGNMENT = 64 };

typedef VEC(LoadedSymbol *) Overloads;

typedef struct {
    alignas(USUAL_ALIGNMENT) char usual_values[USUAL_BYTES];
    void *usual_addresses[USUAL_PARAMETERS];
    PyObject *given, *named; // the second may be NULL
    bool rehearses;          // as in Packer
    char *values;
    void **addresses;
    Packer packer;
} Arguments;

// Set `given`, `named` and `rehearses` first, and leave the rest as it is. Gives the overload, or NULL. Call
// packer_end afterwards in either case.
LoadedSymbol *arguments_pack(Arguments *arguments, Overloads overloads, Error *error);
