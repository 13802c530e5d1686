#include "runtime/arrays.h"

static bool is_byte(TypeKind kind, size_t size) {
    return size == 1 && (kind == TYPE_CHAR || kind == TYPE_INT || kind == TYPE_UINT);
}

static bool holds_number(const Array *array, const Type *number) {
    if (array->kind == TYPE_CHAR || number->kind == TYPE_CHAR)
        return is_byte(array->kind, array->item_size) && is_byte(number->kind, number->size);
    return array->kind == number->kind && array->item_size == number->size;
}

bool array_holds(const Array *array, const Type *type) {
    if (type->lane && holds_number(array, type->lane)) return true;
    if (type->format && array->format) return type->format == array->format;
    switch (type->kind) {
    case TYPE_VOID:
    case TYPE_INCOMPLETE: return array->kind != TYPE_UNUSABLE;
    case TYPE_POINTER:
        return (array->kind == TYPE_INT || array->kind == TYPE_UINT) && array->item_size == type->size;
    case TYPE_ARRAY: return array_holds(array, type->target);
    case TYPE_STRUCT:
        if (array->kind == TYPE_COMPLEX)
            return type->lane && type->lane->kind == TYPE_FLOAT && array->item_size == 2 * type->lane->size;
        if (array->format && type->lane) return false;
        // Only NumPy has records, so the other libraries hold structs as bytes.
        return array->kind == TYPE_STRUCT ? array->item_size == type->size
                                          : !type->lane && is_byte(array->kind, array->item_size);
    default: return false;
    }
}

static const char *array_type_name(Arena *arena, const Array *array) {
    if (array->format) return format_name(array->format);
    if (array->kind == TYPE_STRUCT) return str_format(arena, "records of %zu bytes", array->item_size);
    if (array->kind == TYPE_CHAR) return "bytes";
    const char *name = number_name(arena, array->kind, array->item_size);
    return name ? name : "a type that CUDA does not have, or another byte order";
}

const char *wanted_type_name(Arena *arena, const Type *type) {
    if (type->lane) return number_name(arena, type->lane->kind, type->lane->size);
    if (type->format) return format_name(type->format);
    if (type->kind == TYPE_ARRAY) return wanted_type_name(arena, type->target);
    if (type->kind == TYPE_POINTER) return "addresses as int64";
    return type->kind == TYPE_STRUCT ? str_format(arena, "records of %zu bytes", type->size) : "numbers";
}

const char *array_objection(Arena *arena, const Array *array, const Type *pointer) {
    const Type *target = pointer->target;
    if (!array->as_is && !array_holds(array, target))
        return str_format(arena, "takes an array of %s, not of %s", wanted_type_name(arena, target),
                          array_type_name(arena, array));
    if (!array->as_is && !array->contiguous)
        return "takes a contiguous array, in row-major order, and this one is not";
    if (array->read_only && !pointer->target_is_const)
        return "is not const, so it may be written to, and this array is read-only";
    if (!array->on_gpu && array->count && !array->item_size)
        return "cannot take a host array of items smaller than a byte; view it as bytes";
    if (!array->as_is && target->size > array->item_size && array_bytes(array) % target->size)
        return str_format(
            arena, "points to items of %zu bytes, and this array's %zu bytes are no whole number of them",
            target->size, array_bytes(array));
    if (array->count && ((uintptr_t)array->data & (target->alignment - 1)))
        return str_format(arena, "needs an array that is aligned to %zu bytes, and this one is not",
                          target->alignment);
    return NULL;
}

bool array_suits_as_is(Arena *arena, const Array *array, const Type *pointer) {
    Array as_is = *array;
    as_is.as_is = true;
    return !array_objection(arena, &as_is, pointer);
}
