// What cuweld takes, far above what real projects bring. docs/reference/cache.md states them.
#pragma once

#include "os/files.h"

enum {
    LARGEST_SOURCE_MIB = 256,
    DEEPEST_INCLUDE_CHAIN = 1000, // compilers stop at 200 unless they are told otherwise
    MOST_SOURCES = 5000           // beyond that, the link's command would be too long for the system
};

static inline bool is_too_large(FileInfo source) { return source.size > (uint64_t)LARGEST_SOURCE_MIB << 20; }
