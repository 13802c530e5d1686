#include "exec/manifest_entry.h"

#include "base/path.h"
#include "source/code_digest.h"

Digest listing_digest(Strs entries) {
    Hasher hasher = hash_begin();
    hash_strs(&hasher, "entries", entries);
    return hash_end(&hasher);
}

Digest root_digest(const Site *site) { return digest_of(bytes_of(site->root ? site->root : "")); }

const char *link_target(Arena *arena, const Site *site, const char *path) {
    const char *real = os_real_path(arena, path), *root = site->root ? os_real_path(arena, site->root) : NULL;
    return real && root && path_below(real, root) ? path_below(real, root) : real;
}

bool entry_target_matches(Arena *arena, const Site *site, const char *path, const ManifestEntry *entry) {
    const char *target = link_target(arena, site, path);
    return target && digest_equal(entry->digest, digest_of(bytes_of(target)));
}

void manifest_pack_entry(Buf *out, EntryKind kind, const char *path, const char *prefix, uint64_t stamp,
                         Digest digest) {
    pack_number(out, kind);
    pack_str(out, path);
    pack_number(out, stamp);
    if (kind == BY_LISTING) pack_str(out, prefix);
    if (kind != BY_STAMP) pack_digest(out, digest);
}

void manifest_pack_names(Buf *out, Names names) {
    pack_number(out, NAMES);
    pack_bytes(out, (Bytes){names.hashes, names.count * sizeof(uint32_t)});
}

bool manifest_unpack_entry(Unpacker *in, ManifestEntry *entry, Names *names) {
    *entry = (ManifestEntry){.kind = unpack_number(in), .path = "", .prefix = ""};
    if (entry->kind == NAMES) {
        Bytes hashes = unpack_bytes(in);
        *names = (Names){hashes.data, hashes.size / sizeof(uint32_t)};
        return !in->failed;
    }
    entry->path = unpack_str(in);
    entry->stamp = unpack_number(in);
    if (entry->kind == BY_LISTING) entry->prefix = unpack_str(in);
    if (entry->kind != BY_STAMP) entry->digest = unpack_digest(in);
    return !in->failed && entry->path && entry->prefix;
}

bool entry_content_matches(const char *path, const ManifestEntry *entry) {
    Arena *scratch = arena_new();
    Bytes content;
    bool same =
        os_is_file(path) && os_read_file(scratch, path, &content) &&
        digest_equal(entry->digest, entry->kind == BY_CODE ? code_digest(content) : digest_of(content));
    arena_free(scratch);
    return same;
}
