#include "exec/manifest.h"

#include "base/path.h"
#include "exec/manifest_entry.h"

Bytes manifest_of_own_file(Arena *arena, const char *path, Digest content) {
    Buf manifest = {.arena = arena};
    manifest_pack_entry(&manifest, BY_CONTENT, path, NULL, stamp_of(os_file_info(path)), content);
    return buf_bytes(&manifest);
}

Bytes manifest_add(ManifestUnion *all, Bytes manifest) {
    Arena *arena = all->joined.arena;
    size_t before = all->joined.size;
    if (!map_add(arena, &all->manifests, digest_hex(arena, digest_of(manifest)))) return (Bytes){"", 0};
    ManifestEntry entry;
    for (Unpacker in = {.rest = manifest}; in.rest.size && !in.failed;) {
        const char *start = in.rest.data;
        bool stamped = manifest_unpack_entry(&in, &entry, &(Names){0}) && entry.kind == BY_STAMP;
        const uint64_t *known = stamped ? map_get(&all->stamps, entry.path) : NULL;
        if (known && *known == entry.stamp) continue;
        if (stamped) {
            uint64_t *stamp = NEW(arena, uint64_t);
            *stamp = entry.stamp;
            map_put(arena, &all->stamps, entry.path, stamp);
        }
        buf_add(&all->joined, start,
                in.failed ? (size_t)(manifest.data + manifest.size - start) : (size_t)(in.rest.data - start));
    }
    return (Bytes){buf_str(&all->joined) + before, all->joined.size - before};
}

bool manifest_names_file(Arena *arena, const char *root, Bytes manifest, const char *path) {
    FileInfo file = os_file_info(path);
    ManifestEntry entry;
    for (Unpacker in = {.rest = manifest};
         file.kind == FILE_REGULAR && in.rest.size && manifest_unpack_entry(&in, &entry, &(Names){0});) {
        // An installed file's stamp was checked a moment ago.
        if (!*entry.path || (entry.kind == BY_STAMP && entry.stamp != stamp_of(file))) continue;
        if (is_same_file(file, os_file_info(root ? path_join(arena, root, entry.path) : entry.path)))
            return true;
    }
    return false;
}

Strs manifest_files(Arena *arena, const char *root, Bytes manifest) {
    Strs files = {0};
    Map seen = {0};
    ManifestEntry entry;
    for (Unpacker in = {.rest = manifest}; in.rest.size && manifest_unpack_entry(&in, &entry, &(Names){0});) {
        const char *path = root ? path_join(arena, root, entry.path) : entry.path;
        if (map_add(arena, &seen, path) && os_is_file(path)) strs_add(arena, &files, path);
    }
    return files;
}

bool refuse_to_overwrite(const char *path, Error *error) {
    fail(error, ERR_OUTPUT_IS_INPUT, "%s would be overwritten, and the build reads it", path);
    return error_hint(error, "%s", error_code_remedy(ERR_OUTPUT_IS_INPUT));
}

static uint64_t current_stamp(Arena *arena, const char *path, Map *seen, FolderCursor *cursor) {
    if (!seen) return stamp_of(os_file_info_near(cursor, path));
    uint64_t *stamp = map_get(seen, path);
    if (!stamp) {
        stamp = NEW(arena, uint64_t);
        *stamp = stamp_of(os_file_info_near(cursor, path));
        map_put(arena, seen, str_copy(arena, path), stamp); // the manifest may move
    }
    return *stamp;
}

static const char *entry_broken(Arena *arena, const Site *site, Names names, const ManifestEntry *entry,
                                Map *seen, FolderCursor *cursor) {
    if (entry->kind == SAME_ROOT)
        return digest_equal(entry->digest, root_digest(site)) ? NULL
                                                              : "its sources have moved, and use __FILE__";
    const char *path = entry->path;
    if (!path_is_absolute(path) && !site->root) return "its record is for other sources";
    if (!path_is_absolute(path)) path = path_join(arena, site->root, path);
    if (current_stamp(arena, path, seen, cursor) == entry->stamp) return NULL;

    if (entry->kind == BY_LISTING) {
        Strs entries = memo_relevant_entries(arena, site->memo, names, path, entry->prefix);
        if (digest_equal(entry->digest, listing_digest(entries))) return NULL;
        return str_format(arena, "a file that it looks for came to or went from %s", path);
    }
    if (entry->kind == BY_TARGET ? entry_target_matches(arena, site, path, entry)
                                 : entry->kind != BY_STAMP && entry_content_matches(path, entry))
        return NULL;
    return str_format(arena, "%s changed", path);
}

const char *manifest_broken(Arena *arena, const Site *site, Bytes manifest, Map *seen) {
    Names names = {0};
    ManifestEntry entry;
    FolderCursor cursor = {0};
    const char *change = NULL;
    for (Unpacker in = {.rest = manifest}; in.rest.size && !change;) {
        if (!manifest_unpack_entry(&in, &entry, &names))
            change = "its record is unreadable";
        else if (entry.kind != NAMES)
            change = entry_broken(arena, site, names, &entry, seen, &cursor);
    }
    os_cursor_close(&cursor);
    return change;
}
