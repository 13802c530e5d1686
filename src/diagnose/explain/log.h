// A tool's output, made fit for matching whatever its encoding, colours and quotes.
#pragma once

#include "base/text.h"

typedef struct {
    const char *text; // without NULs and colour codes
    // The same length: every quote and every byte outside ASCII is '"'. Patterns are matched against this.
    const char *plain;
} Log;

Log log_read(Arena *arena, Bytes raw);

enum { MOST_CAPTURES = 3 };

typedef struct {
    const char *captures[MOST_CAPTURES]; // "" for those that the pattern lacks
    const char *line;                    // where the match starts
    size_t end;
} Match;

// Finds the first match that starts at or after `from`. A pattern starts with plain text, and in it
//   a space  is any white space, line breaks included, or none
//   "        is any run of quotes and spaces, or none
//   %        captures a word: a name, number or path
//   ~        skips as little as it can, within the line
bool log_find(Arena *arena, const Log *log, size_t from, const char *pattern, Match *match);
bool log_has(Arena *arena, const Log *log, const char *pattern);
