// What the user's own files in a unit say that the tuned path must allow for. The user's files are all but
// the listed libraries' (libraries.h).
#pragma once

#include "source/libraries.h"

typedef struct {
    bool names_file;      // __FILE__ is written there, and not only in a library's macro
    bool asks_location;   // the compiler itself is asked for a file's name
    bool asks_column;     // and perhaps for a column, which preprocessing changes
    bool asks_moved_line; // or for a line, where preprocessing joins two
    bool probes_by_macro; // __has_include is given a macro, which may stand for __FILE__
    bool quotes_marker;   // a raw string may hold what looks like a line marker
    bool sets_target;     // with a pragma whose macros gcc defines only while it compiles
    // clang expands the macros of some pragmas only while it compiles, and its preprocessor moves lines.
    bool clang_needs_source;
} UserText;

// `text` is the preprocessor's output, and is followed by a NUL.
UserText user_text_read(Arena *arena, Bytes text, LibraryDirs libraries, const char *cwd);
bool names_own_file(Bytes source);
