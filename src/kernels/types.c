#include "kernels/types.h"

#include "binary/bytes.h"

#include <stdlib.h>

enum { NODE_SIZE = 32, DEEPEST = 200 };

typedef struct {
    Arena *arena;
    Bytes rest;
    Strs member_names;
    bool failed;
} Reader;

typedef struct {
    uint64_t kind, size, alignment, more;
} Node;

static Node read_node(Reader *self) {
    Bytes node = bytes_part(self->rest, 0, NODE_SIZE);
    self->failed |= !node.size;
    self->rest = bytes_from(self->rest, NODE_SIZE);
    return (Node){bytes_number(node, 0, 8), bytes_number(node, 8, 8), bytes_number(node, 16, 8),
                  bytes_number(node, 24, 8)};
}

static const Type *read_type(Reader *self, int depth);

static int by_offset(const void *a, const void *b) {
    size_t first = ((const Member *)a)->offset, second = ((const Member *)b)->offset;
    return (first > second) - (first < second);
}

static bool same_number(const Type *a, const Type *b) {
    return a && b && a->kind == b->kind && a->size == b->size;
}

static void read_members(Reader *self, Type *type, uint64_t count, int depth) {
    self->failed |= count > self->member_names.count;
    for (size_t i = 0; i < count && !self->failed; i++) {
        Node member = read_node(self);
        if (member.kind)
            PUSH(self->arena, &type->members,
                 (Member){self->member_names.items[i], member.size, read_type(self, depth + 1)});
    }
    if (!type->members.count) return;
    qsort(type->members.items, type->members.count, sizeof(Member), by_offset);
    size_t end = 0, filled = 0;
    type->members_are_whole = true;
    type->lane = type->members.items[0].type->lane;
    type->format = type->members.items[0].type->format;
    EACH(i, type->members) {
        Member member = type->members.items[i];
        type->members_are_whole &=
            member.type->size && member.offset >= end && member.offset - end < member.type->alignment;
        end = member.offset + member.type->size;
        filled += member.type->size;
        if (!same_number(type->lane, member.type->lane)) type->lane = NULL;
        if (member.type->format != type->format) type->format = FORMAT_NONE;
    }
    type->members_are_whole &= end <= type->size && type->size - end < type->alignment;
    if (type->members_are_whole && filled == type->size) return;
    type->lane = NULL;
    type->format = FORMAT_NONE;
}

static void read_parameters(Reader *self, Type *type, uint64_t count, int depth) {
    for (size_t i = 0; i < count && !self->failed; i++) {
        const Type *parameter = read_type(self, depth + 1);
        size_t offset = round_up(type->size, parameter->alignment);
        PUSH(self->arena, &type->members, (Member){NULL, offset, parameter});
        type->size = offset + parameter->size;
        if (parameter->alignment > type->alignment) type->alignment = parameter->alignment;
    }
}

static const Type *read_type(Reader *self, int depth) {
    Node node = read_node(self);
    self->failed |= node.kind > TYPE_SMALL_FLOAT || !node.alignment || depth > DEEPEST;
    Type *type = NEW(self->arena, Type);
    type->alignment = 1;
    if (self->failed) return type;
    if (node.kind == TYPE_REFERENCE) {
        *type = *read_type(self, depth + 1);
        type->is_reference = true;
        return type;
    }
    *type = (Type){.kind = (TypeKind)node.kind, .size = node.size, .alignment = node.alignment};
    if (kind_is_number(type->kind)) type->lane = type;
    if (type->kind == TYPE_POINTER || type->kind == TYPE_ARRAY || type->kind == TYPE_FUNCTION)
        type->target = read_type(self, depth + 1);
    if (type->kind == TYPE_POINTER) type->target_is_const = node.more;
    if (type->kind == TYPE_ARRAY) {
        type->length = node.more;
        type->lane = type->target->lane;
        type->format = type->target->format;
    }
    if (type->kind == TYPE_STRUCT) read_members(self, type, node.more, depth);
    if (type->kind == TYPE_FUNCTION) read_parameters(self, type, node.more, depth);
    if (type->kind == TYPE_SMALL_FLOAT) {
        self->failed |= node.more < FORMAT_FIRST || node.more >= FORMAT_UNKNOWN;
        type->kind = TYPE_STRUCT;
        type->format = (int)node.more;
    }
    return type;
}

const Type *type_read(Arena *arena, Bytes description, Strs member_names) {
    Reader self = {.arena = arena, .rest = description, .member_names = member_names};
    const Type *type = read_type(&self, 0);
    return self.failed || self.rest.size ? NULL : type;
}

const char *number_name(Arena *arena, TypeKind kind, size_t size) {
    static const char *const stems[] = {
        [TYPE_CHAR] = "int",    [TYPE_INT] = "int",       [TYPE_UINT] = "uint",
        [TYPE_FLOAT] = "float", [TYPE_BFLOAT] = "bfloat", [TYPE_COMPLEX] = "complex"};
    if (!kind_is_number(kind)) return NULL;
    return kind == TYPE_BOOL ? "bool" : str_format(arena, "%s%zu", stems[kind], size * 8);
}

const char *format_name(int format) {
    static const char *const names[] = {"float8_e3m4",
                                        "float8_e4m3",
                                        "float8_e4m3b11fnuz",
                                        "float8_e4m3fn",
                                        "float8_e4m3fnuz",
                                        "float8_e5m2",
                                        "float8_e5m2fnuz",
                                        "float8_e8m0fnu",
                                        "float6_e2m3fn",
                                        "float6_e3m2fn",
                                        "float4_e2m1fn",
                                        "float4_e2m1fn_x2",
                                        "a type that CUDA does not have"};
    return names[format - FORMAT_FIRST];
}

int format_named(const char *name) {
    int format = FORMAT_FIRST;
    while (format < FORMAT_UNKNOWN && !str_equal(format_name(format), name)) format++;
    return format;
}
