// Python objects as C++ values, and back.
#pragma once

#include "python/array_views.h"
#include "runtime/call.h"

enum { USUAL_OPERANDS = 16 };

// A placeholder among the values of a rehearsal.
typedef struct {
    PyObject *object; // borrowed
    Operand operand;
    const Type *number; // that it stands for, or NULL for a pointer
} Placeholder;

// Collects the arrays among the values. A usual call allocates nothing. It must stay where it was begun.
typedef struct {
    Arena *arena;
    size_t parameter;
    int cost; // of the conversions so far; the cheapest overload wins
    KnownStream current;
    bool rehearses;   // placeholders may stand for numbers too
    bool suits_as_is; // cuweld.pointer would mend the problem
    bool has_stream;
    VEC(Placeholder) placeholders;
    void *stream; // the last that a cudaStream_t was given
    VEC(Operand) operands;
    VEC(PyObject *) owners;
    VEC(PyObject *) written_tensors; // borrowed
    Operand first_operands[USUAL_OPERANDS];
    PyObject *first_owners[USUAL_OPERANDS], *first_written[USUAL_OPERANDS];
} Packer;

void packer_begin(Packer *packer, Arena *arena);
// Lets go of the arrays.
void packer_end(Packer *packer);

// NULL, or why the type cannot take the object, as the end of a sentence about the parameter. Only an
// exception such as KeyboardInterrupt is left set.
const char *pack_value(Packer *packer, const Type *type, PyObject *object, char *place);
PyObject *unpack_value(const Type *type, const char *place);

// False if the object is no stream.
bool stream_of(PyObject *object, void **stream);
// "float", "numpy.ndarray"
const char *python_type_name(Arena *arena, PyObject *object);
// The text of the exception that is set, which it clears unless that is no Exception.
const char *take_exception(Arena *arena);
