// The entries of a manifest, as they are stored and compared.
#pragma once

#include "base/pack.h"
#include "exec/manifest.h"

typedef enum {
    // What is compared when an entry's stamp differs. With BY_STAMP nothing is: the manifest is broken.
    BY_STAMP,
    BY_CONTENT,
    BY_CODE,
    BY_LISTING,
    BY_TARGET, // where a link leads
    NAMES,     // the names that the listings after it are about
    SAME_ROOT, // the result holds only where the root is the same
    // Only in portable manifests, which trust no stamp.
    INSTALLED_HEADER,
    OTHER_FILE,
    SAME_PLACES // the result holds only where the root and the installed folders are the same
} EntryKind;

typedef struct {
    uint64_t kind, stamp;
    const char *path, *prefix;
    Digest digest;
} ManifestEntry;

void manifest_pack_entry(Buf *out, EntryKind kind, const char *path, const char *prefix, uint64_t stamp,
                         Digest digest);
void manifest_pack_names(Buf *out, Names names);
// False if it is unreadable. An entry of names goes to `names`.
bool manifest_unpack_entry(Unpacker *in, ManifestEntry *entry, Names *names);

Digest listing_digest(Strs entries);
Digest root_digest(const Site *site);
// The real path; from the root, if it lies there. NULL if there is none.
const char *link_target(Arena *arena, const Site *site, const char *path);
bool entry_target_matches(Arena *arena, const Site *site, const char *path, const ManifestEntry *entry);
bool entry_content_matches(const char *path, const ManifestEntry *entry);
