// The grid, the block and the shared memory of a launch.
#pragma once

#include "base/text.h"

typedef struct {
    unsigned grid[3], block[3];
    size_t shared_bytes;
} Shape;

// Why CUDA would refuse that shape on any GPU, or NULL.
const char *shape_objection(Arena *arena, const Shape *shape);
