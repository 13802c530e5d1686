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
    size_t start, end;
} Match;

// Finds the first match that starts at or after `from`. A pattern starts with plain text, and in it
//   a space  is any white space, line breaks included, or none
//   "        is any run of quotes and spaces, or none
//   /        is any run of slashes or backslashes, except at the pattern's start
//   %        captures a word: a name, number or path
//   ~        skips as little as it can, within the line
bool log_find(Arena *arena, const Log *log, size_t from, const char *pattern, Match *match);
// These take several patterns, one a line, and try each in turn.
bool log_find_any(Arena *arena, const Log *log, const char *patterns, Match *match);
bool log_has(Arena *arena, const Log *log, const char *patterns);

// The lines of the match, with that many more before and after.
Log log_around(Arena *arena, const Log *log, const Match *match, int before, int after);
// The name or path that ends before that place, with '/' for '\'.
const char *log_word_before(Arena *arena, const Log *log, size_t at);

bool line_is_warning(const char *line);
// The first line that reports an error of its own, and not only that another program failed. NULL if none.
const char *log_first_error(Arena *arena, const Log *log);
