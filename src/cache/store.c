#include "cache/store.h"

#include "base/pack.h"
#include "base/path.h"
#include "cache/chunks.h"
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

// A cache that was deleted meanwhile must come back private.
static bool make_parent(Arena *arena, const Cache *cache, const char *path) {
    const char *parent = path_parent(arena, path);
    return os_is_folder(parent) || (cache_make(arena, cache) && os_make_folders(arena, parent));
}

// The narrowed texts of two extensions, and their lists of headers, are nearly the same. Smaller entries are
// not worth the files, and larger ones are quicker to link.
static bool is_kept_in_chunks(uint64_t size) { return size >= 200 << 10 && size <= 8 << 20; }

static Digest chunk_list_key(Digest of) {
    Hasher hasher = cache_key("chunks");
    hash_digest(&hasher, "of", of);
    return hash_end(&hasher);
}

static bool put_chunks(Arena *arena, const Cache *cache, Bytes content, Buf *list) {
    Arena scratch = {0};
    bool stored = true;
    pack_number(list, content.size);
    while (stored && content.size) {
        Bytes chunk = {content.data, chunk_size(content)}, old;
        Digest digest = digest_of(chunk);
        const char *path = entry_path(arena, cache, "files", digest);
        if (os_read_file(&scratch, path, &old) && old.size == chunk.size &&
            !memcmp(old.data, chunk.data, old.size))
            cache_mark_used(path);
        else
            stored = make_parent(arena, cache, path) && os_replace_file(arena, path, chunk, false);
        pack_digest(list, digest);
        content = (Bytes){content.data + chunk.size, content.size - chunk.size};
        arena_clear(&scratch);
    }
    return stored;
}

static bool get_chunks(Arena *arena, const Cache *cache, Bytes list, Bytes *content) {
    Unpacker in = {.rest = list};
    Arena scratch = {0};
    Buf whole = {.arena = arena};
    buf_reserve(&whole, (size_t)unpack_number(&in));
    while (!in.failed && in.rest.size) {
        Digest digest = unpack_digest(&in);
        const char *path = entry_path(arena, cache, "files", digest);
        Bytes chunk;
        in.failed |= !os_read_file(&scratch, path, &chunk) || !digest_equal(digest_of(chunk), digest);
        if (!in.failed) buf_add(&whole, chunk.data, chunk.size);
        cache_mark_used(path);
        arena_clear(&scratch);
    }
    if (!in.failed) *content = buf_bytes(&whole);
    return !in.failed;
}

bool cache_get_record(Arena *arena, const Cache *cache, Digest key, Bytes *record) {
    const char *path = entry_path(arena, cache, "records", key);
    Bytes sealed, list;
    if (!os_read_file(arena, path, &sealed)) return false;
    cache_mark_used(path);
    return record_unseal(key, sealed, record) ||
           (record_unseal(chunk_list_key(key), sealed, &list) && get_chunks(arena, cache, list, record));
}

bool cache_put_record(Arena *arena, const Cache *cache, Digest key, Bytes record) {
    const char *path = entry_path(arena, cache, "records", key);
    if (is_kept_in_chunks(record.size)) {
        Buf list = {.arena = arena};
        if (!put_chunks(arena, cache, record, &list)) return false;
        key = chunk_list_key(key);
        record = buf_bytes(&list);
    }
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

static bool get_chunked_file(const Cache *cache, Digest digest, const char *path, uint64_t *size) {
    Arena scratch = {0};
    Bytes content = {0};
    bool found = cache_get_record(&scratch, cache, chunk_list_key(digest), &content) &&
                 digest_equal(digest_of(content), digest) && os_replace_file(&scratch, path, content, false);
    *size = content.size;
    arena_clear(&scratch);
    return found;
}

bool cache_get_file(Arena *arena, const Cache *cache, Digest digest, const char *path, uint64_t *size) {
    const char *entry = entry_path(arena, cache, "files", digest);
    Digest found;
    if (!link_or_copy(arena, entry, path)) return get_chunked_file(cache, digest, path, size);
    cache_mark_used(entry);
    return digest_of_file(path, &found, size) && digest_equal(found, digest);
}

bool cache_put_file(Arena *arena, const Cache *cache, Digest digest, const char *path) {
    const char *entry = entry_path(arena, cache, "files", digest);
    if (!is_kept_in_chunks(os_file_info(path).size))
        return make_parent(arena, cache, entry) && link_or_copy(arena, path, entry);
    Bytes content;
    if (!os_map_file(path, &content)) return false;
    bool stored = cache_put_record(arena, cache, chunk_list_key(digest), content);
    os_unmap_file(content);
    return stored;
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

const char *cache_require_work_folder(Arena *arena, const Cache *cache, Error *error) {
    const char *folder = cache_work_folder(arena, cache);
    if (folder) return folder;
    fail(error, ERR_CACHE_UNUSABLE, "cannot write to the cache in %s: %s", cache->folder,
         os_last_error(arena));
    error_hint(error, "set CUWELD_CACHE_DIR to a folder that you can write to");
    return NULL;
}
