// Makes a manifest (exec/manifest.h) from what a step read, or from a portable one.
#pragma once

#include "exec/manifest.h"
#include "exec/portable_paths.h"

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
