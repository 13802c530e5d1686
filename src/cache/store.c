#include "cache/store.h"

#include "base/path.h"
#include "cache/folder.h"
#include "os/files.h"
#include "os/system.h"

#include "build_id.h"

Hasher cache_key(const char *kind) {
    Hasher hasher = hash_begin();
    hash_str(&hasher, kind, CUWELD_BUILD_ID);
    return hasher;
}

void hash_stamp(Hasher *hasher, const char *path) {
    FileInfo info = os_file_info(path);
    hash_str(hasher, "path", path);
    hash_number(hasher, "size", info.size);
    hash_number(hasher, "inode", info.inode);
    hash_number(hasher, "modified", (uint64_t)info.modified);
    hash_number(hasher, "changed", (uint64_t)info.changed);
}

static const char *entry_path(Arena *arena, const Cache *cache, const char *section, Digest digest) {
    const char *hex = digest_hex(arena, digest);
    return str_format(arena, "%s/%s/%.1s/%s", cache->entries, section, hex, hex + 1);
}

// A minute's precision is enough for eviction, and spares a warm load the writes.
void cache_mark_used(const char *path) {
    if (os_wall_time() - os_file_info(path).modified > (int64_t)60 * NANOSECONDS_PER_SECOND) os_touch(path);
}

bool cache_put_named(Arena *arena, const char *path, Bytes content, bool executable) {
    return os_make_folders(arena, path_parent(arena, path)) &&
           os_replace_file(arena, path, content, executable);
}

static Digest record_checksum(Digest key, Bytes record) {
    Hasher hasher = hash_begin();
    hash_digest(&hasher, "key", key);
    hash_field(&hasher, "record", record);
    return hash_end(&hasher);
}

Bytes record_seal(Arena *arena, Digest key, Bytes record) {
    Buf sealed = {.arena = arena};
    buf_reserve(&sealed, DIGEST_SIZE + record.size);
    buf_add(&sealed, record_checksum(key, record).bytes, DIGEST_SIZE);
    buf_add(&sealed, record.data, record.size);
    return buf_bytes(&sealed);
}

bool record_unseal(Digest key, Bytes sealed, Bytes *record) {
    if (sealed.size < DIGEST_SIZE) return false;
    Bytes content = {sealed.data + DIGEST_SIZE, sealed.size - DIGEST_SIZE};
    if (memcmp(sealed.data, record_checksum(key, content).bytes, DIGEST_SIZE) != 0) return false;
    *record = content;
    return true;
}

bool cache_get_record(Arena *arena, const Cache *cache, Digest key, Bytes *record) {
    const char *path = entry_path(arena, cache, "records", key);
    Bytes sealed;
    if (!os_read_file(arena, path, &sealed)) return false;
    cache_mark_used(path);
    return record_unseal(key, sealed, record);
}

// A cache that was deleted meanwhile must come back private.
static bool make_parent(Arena *arena, const Cache *cache, const char *path) {
    const char *parent = path_parent(arena, path);
    return os_is_folder(parent) || (cache_make(arena, cache) && os_make_folders(arena, parent));
}

bool cache_put_record(Arena *arena, const Cache *cache, Digest key, Bytes record) {
    const char *path = entry_path(arena, cache, "records", key);
    return make_parent(arena, cache, path) &&
           os_replace_file(arena, path, record_seal(arena, key, record), false);
}

bool digest_of_file(const char *path, Digest *digest, uint64_t *size) {
    Bytes content;
    if (!os_map_file(path, &content)) return false;
    *digest = digest_of(content);
    *size = content.size;
    os_unmap_file(content);
    return true;
}

static bool link_or_copy(Arena *arena, const char *from, const char *to) {
    Bytes content;
    return os_replace_with_link(arena, from, to) ||
           (os_read_file(arena, from, &content) && os_replace_file(arena, to, content, false));
}

bool cache_get_file(Arena *arena, const Cache *cache, Digest digest, const char *path, uint64_t *size) {
    const char *entry = entry_path(arena, cache, "files", digest);
    Digest found;
    if (!link_or_copy(arena, entry, path)) return false;
    cache_mark_used(entry);
    return digest_of_file(path, &found, size) && digest_equal(found, digest);
}

bool cache_put_file(Arena *arena, const Cache *cache, Digest digest, const char *path) {
    const char *entry = entry_path(arena, cache, "files", digest);
    return make_parent(arena, cache, entry) && link_or_copy(arena, path, entry);
}

const char *cache_named_path(Arena *arena, const Cache *cache, Digest key, const char *name) {
    return path_join(arena, entry_path(arena, cache, "named", key), name);
}

const char *cache_named_folder(Arena *arena, const Cache *cache) {
    return path_join(arena, cache->entries, "named");
}

const char *cache_work_folder(Arena *arena, const Cache *cache) {
    return cache_make(arena, cache) ? os_make_temp_folder(arena, path_join(arena, cache->entries, "work"))
                                    : NULL;
}

const char *cache_lock_path(Arena *arena, const Cache *cache, Digest key) {
    const char *path = entry_path(arena, cache, "locks", key);
    make_parent(arena, cache, path);
    return path;
}
