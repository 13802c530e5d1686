// An array of any library, and whether a pointer may be given it.
#pragma once

#include "kernels/types.h"
#include "runtime/gpu.h"

typedef enum {
    ORDER_NONE,   // its data is ready, and stays
    ORDER_STREAM, // its library works on it in `stream`, and knows of work that is put there
    ORDER_FOREIGN // it is ready in the default stream, and its library may free it without asking any stream
} Ordering;

// Each launch fills several, so the members are in the order that leaves no padding.
typedef struct {
    char *data;
    size_t item_size, count;
    size_t bytes_before, bytes_after; // from the first item to the lowest and the highest, if it is strided
    void *stream;
    TypeKind kind; // a number's; TYPE_STRUCT for records, TYPE_CHAR for bytes, TYPE_UNUSABLE for the rest
    int format;    // of small floats, whose kind is TYPE_STRUCT
    int gpu;       // NO_GPU for an empty array that does not say
    Ordering ordering;
    bool contiguous, read_only, on_gpu;
    bool as_is; // its type and its strides are the caller's business
} Array;

// An array among the arguments. Its own address stands in `slot`, where that of a copy may replace it.
typedef struct {
    Array array;
    void *slot;
    bool written;
    size_t parameter;
} Operand;

static inline size_t array_bytes(const Array *array) { return array->item_size * array->count; }

// Records one dimension of an array that may be strided. The stride is in bytes.
static inline void array_add_reach(Array *array, int64_t length, int64_t stride) {
    int64_t reach = length > 1 ? (length - 1) * stride : 0;
    *(reach < 0 ? &array->bytes_before : &array->bytes_after) += (size_t)(reach < 0 ? -reach : reach);
}

// Whether only its type or its strides keep the pointer from taking it.
bool array_suits_as_is(Arena *arena, const Array *array, const Type *pointer);
// Whether its items are of that type, or are the numbers that the type is made of.
bool array_holds(const Array *array, const Type *type);
// Why a pointer cannot take it, as the end of a sentence about the parameter; or NULL.
const char *array_objection(Arena *arena, const Array *array, const Type *pointer);
// What array_holds accepts, in words.
const char *wanted_type_name(Arena *arena, const Type *type);
