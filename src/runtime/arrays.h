// An array of any library, and whether a pointer may be given it.
#pragma once

#include "kernels/types.h"
#include "runtime/gpu.h"

typedef enum {
    ORDER_NONE,   // its data is ready, and stays
    ORDER_STREAM, // its library works on it in `stream`, and knows of work that is put there
    ORDER_FOREIGN // it is ready in the default stream, and its library may free it without asking any stream
} Ordering;

typedef struct {
    char *data;
    TypeKind kind; // a number's; TYPE_STRUCT for records, TYPE_CHAR for bytes, TYPE_UNUSABLE for the rest
    size_t item_size, count;
    bool contiguous, read_only;
    bool on_gpu;
    int gpu; // NO_GPU for an empty array that does not say
    Ordering ordering;
    void *stream;
    int format; // of small floats, whose kind is TYPE_STRUCT
} Array;

// An array among the arguments. Its own address stands in `slot`, where that of a copy may replace it.
typedef struct {
    Array array;
    void *slot;
    bool written;
    size_t parameter;
} Operand;

static inline size_t array_bytes(const Array *array) { return array->item_size * array->count; }

// Whether its items are of that type, or are the numbers that the type is made of.
bool array_holds(const Array *array, const Type *type);
// Why a pointer cannot take it, as the end of a sentence about the parameter; or NULL.
const char *array_objection(Arena *arena, const Array *array, const Type *pointer);
// What array_holds accepts, in words.
const char *wanted_type_name(Arena *arena, const Type *type);
