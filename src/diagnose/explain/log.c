#include "diagnose/explain/log.h"

enum { LONGEST_SKIP = 400, LONGEST_WORD = 2000, LONGEST_LINE_SHOWN = 300, ESCAPE = 0x1b };

static size_t escape_size(Bytes raw, size_t at) {
    size_t end = at + 1;
    if (raw.data[at] != ESCAPE) return 0;
    while (end < raw.size && (!raw.data[end] || strchr("[0123456789;?", raw.data[end]))) end++;
    return end + 1 - at;
}

// Messages are ASCII but for their quotes. With the NULs gone that holds for UTF-16 too.
Log log_read(Arena *arena, Bytes raw) {
    Buf text = {.arena = arena}, plain = {.arena = arena};
    for (size_t at = 0; at < raw.size;) {
        size_t skipped = escape_size(raw, at);
        char c = raw.data[at];
        at += skipped ? skipped : 1;
        if (skipped || !c) continue;
        bool quote = c == '\'' || c == '`' || (unsigned char)c > '~' || (c < ' ' && !is_space(c));
        buf_add_char(&text, (char)(c > 0 && c < ' ' && quote ? '\'' : c));
        buf_add_char(&plain, (char)(quote ? '"' : c));
    }
    return (Log){buf_str(&text), buf_str(&plain)};
}

typedef struct {
    const char *start[MOST_CAPTURES], *end[MOST_CAPTURES];
} Spans;

static bool ends_word(char c) { return !c || is_space(c) || strchr("\"(),;<>[]", c); }

// Where the match ends, or NULL.
static const char *match_here(const char *at, const char *pattern, Spans *spans, int captured) {
    for (; *pattern && *pattern != '%' && *pattern != '~'; pattern++) {
        if (*pattern == ' ')
            at += strspn(at, " \t\r\n");
        else if (*pattern == '"')
            at += strspn(at, "\" \t\r\n\\");
        else if (*at++ != *pattern)
            return NULL;
    }
    if (!*pattern) return at;
    size_t most = 0;
    if (*pattern == '~') {
        for (const char *end; most < LONGEST_SKIP; most++) {
            if ((end = match_here(at + most, pattern + 1, spans, captured))) return end;
            if (!at[most] || at[most] == '\n') break;
        }
        return NULL;
    }
    if (captured >= MOST_CAPTURES) return NULL;
    while (most < LONGEST_WORD && !ends_word(at[most])) most++;
    for (const char *end; most; most--) {
        spans->start[captured] = at;
        spans->end[captured] = at + most;
        if ((end = match_here(at + most, pattern + 1, spans, captured + 1))) return end;
    }
    return NULL;
}

static const char *line_around(Arena *arena, const char *text, size_t at) {
    size_t start = at, end = at;
    while (start && !strchr("\r\n", text[start - 1]) && at - start < LONGEST_LINE_SHOWN / 2) start--;
    while (end - start < LONGEST_LINE_SHOWN && !strchr("\r\n", text[end])) end++;
    return str_trim(arena, str_slice(arena, text + start, end - start));
}

bool log_find(Arena *arena, const Log *log, size_t from, const char *pattern, Match *match) {
    const char *first_word = str_slice(arena, pattern, strcspn(pattern, " \"%~"));
    for (const char *at = log->plain + from; (at = strstr(at, first_word)); at++) {
        Spans spans = {0};
        const char *end = match_here(at, pattern, &spans, 0);
        if (!end) continue;
        for (int i = 0; i < MOST_CAPTURES; i++) {
            size_t size = spans.start[i] ? (size_t)(spans.end[i] - spans.start[i]) : 0;
            while (size && strchr(".:!", spans.start[i][size - 1])) size--;
            match->captures[i] = str_slice(arena, spans.start[i], size);
        }
        match->line = line_around(arena, log->text, (size_t)(at - log->plain));
        match->end = (size_t)(end - log->plain);
        return true;
    }
    return false;
}

bool log_has(Arena *arena, const Log *log, const char *pattern) {
    Match match;
    return log_find(arena, log, 0, pattern, &match);
}
