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
#include "exec/portable_paths.h"
#include "plan/installed.h"

typedef struct {
    const char *cwd;
    const char *root; // paths below it are stored relative to it, unless installed; or NULL
    Strs installed_dirs;
    int64_t started; // no step read a file before this time
    DiskMemo *memo;
} Site;

static inline bool site_is_installed(const Site *site, const char *path) {
    return path_is_installed(path, site->installed_dirs);
}

typedef struct {
    const char *source; // the user's wherever it lies; or NULL
    Strs files;         // read by the step
    Strs other_files;   // that count too, but are not sources
    Strs search_dirs;
    Strs forced_includes; // the names after -include
    bool scans_installed; // their text may have the assembler read further files
    bool shows_root;      // the outputs hold the root's place, whatever `code_only` says
    Strs names;           // looked for there, besides those that `files` and their text give
    bool code_only;       // comments and blank space in `files` do not matter, nor does the root's place
    const PortablePaths *portable; // if set, the manifest is portable
} Observation;

typedef enum {
    MANIFEST_SOUND,
    MANIFEST_DATED,    // it holds the time of the build: like make, keep it only while nothing is built
    MANIFEST_UNSURE,   // the result is right, but a later change might not be seen
    MANIFEST_OVERTAKEN // a file changed while the build ran
} ManifestQuality;

// `detail` names the file behind any other answer than MANIFEST_SOUND.
ManifestQuality manifest_write(Arena *arena, const Site *site, const Observation *seen, Buf *manifest,
                               const char **detail);
// Whether a portable manifest holds here. If so, writes the manifest that this machine would have written.
bool manifest_adopt(Arena *arena, const Site *site, const PortablePaths *portable, Bytes recorded,
                    Buf *manifest, ManifestQuality *quality);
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
bool refuse_to_overwrite(const char *path, Error *error);

// NULL if it holds, else what changed. `seen` may be NULL, or remembers stamps from one call to the next.
const char *manifest_broken(Arena *arena, const Site *site, Bytes manifest, Map *seen);
