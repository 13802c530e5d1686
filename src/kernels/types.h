// C++ types, as the compiler described them through headers/describe.cuh.
#pragma once

#include "base/text.h"

typedef enum {
    TYPE_UNUSABLE, // Python has nothing to give for it: std::vector, a reference that is written to
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_CHAR,
    TYPE_INT,
    TYPE_UINT,
    TYPE_FLOAT,
    TYPE_BFLOAT,
    TYPE_COMPLEX,
    TYPE_POINTER,
    TYPE_ARRAY,
    TYPE_STRUCT,
    TYPE_STREAM,
    TYPE_INCOMPLETE,
    TYPE_FUNCTION,
    TYPE_REFERENCE,  // to const; it is read as its target, with `is_reference`
    TYPE_SMALL_FLOAT // it is read as a struct, with `format`
} TypeKind;

// The floats of at most 8 bits, which CUDA has as structs, by their DLPack codes.
enum { FORMAT_NONE, FORMAT_FIRST = 7, FORMAT_FLOAT4 = 17, FORMAT_FLOAT4_PAIR, FORMAT_UNKNOWN };

typedef struct Type Type;

typedef struct {
    const char *name; // NULL for a function's parameter
    size_t offset;
    const Type *type;
} Member;

struct Type {
    TypeKind kind;
    size_t size, alignment;
    const Type *target; // what is pointed to, an array's element, or a function's result
    bool target_is_const, is_reference;
    int format;    // of the small floats that a struct holds
    size_t length; // of an array
    // A struct's members by rising offset, or a function's parameters with their places in one block of
    // `size` bytes.
    VEC(Member) members;
    bool members_are_whole; // they overlap nowhere, and leave no gap but padding
    const Type *lane;       // the one number type that all of it is made of, as float is for float4; or NULL
};

// `member_names` are those that the description was generated for. NULL if it is damaged.
const Type *type_read(Arena *arena, Bytes description, Strs member_names);

// As NumPy names a number type, such as "float32". NULL for other kinds.
const char *number_name(Arena *arena, TypeKind kind, size_t size);
// As torch and ml_dtypes name a format, such as "float8_e4m3fn", and the reverse.
const char *format_name(int format);
int format_named(const char *name);

static inline bool kind_is_number(TypeKind kind) { return kind >= TYPE_BOOL && kind <= TYPE_COMPLEX; }
static inline size_t round_up(size_t size, size_t step) { return (size + step - 1) / step * step; }

// Zeroed room for a value of the type.
static inline char *aligned_block(Arena *arena, const Type *type) {
    char *block = arena_alloc(arena, type->size + type->alignment);
    return block + (-(uintptr_t)block & (type->alignment - 1));
}
