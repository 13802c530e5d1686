#include "source/tokens.h"

static const char *past_splices(const char *at) {
    while (*at == '\\') {
        const char *next = at + 1 + strspn(at + 1, " \t");
        if (*next != '\r' && *next != '\n') break;
        at = next + 1 + (next[0] == '\r' && next[1] == '\n');
    }
    return at;
}

size_t tokens_source_offset(Bytes text, const Tokens *tokens, const char *place, SourceCursor *last) {
    const char *at = last->place ? last->source : past_splices(text.data);
    for (const char *joined = last->place ? last->place : tokens->start; joined < place; joined++)
        at = past_splices(at + 1);
    *last = (SourceCursor){place, at};
    return (size_t)(at - text.data);
}

// Joins continued lines and ends every line with '\n', as a compiler does before anything else.
static Bytes join_lines(Arena *arena, Bytes text) {
    char *joined = arena_alloc(arena, text.size + 1), *out = joined;
    for (const char *at = text.data, *end = at + text.size; (at = past_splices(at)) < end; at++)
        *out++ = (char)(*at == '\r' ? '\n' : *at ? *at : ' ');
    return (Bytes){joined, (size_t)(out - joined)};
}

Tokens tokens_begin(Arena *arena, Bytes text) {
    Bytes joined = join_lines(arena, text);
    const char *after_mark = str_after(joined.data, "\xEF\xBB\xBF");
    return (Tokens){.start = joined.data,
                    .at = after_mark ? after_mark : joined.data,
                    .end = joined.data + joined.size,
                    .line_start = true};
}

static const char *past(const Tokens *tokens, const char *from, const char *closer) {
    const char *found = strstr(from, closer);
    return found ? found + strlen(closer) : tokens->end;
}

// Stops at the line end that closes a directive.
static void skip_blanks(Tokens *tokens) {
    for (const char *at; *(at = tokens->at);) {
        if (*at == '\n' && tokens->in_directive) return;
        if (*at == '\n') tokens->line_start = true;
        if (is_space(*at))
            tokens->at++;
        else if (at[0] == '/' && at[1] == '/')
            tokens->at += strcspn(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            tokens->at = past(tokens, at + 2, "*/");
        else
            return;
    }
}

// An apostrophe in skipped text opens a literal that the line's end closes.
static const char *past_literal(const char *at) {
    char quote = *at++;
    for (; *at && *at != '\n' && *at != quote; at++) at += at[0] == '\\' && at[1];
    return at + (*at == quote);
}

static const char *past_raw_string(const Tokens *tokens, const char *quote) {
    enum { LONGEST_DELIMITER = 16 };
    size_t size = strcspn(quote + 1, "(\n");
    if (size > LONGEST_DELIMITER || quote[1 + size] != '(') return past_literal(quote);
    char closer[LONGEST_DELIMITER + 3] = ")";
    memcpy(closer + 1, quote + 1, size);
    closer[1 + size] = '"';
    return past(tokens, quote + 2 + size, closer);
}

static bool is_raw_prefix(ScanToken token) {
    return scan_token_is(token, "R") || scan_token_is(token, "LR") || scan_token_is(token, "uR") ||
           scan_token_is(token, "UR") || scan_token_is(token, "u8R");
}

static bool is_name_char(char c) { return is_word_char(c) || c == '$' || (unsigned char)c >= 0x80; }

ScanToken tokens_next(Tokens *tokens) {
    skip_blanks(tokens);
    const char *start = tokens->at, *at = start;
    ScanKind kind = SCAN_SYMBOL;
    if (!*at || *at == '\n') {
        kind = tokens->in_directive ? SCAN_LINE_END : SCAN_END;
        tokens->in_directive = false;
    } else if (*at == '#' && tokens->line_start) {
        kind = SCAN_DIRECTIVE;
        tokens->in_directive = true;
        at++;
    } else if (is_digit(*at)) {
        kind = SCAN_NUMBER;
        while (is_word_char(*at) || *at == '.' || (*at == '\'' && is_word_char(at[1]))) at++;
    } else if (is_name_char(*at)) {
        kind = SCAN_NAME;
        while (is_name_char(*at)) at++;
        if (*at == '"' && is_raw_prefix((ScanToken){kind, {start, (size_t)(at - start)}})) {
            kind = SCAN_LITERAL;
            at = past_raw_string(tokens, at);
        }
    } else if (*at == '"' || *at == '\'') {
        kind = SCAN_LITERAL;
        at = past_literal(at);
    } else {
        at += (*at == '&' || *at == '|') && at[1] == *at ? 2 : 1;
    }
    tokens->at = at;
    tokens->line_start = false;
    return (ScanToken){kind, {start, (size_t)(at - start)}};
}

bool tokens_header_name(Tokens *tokens, Bytes *name, bool *quoted) {
    skip_blanks(tokens);
    *quoted = *tokens->at == '"';
    if (!*quoted && *tokens->at != '<') return false;
    *name = (Bytes){tokens->at + 1, strcspn(tokens->at + 1, *quoted ? "\"\n" : ">\n")};
    const char *closer = name->data + name->size;
    if (*closer != (*quoted ? '"' : '>')) return false;
    tokens->at = closer + 1;
    return true;
}

void tokens_skip_directive(Tokens *tokens) {
    while (tokens->in_directive) tokens_next(tokens);
}
