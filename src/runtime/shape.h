// The grid, the block, the shared memory and the cluster of a launch.
#pragma once

#include "base/text.h"

typedef struct {
    unsigned grid[3], block[3];
    size_t shared_bytes;
    unsigned cluster[3]; // in blocks; all zero for none
} Shape;

static inline bool shape_is_empty(const Shape *shape) {
    return !shape->grid[0] || !shape->grid[1] || !shape->grid[2];
}
// Why CUDA would refuse that shape on any GPU, or NULL.
const char *shape_objection(Arena *arena, const Shape *shape);
