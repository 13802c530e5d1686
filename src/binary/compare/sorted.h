// Sorts and searches a VEC, which may be empty. To be searched, its items start with their uint64_t address.
#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline int order_addresses(const void *first, const void *second) {
    const uint64_t *a = first, *b = second;
    return (*a > *b) - (*a < *b);
}

static inline size_t count_below(const void *items, size_t count, size_t item_size, uint64_t address) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (order_addresses((const char *)items + middle * item_size, &address) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define SORT(vec, order) ((vec).count ? qsort((vec).items, (vec).count, sizeof *(vec).items, order) : (void)0)
#define COUNT_BELOW(vec, address) count_below((vec).items, (vec).count, sizeof *(vec).items, (address))
#define ITEM_AT(vec, address)                                                                                \
    ((vec).count ? bsearch(&(address), (vec).items, (vec).count, sizeof *(vec).items, order_addresses) : NULL)
