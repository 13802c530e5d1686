#include "runtime/shape.h"

const char *shape_objection(Arena *arena, const Shape *shape) {
    static const unsigned most_blocks[] = {INT32_MAX, 65535, 65535}, most_threads[] = {1024, 1024, 64};
    for (int i = 0; i < 3; i++) {
        if (!shape->grid[i] || shape->grid[i] > most_blocks[i])
            return str_format(arena, "the grid's %c must be from 1 to %u, not %u", "xyz"[i], most_blocks[i],
                              shape -> grid[i]);
        if (!shape->block[i] || shape->block[i] > most_threads[i])
            return str_format(arena, "the block's %c must be from 1 to %u threads, not %u", "xyz"[i],
                              most_threads[i], shape -> block[i]);
        if (shape->cluster[i] && shape->grid[i] % shape->cluster[i])
            return str_format(arena, "the grid's %c is %u, which is no multiple of the cluster's %u",
                              "xyz"[i], shape -> grid[i], shape -> cluster[i]);
    }
    unsigned threads = shape->block[0] * shape->block[1] * shape->block[2];
    return threads > most_threads[0]
               ? str_format(arena, "a block has at most %u threads, not %u", most_threads[0], threads)
               : NULL;
}
