#include "cache/evict.h"

#include "base/pack.h"
#include "base/path.h"
#include "cache/folder.h"
#include "cache/lock.h"
#include "os/system.h"

#include <stdlib.h>

static const int64_t DAY = (int64_t)24 * 3600 * NANOSECONDS_PER_SECOND;
// Where locks do not reach other machines, only the heartbeat tells; and their clocks differ.
static const int64_t SILENCE_OF_THE_DEAD = (int64_t)600 * NANOSECONDS_PER_SECOND,
                     SILENCE_WHEN_ASKED = (int64_t)5 * NANOSECONDS_PER_SECOND;

typedef struct {
    const char *path;
    uint64_t size;
    int64_t used;
} CacheEntry;

typedef VEC(CacheEntry) CacheEntries;

static Strs paths_in(Arena *arena, const char *folder) {
    Strs paths = os_list_folder(arena, folder);
    EACH(i, paths) paths.items[i] = path_join(arena, folder, paths.items[i]);
    return paths;
}

// An entry is a file, or a folder of files that go together.
static CacheEntry measure(Arena *arena, const char *path) {
    FileInfo info = os_file_info(path);
    CacheEntry entry = {path, info.kind == FILE_REGULAR ? info.size : 0, info.modified};
    Strs files = info.kind == FILE_FOLDER ? paths_in(arena, path) : (Strs){0};
    EACH(i, files) {
        info = os_file_info(files.items[i]);
        entry.size += info.size;
        if (info.modified > entry.used) entry.used = info.modified;
    }
    return entry;
}

static CacheEntries list_section(Arena *arena, const Cache *cache, const char *section,
                                 CacheEntries entries) {
    Strs shards = paths_in(arena, path_join(arena, cache->entries, section));
    EACH(i, shards) {
        Strs paths = paths_in(arena, shards.items[i]);
        EACH(j, paths) PUSH(arena, &entries, measure(arena, paths.items[j]));
    }
    return entries;
}

static CacheEntries list_entries(Arena *arena, const Cache *cache, CacheUsage *usage) {
    CacheEntries entries = {0};
    for (const char *const *section = LIST("records", "files", "named"); *section; section++)
        entries = list_section(arena, cache, *section, entries);
    *usage = (CacheUsage){.entries = entries.count};
    EACH(i, entries) usage->bytes += entries.items[i].size;
    return entries;
}

CacheUsage cache_usage(const Cache *cache) {
    Arena *scratch = arena_new();
    CacheUsage usage;
    list_entries(scratch, cache, &usage);
    arena_free(scratch);
    return usage;
}

static bool is_abandoned(Arena *arena, const char *folder, int64_t silence) {
    const char *path = path_join(arena, folder, WORK_LOCK_NAME);
    FileInfo owner = os_file_info(path);
    if (owner.kind == FILE_MISSING) return os_wall_time() - measure(arena, folder).used > DAY;
    FileLock lock = {0};
    bool abandoned = os_wall_time() - owner.modified > silence && os_try_lock(path, &lock) != LOCK_BUSY;
    os_unlock(&lock);
    return abandoned;
}

// Whether there were any.
static bool remove_abandoned_work(Arena *arena, const Cache *cache, int64_t silence) {
    Strs folders = paths_in(arena, path_join(arena, cache->entries, "work"));
    bool removed = false;
    EACH(i, folders) {
        if (!is_abandoned(arena, folders.items[i], silence)) continue;
        os_remove_tree(arena, folders.items[i]);
        removed |= !os_is_folder(folders.items[i]);
    }
    return removed;
}

static void remove_old_locks(Arena *arena, const Cache *cache) {
    CacheEntries locks = list_section(arena, cache, "locks", (CacheEntries){0});
    EACH(i, locks) {
        if (os_wall_time() - locks.items[i].used > DAY) os_remove_tree(arena, locks.items[i].path);
    }
}

static int oldest_first(const void *a, const void *b) {
    int64_t first = ((const CacheEntry *)a)->used, second = ((const CacheEntry *)b)->used;
    return (first > second) - (first < second);
}

// The running total spares most builds a walk through the cache. It misses the share of a build that is
// killed, so it is counted afresh after one, and each day.
static const char *total_path(Arena *arena, const Cache *cache) {
    return path_join(arena, cache->entries, "size");
}

static void write_total(Arena *arena, const Cache *cache, uint64_t bytes, int64_t counted_at) {
    Buf total = {.arena = arena};
    pack_number(&total, bytes);
    pack_number(&total, (uint64_t)counted_at);
    os_replace_file(arena, total_path(arena, cache), buf_bytes(&total), false);
}

static CacheUsage evict(Arena *arena, const Cache *cache, uint64_t limit, int64_t spare_after) {
    CacheUsage usage, removed = {0};
    CacheEntries entries = list_entries(arena, cache, &usage);
    if (entries.count) qsort(entries.items, entries.count, sizeof(CacheEntry), oldest_first);
    EACH(i, entries) {
        if ((limit && usage.bytes - removed.bytes <= limit) || entries.items[i].used > spare_after) break;
        if (!i) cache_start_epoch(arena, cache);
        os_remove_tree(arena, entries.items[i].path);
        if (os_file_info(entries.items[i].path).kind != FILE_MISSING)
            continue; // read-only, or another user's
        removed.bytes += entries.items[i].size;
        removed.entries++;
    }
    if (removed.entries) cache_start_epoch(arena, cache);
    remove_old_locks(arena, cache);
    write_total(arena, cache, usage.bytes - removed.bytes, os_wall_time());
    return removed;
}

CacheUsage cache_prune(const Cache *cache, uint64_t limit) {
    Arena *scratch = arena_new();
    remove_abandoned_work(scratch, cache, SILENCE_WHEN_ASKED);
    CacheUsage removed = evict(scratch, cache, limit, INT64_MAX);
    arena_free(scratch);
    return removed;
}

void cache_account(const Cache *cache, uint64_t bytes_added, int64_t build_started) {
    Arena *scratch = arena_new();
    CacheLock lock;
    cache_lock(scratch, cache_lock_path(scratch, cache, (Digest){0}), (Waiter){0}, &lock);
    Unpacker in = {0};
    os_read_file(scratch, total_path(scratch, cache), &in.rest);
    uint64_t total = unpack_number(&in) + bytes_added, limit = cache->size_limit;
    int64_t counted_at = (int64_t)unpack_number(&in);
    bool was_killed = remove_abandoned_work(scratch, cache, SILENCE_OF_THE_DEAD);
    if (total > limit)
        evict(scratch, cache, limit - limit / 5, build_started);
    else if (was_killed || counted_at < os_wall_time() - DAY)
        evict(scratch, cache, limit, build_started);
    else
        write_total(scratch, cache, total, counted_at);
    cache_unlock(&lock);
    arena_free(scratch);
}
