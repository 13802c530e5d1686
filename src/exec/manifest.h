// A manifest says what a step found on disk: the files it read, and the names it would have found first
// had they existed. While the manifest holds, running the step again would give the same result.
//
// Every file is checked by its stamp, through any links. The user's files get a second chance by content.
//
// A portable manifest says the same for another machine: every file by its content, and paths by
// `PortablePaths`. Manifests of one sort that are joined end to end are a manifest of all that they cover.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "exec/disk_memo.h"
#include "plan/installed.h"

typedef struct {
    const char *cwd;
    const char *root; // paths below it are stored relative to it, unless installed; or NULL
    Strs installed_dirs;
    int64_t started; // no step read a file before this time
    DiskMemo *memo;
    const char
        *own_files; // a folder of the cache, whose files may be written later but never change; or NULL
} Site;

static inline bool site_is_installed(const Site *site, const char *path) {
    return path_is_installed(path, site->installed_dirs);
}

// For a file that cuweld has just written and never changes.
Bytes manifest_of_own_file(Arena *arena, const char *path, Digest content);

// Start with `{.joined = {.arena = arena}}`. It holds an installed file once, however many steps read it.
typedef struct {
    Buf joined;
    Map manifests, stamps;
} ManifestUnion;

// Returns the part that was new, which lasts until the next call.
Bytes manifest_add(ManifestUnion *all, Bytes manifest);
// Whether the step read the file at `path`, under any name.
bool manifest_names_file(Arena *arena, const char *root, Bytes manifest, const char *path);
// The files that it names, each once.
Strs manifest_files(Arena *arena, const char *root, Bytes manifest);
bool refuse_to_overwrite(const char *path, Error *error);

// NULL if it holds, else what changed. `seen` may be NULL, or remembers stamps from one call to the next.
const char *manifest_broken(Arena *arena, const Site *site, Bytes manifest, Map *seen);
