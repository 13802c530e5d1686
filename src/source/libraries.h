// The listed libraries: the only ones whose headers are narrowed. Narrowing guesses what code can reach, and
// the tests check those guesses against these libraries alone. Every other header counts as the user's.
#pragma once

#include "base/text.h"

// An include folder, and the headers in it that belong to one library.
typedef struct {
    const char *folder;
    // Each is a path from the folder. One that ends in '*' stands for all that start so, and "*.h" for the
    // files at the top.
    const char *const *headers;
} LibraryDir;

typedef VEC(LibraryDir) LibraryDirs;

// Adds the listed libraries that an include folder holds. It may hold others too, as /usr/include does.
void library_dirs_add(Arena *arena, LibraryDirs *dirs, const char *folder);
// The same for one of the project's own folders, which may hold only the libraries that projects bundle.
void library_dirs_add_bundled(Arena *arena, LibraryDirs *dirs, const char *folder);
// The same for CCCL alone.
void library_dirs_add_cccl(Arena *arena, LibraryDirs *dirs, const char *folder);
// `path` is absolute.
bool is_library_header(Arena *arena, LibraryDirs dirs, const char *path);
