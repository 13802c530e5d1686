// What cuweld takes, far above what real projects bring. docs/reference/cache.md states them.
#pragma once

enum {
    LARGEST_SOURCE_MIB = 256,
    DEEPEST_INCLUDE_CHAIN = 1000, // compilers stop at 200 unless they are told otherwise
    MOST_SOURCES = 5000           // beyond that, the link's command would be too long for the system
};
