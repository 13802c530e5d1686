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
        // A log that was copied from a web page may have no-break spaces.
        bool no_break = at + 1 < raw.size && memcmp(raw.data + at, "\xC2\xA0", 2) == 0;
        char c = (char)(no_break ? ' ' : raw.data[at]);
        at += skipped ? skipped : no_break ? 2 : 1;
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
        else if (*pattern == '/' && (*at == '/' || *at == '\\'))
            at += strspn(at, "/\\");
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
    const char *first_word = str_slice(arena, pattern, 1 + strcspn(pattern + 1, " \"%~/"));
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
        match->start = (size_t)(at - log->plain);
        match->end = (size_t)(end - log->plain);
        return true;
    }
    return false;
}

bool log_find_any(Arena *arena, const Log *log, const char *patterns, Match *match) {
    Strs list = str_split(arena, patterns, "\n");
    EACH(i, list) {
        if (log_find(arena, log, 0, list.items[i], match)) return true;
    }
    return false;
}

bool log_has(Arena *arena, const Log *log, const char *patterns) {
    Match match;
    return log_find_any(arena, log, patterns, &match);
}

static size_t line_start(const Log *log, size_t at) {
    for (size_t from = at; at && from - at < LONGEST_WORD && log->plain[at - 1] != '\n';) at--;
    return at;
}

Log log_around(Arena *arena, const Log *log, const Match *match, int before, int after) {
    size_t start = line_start(log, match->start), end = match->end;
    for (; before && start; before--) start = line_start(log, start - 1);
    for (; log->plain[end] && end - match->end < LONGEST_WORD; end++)
        if (log->plain[end] == '\n' && !after--) break;
    return (Log){str_slice(arena, log->text + start, end - start),
                 str_slice(arena, log->plain + start, end - start)};
}

const char *log_word_before(Arena *arena, const Log *log, size_t at) {
    while (at && strchr(": \"", log->plain[at - 1])) at--;
    size_t start = at;
    while (start && at - start < LONGEST_WORD && !ends_word(log->plain[start - 1])) start--;
    return str_replace(arena, str_slice(arena, log->text + start, at - start), "\\", "/");
}

static const char *first_of(const char *line, const char *const *texts) {
    const char *first = NULL;
    for (; *texts; texts++) {
        const char *found = strstr(line, *texts);
        if (found && (!first || found < first)) first = found;
    }
    return first;
}

static const char *error_in(const char *line) {
    return first_of(line,
                    LIST("error:", "error :", "error   :", "error C", "error LNK", "error D", "error MSB",
                         "Error:", "Exception:", "ERROR:", " fatal ", "CMake Error", "undefined reference",
                         "multiple definition", "ld: cannot", "Segmentation fault"));
}

bool line_is_warning(const char *line) {
    const char *warning = first_of(line, LIST("warning", "Warning", "WARNING", "warn(", ": W ", "note: ")),
               *error = error_in(line);
    return warning && (!error || warning < error);
}

// What a build tool says when a program that it ran has failed.
static bool only_passes_on(const char *line) {
    return first_of(line, LIST("subprocess-exited-with-error", "returned non-zero exit status",
                               "Error compiling objects", "Error building extension", "failed with exit",
                               "ld returned", "Failed building", "Failed to build", "Could not build wheels",
                               "metadata-generation-failed", "legacy-install-failure", "Command errored out",
                               "failed-wheel-build", "except ", "raise "));
}

const char *log_first_error(Arena *arena, const Log *log) {
    Strs lines = str_split(arena, log->text, "\r\n");
    EACH(i, lines) {
        const char *line = lines.items[i], *error = error_in(line);
        if (!error || line_is_warning(line) || only_passes_on(line)) continue;
        const char *shown = line_around(arena, line, (size_t)(error - line));
        // CMake gives the place first, and the message on the next line.
        if (!str_starts(error, "CMake Error") || !str_ends(shown, ":") || i + 1 == lines.count) return shown;
        return str_format(arena, "%s %s", shown, line_around(arena, lines.items[i + 1], 0));
    }
    return NULL;
}
