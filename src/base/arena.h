// Memory that is freed all at once. An arena belongs to one thread at a time.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// All zero is empty, so one that is seldom used can stand on the stack and cost nothing.
typedef struct Arena {
    struct Chunk *chunks;
    char *free_space;
    size_t free_size;
} Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
// Frees its blocks, and leaves it empty.
void arena_clear(Arena *arena);
// Zeroed and aligned for any type. Never NULL: running out of address space aborts.
void *arena_alloc(Arena *arena, size_t size);
// Enlarges a block from this arena; the added part is zeroed and the old pointer is dead.
void *arena_grow(Arena *arena, void *block, size_t old_size, size_t new_size);

#define NEW(arena, Type) ((Type *)arena_alloc((arena), sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc((arena), sizeof(Type) * (count)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// A growable array; all zero is empty. A push may move the items.
#define VEC(Type)                                                                                            \
    struct {                                                                                                 \
        Type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

void *vec_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size);

#define PUSH(arena, vec, ...)                                                                                \
    do {                                                                                                     \
        if ((vec)->count == (vec)->capacity)                                                                 \
            (vec)->items = vec_make_room((arena), (void *)(vec)->items, (vec)->count, &(vec)->capacity,      \
                                         sizeof *(vec)->items); /* NOLINT(bugprone-sizeof-expression) */     \
        (vec)->items[(vec)->count] = (__VA_ARGS__);                                                          \
        (vec)->count++;                                                                                      \
    } while (0)

#define LAST(vec) ((vec).items[(vec).count - 1])
#define EACH(index, vec) for (size_t index = 0; (index) < (vec).count; (index)++)
