// Choosing the cache's folder, making it, and deciding whether it can be trusted.
#pragma once

#include "cache/store.h"

// Sizes as people write them: 500M, 1.5 GB, 10GiB, 1000000.
bool cache_parse_size(Arena *arena, const char *text, uint64_t *size);
// Reads CUWELD_CACHE_DIR, CUWELD_CACHE_SIZE and CUWELD_CACHE_SHARED, and creates the folder. One that is
// read-only opens too, for what it holds.
bool cache_open(Arena *arena, Strs env, const char *cwd, Cache *cache, Error *error);
// Creates the folder again if it was deleted. False if it is not there.
bool cache_make(Arena *arena, const Cache *cache);
// Replaces a cache that cannot be written by a private one among the temporary files.
bool cache_open_spare(Arena *arena, Strs env, const char *cwd, Cache *cache);
// For work that may need none: where the user's cannot be had, the spare one, or else one that stays empty.
bool cache_open_any(Arena *arena, Strs env, const char *cwd, Cache *cache, Error *error);

// Changes when entries are removed, by eviction or with the whole folder. A failure across such a change may
// be due to it.
Digest cache_epoch(Arena *arena, const Cache *cache);
void cache_start_epoch(Arena *arena, const Cache *cache);
