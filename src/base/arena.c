#include "base/arena.h"

#include "os/pages.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_SIZE = 64 * 1024, LARGE_BLOCK = 16 * 1024, HUGE_BLOCK = 256 * 1024 };

// MSVC's C has no max_align_t.
typedef struct {
    alignas(16) char bytes[16];
} Aligned;

// Small blocks share a chunk. A large block has its own, so that growing it leaves no copy behind.
typedef struct Chunk {
    struct Chunk *next, **link;
    size_t size;
    Aligned data[];
} Chunk;

static void *checked(void *memory) {
    if (!memory) abort();
    return memory;
}

static void free_chunk(Chunk *chunk) {
    if (chunk->size >= HUGE_BLOCK)
        os_pages_free(chunk, chunk->size);
    else
        free(chunk);
}

static void *add_chunk(Arena *arena, size_t size) {
    size += sizeof(Chunk);
    Chunk *chunk = checked(size >= HUGE_BLOCK ? os_pages_new(size) : calloc(1, size));
    chunk->size = size;
    chunk->next = arena->chunks;
    chunk->link = &arena->chunks;
    if (chunk->next) chunk->next->link = &chunk->next;
    arena->chunks = chunk;
    return chunk->data;
}

Arena *arena_new(void) { return checked(calloc(1, sizeof(Arena))); }

void arena_clear(Arena *arena) {
    for (Chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free_chunk(chunk);
    }
    *arena = (Arena){0};
}

void arena_free(Arena *arena) {
    if (arena) arena_clear(arena);
    free(arena);
}

void *arena_alloc(Arena *arena, size_t size) {
    if (size >= LARGE_BLOCK) return add_chunk(arena, size);
    size = (size / alignof(Aligned) + 1) * alignof(Aligned);
    if (size > arena->free_size) {
        arena->free_space = add_chunk(arena, CHUNK_SIZE);
        arena->free_size = CHUNK_SIZE;
    }
    void *block = arena->free_space;
    arena->free_space += size;
    arena->free_size -= size;
    return block;
}

void *arena_grow(Arena *arena, void *block, size_t old_size, size_t new_size) {
    void *grown = arena_alloc(arena, new_size);
    if (old_size) memcpy(grown, block, old_size);
    if (old_size >= LARGE_BLOCK) {
        Chunk *chunk = (Chunk *)(void *)((char *)block - offsetof(Chunk, data));
        *chunk->link = chunk->next;
        if (chunk->next) chunk->next->link = chunk->link;
        free_chunk(chunk);
    }
    return grown;
}

void *vec_make_room(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size) {
    *capacity = count ? count * 2 : 8;
    return arena_grow(arena, items, count * item_size, *capacity * item_size);
}
