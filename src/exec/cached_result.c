#include "exec/cached_result.h"

#include "base/pack.h"

enum { RESULTS_PER_KEY = 4 };

static Strs unpack_names(Arena *arena, Unpacker *in) {
    Strs names = unpack_strs(arena, in);
    EACH(i, names) in->failed |= !names.items[i];
    return names;
}

CachedResults results_read(Arena *arena, Bytes record) {
    CachedResults results = {0};
    for (Unpacker in = {.rest = record}; in.rest.size;) {
        CachedResult result = {.manifest = unpack_bytes(&in)};
        result.status = (int)unpack_number(&in);
        result.output = unpack_str(&in);
        result.notes.narrowed = unpack_number(&in);
        result.notes.lost_names = unpack_names(arena, &in);
        result.notes.fallback = unpack_str(&in);
        result.notes.files_read = unpack_names(arena, &in);
        for (uint64_t left = unpack_number(&in); left && !in.failed; left--) {
            Digest digest = unpack_digest(&in);
            PUSH(arena, &result.files, (StoredFile){digest, unpack_number(&in)});
        }
        if (in.failed || !result.output) break;
        PUSH(arena, &results, result);
    }
    return results;
}

static void pack_result(Buf *record, CachedResult result) {
    pack_bytes(record, result.manifest);
    pack_number(record, (uint64_t)result.status);
    pack_str(record, result.output);
    pack_number(record, result.notes.narrowed);
    pack_strs(record, result.notes.lost_names);
    pack_str(record, result.notes.fallback);
    pack_strs(record, result.notes.files_read);
    pack_number(record, result.files.count);
    EACH(i, result.files) {
        pack_digest(record, result.files.items[i].digest);
        pack_number(record, result.files.items[i].size);
    }
}

Bytes results_record(Arena *arena, CachedResult newest, CachedResults earlier) {
    Buf record = {.arena = arena};
    pack_result(&record, newest);
    for (size_t i = 0, kept = 1; i < earlier.count && kept < RESULTS_PER_KEY; i++) {
        Bytes manifest = earlier.items[i].manifest;
        if (manifest.size == newest.manifest.size &&
            (!manifest.size || !memcmp(manifest.data, newest.manifest.data, manifest.size)))
            continue;
        pack_result(&record, earlier.items[i]);
        kept++;
    }
    return buf_bytes(&record);
}

uint64_t result_store(Arena *arena, const Cache *cache, Digest key, CachedResult result) {
    Bytes before = {0};
    cache_get_record(arena, cache, key, &before);
    Bytes after = results_record(arena, result, results_read(arena, before));
    return cache_put_record(arena, cache, key, after) && after.size > before.size ? after.size - before.size
                                                                                  : 0;
}
