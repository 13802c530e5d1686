// The tokens of source text that has not been preprocessed, without its comments.
#pragma once

#include "base/text.h"

typedef enum {
    SCAN_END,
    SCAN_LINE_END,  // only at the end of a directive
    SCAN_DIRECTIVE, // the '#' that starts one
    SCAN_NAME,
    SCAN_NUMBER,
    SCAN_LITERAL, // a string or a character
    SCAN_SYMBOL   // one character, or && or ||
} ScanKind;

typedef struct {
    ScanKind kind;
    Bytes text;
} ScanToken;

typedef struct {
    const char *start, *at, *end;
    bool line_start, in_directive;
} Tokens;

// `text` must be followed by a NUL.
Tokens tokens_begin(Arena *arena, Bytes text);
ScanToken tokens_next(Tokens *tokens);
// After `#include`: the name between <> or "", which is not a token. False if something else follows.
bool tokens_header_name(Tokens *tokens, Bytes *name, bool *quoted);
void tokens_skip_directive(Tokens *tokens);
// Where a place among the tokens is in the text that they were read from. `last` starts as all zero, and lets
// a later place go on from an earlier one.
typedef struct {
    const char *place, *source;
} SourceCursor;

size_t tokens_source_offset(Bytes text, const Tokens *tokens, const char *place, SourceCursor *last);

static inline bool scan_token_is(ScanToken token, const char *text) {
    return token.text.size == strlen(text) && memcmp(token.text.data, text, token.text.size) == 0;
}
