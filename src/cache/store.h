// The cache folder: records under a key, and files under their digest.
//
// Everything is published by rename and checked when read, so any thread or process may use it at any
// time, and a damaged entry is a miss. A failed write costs only a later miss.
#pragma once

#include "base/error.h"
#include "base/hash.h"

typedef struct {
    const char *folder;  // what the user named, or the default
    const char *entries; // the part of it that holds this version's format
    uint64_t size_limit; // bytes
    bool shared;         // others may write to it, and the user trusts them
} Cache;

// A hasher for a key of the given kind, which also covers cuweld's own code.
Hasher cache_key(const char *kind);
// Adds what changes when the file or folder at `path` is edited, replaced, created or removed.
void hash_stamp(Hasher *hasher, const char *path);

// A record as it is stored: with a checksum that ties it to its key.
Bytes record_seal(Arena *arena, Digest key, Bytes record);
bool record_unseal(Digest key, Bytes sealed, Bytes *record);
bool cache_get_record(Arena *arena, const Cache *cache, Digest key, Bytes *record);
bool cache_put_record(Arena *arena, const Cache *cache, Digest key, Bytes record);

// These link where they can, since preprocessed headers are large. So nothing may write to `path` later.
bool cache_get_file(Arena *arena, const Cache *cache, Digest digest, const char *path, uint64_t *size);
bool cache_put_file(Arena *arena, const Cache *cache, Digest digest, const char *path);
bool digest_of_file(const char *path, Digest *digest, uint64_t *size);

// Where a file that must keep its name lives: a built module, or source that came as text.
const char *cache_named_path(Arena *arena, const Cache *cache, Digest key, const char *name);
const char *cache_named_folder(Arena *arena, const Cache *cache); // above them all
bool cache_put_named(Arena *arena, const char *path, Bytes content, bool executable);
// Marks an entry as used, so that eviction takes it last.
void cache_mark_used(const char *path);

// A new private folder for scratch files, or NULL. The caller removes it; eviction takes those left behind.
const char *cache_work_folder(Arena *arena, const Cache *cache);
const char *cache_require_work_folder(Arena *arena, const Cache *cache, Error *error); // NULL with an error
// A work folder whose user holds a lock (cache/lock.h) of this name in it is taken soon after that user dies.
#define WORK_LOCK_NAME "owner"
const char *cache_lock_path(Arena *arena, const Cache *cache, Digest key);
