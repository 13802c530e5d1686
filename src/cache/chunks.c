#include "cache/chunks.h"

enum { LEAST_SIZE = 16 << 10, MOST_SIZE = 128 << 10, WINDOW = 64, CUT_BITS = 14 };

// A gear hash: each byte has left it WINDOW bytes later, so a cut depends on those alone.
size_t chunk_size(Bytes content) {
    size_t end = content.size < MOST_SIZE ? content.size : MOST_SIZE;
    uint64_t hash = 0;
    for (size_t at = LEAST_SIZE - WINDOW; at < end; at++) {
        uint64_t mixed = ((unsigned char)content.data[at] + 1U) * 0x9e3779b97f4a7c15U;
        hash = (hash << 1) + (mixed ^ (mixed >> 29)) * 0xbf58476d1ce4e5b9U;
        if (at >= LEAST_SIZE && !(hash >> (64 - CUT_BITS))) return at + 1;
    }
    return end;
}
