// The `# 12 "file" flags` lines in a preprocessor's output.
#pragma once

#include "base/text.h"

typedef struct {
    uint32_t line;
    Bytes file;               // as written between the quotes; empty for `# 12`
    bool enters, leaves;      // flags 1 and 2, which #line cannot give
    bool system;              // flag 3
    const char *system_flags; // " 3 4", " 3" or ""
} LineMarker;

// Reads the line that starts at `at`, which ends in a newline or a NUL.
bool read_line_marker(const char *at, LineMarker *marker);
// The line break that ends a line of such output, or `end`. A raw string may hold lines of any look.
const char *end_of_output_line(const char *line, const char *end);
const char *unescape_marker_file(Arena *arena, Bytes file);

void add_line_marker(Buf *out, uint32_t line, const char *file);

typedef const char *(*RenameFile)(Arena *arena, const char *file, void *context);
// The text with each marker's file replaced by what `rename` returns for it.
Bytes rename_marked_files(Arena *arena, Bytes text, RenameFile rename, void *context);
void add_with_renamed_files(Buf *out, Bytes text, RenameFile rename, void *context);
