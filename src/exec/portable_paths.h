// Names for installed folders that are the same for every user and environment, so that their results can be
// shared. Only the outermost folders get a number, so the names also show how the others nest in them.
#pragma once

#include "base/hash.h"

typedef struct {
    const char *folder, *name; // "/opt/env/lib/python3.12/site-packages", "<2>"
} FolderAlias;

// With no items, no path changes.
typedef struct {
    VEC(FolderAlias) spellings; // every one known, links resolved and not
    Strs numbered;
    const char *root; // of the sources, whose paths are relative; or NULL
} PortablePaths;

PortablePaths portable_paths_of(Arena *arena, Strs installed_folders, const char *root);
// The path itself if it is in no place.
const char *portable_paths_hide(Arena *arena, const PortablePaths *portable, const char *path);
// NULL for a place or root that there is not.
const char *portable_paths_reveal(Arena *arena, const PortablePaths *portable, const char *hidden);
// Of where the places really are, the root aside.
Digest portable_paths_digest(const PortablePaths *portable);
