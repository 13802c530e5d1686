#include "source/code_digest.h"

// A line break inside a comment does not end a directive, so it must not hash like one outside.
enum { BREAK_IN_COMMENT = 1 };

typedef struct {
    const char *at;
    Buf code;
    bool blank_pending;
} Reader;

static void keep(Reader *reader, const char *end) {
    if (reader->blank_pending) buf_add_char(&reader->code, ' ');
    reader->blank_pending = false;
    buf_add(&reader->code, reader->at, (size_t)(end - reader->at));
    reader->at = end;
}

static bool is_splice(const char *at) { return *at == '\\' && at[1 + strspn(at + 1, " \t\r")] == '\n'; }

static bool skip_comment(Reader *reader) {
    bool block = reader->at[1] == '*';
    const char *at = reader->at + 2, *end = block ? strstr(at, "*/") : at + strcspn(at, "\n");
    if (!end) return false;
    for (; at < end; at++) {
        if (is_splice(at)) return false;
        if (*at == '\n') buf_add_char(&reader->code, BREAK_IN_COMMENT);
    }
    reader->at = block ? end + 2 : end;
    reader->blank_pending = true;
    return true;
}

static const char *end_of_quoted(const char *at) {
    char quote = *at++;
    for (; *at != quote; at++) {
        if (!*at || *at == '\n' || is_splice(at) || (*at == '\\' && (!*++at || is_splice(at)))) return NULL;
    }
    return at + 1;
}

static const char *end_of_token(const char *at) {
    if (*at == '"' || *at == '\'') return end_of_quoted(at);
    // A splice is safe between tokens, but can hide the start of a comment or a raw string.
    if (is_splice(at)) return strchr(at, '\n') + 1;
    if (!is_word_char(*at)) return *at == '/' && is_splice(at + 1) ? NULL : at + 1;
    bool number = is_digit(*at);
    while (is_word_char(*at) || (number && *at == '.')) at++;
    // Raw strings and digit separators depend on the language standard.
    bool unsure = number ? *at == '\'' : at[-1] == 'R' && (*at == '"' || is_splice(at));
    return unsure ? NULL : at;
}

// In `#include <a//b>` nothing is a comment.
static const char *end_of_header_name(const char *at) {
    const char *end = at + strcspn(at, ">\n");
    return *end == '>' ? end + 1 : NULL;
}

// What was taken for a header's name may be code, as in `important < f("->")`, and then hide a token's start.
static bool opens_literal_or_comment(const char *at, const char *end) {
    for (; at < end; at++)
        if (*at == '"' || *at == '\'' || (*at == '/' && (at[1] == '/' || at[1] == '*'))) return true;
    return false;
}

static bool read_code(Reader *reader) {
    bool names_header = false;
    while (*reader->at) {
        const char *at = reader->at;
        if (*at == '/' && (at[1] == '/' || at[1] == '*')) {
            if (!skip_comment(reader)) return false;
        } else if (*at == ' ' || *at == '\t' || *at == '\r') {
            reader->blank_pending = true;
            reader->at++;
        } else if (*at == '\n') {
            // `\ /* */` at the end of a line is no splice, though `\ ` is.
            if (reader->code.size && reader->code.data[reader->code.size - 1] == '\\') return false;
            reader->blank_pending = names_header = false;
            keep(reader, at + 1);
        } else {
            const char *end = names_header && *at == '<' ? end_of_header_name(at) : NULL;
            if (end && opens_literal_or_comment(at, end)) return false;
            if (!end && *at == '<') names_header = false; // the line has no `>`
            if (!end) end = end_of_token(at);
            if (!end) return false;
            names_header |= str_starts_any(at, LIST("include", "import", "__has_include"));
            keep(reader, end);
        }
    }
    return true;
}

static bool has_odd_bytes(Bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if ((unsigned char)text.data[i] <= BREAK_IN_COMMENT ||
            (text.data[i] == '\r' && text.data[i + 1] != '\n'))
            return true;
    return bytes_find(text, "?\?/") != NULL;
}

Digest code_digest(Bytes text) {
    Arena *scratch = arena_new();
    Reader reader = {.at = text.data, .code = {.arena = scratch}};
    Hasher hasher = hash_begin();
    if (!has_odd_bytes(text) && read_code(&reader))
        hash_field(&hasher, "code", buf_bytes(&reader.code));
    else
        hash_field(&hasher, "text", text);
    arena_free(scratch);
    return hash_end(&hasher);
}
