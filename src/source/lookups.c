#include "source/lookups.h"

// `text` is followed by a NUL, which ends every scan here.
static const char *find_from(Bytes text, const char *at, const char *needle) {
    return bytes_find((Bytes){at, (size_t)(text.data + text.size - at)}, needle);
}

static const char *skip_blanks(const char *at) { return at + strspn(at, " \t\\\r\n"); }

static bool add_name_at(Arena *arena, const char *at, Strs *names) {
    if (*at != '"' && *at != '<') return false;
    size_t size = strcspn(at + 1, *at == '"' ? "\"\n" : ">\n");
    if (size) strs_add(arena, names, str_slice(arena, at + 1, size));
    return true;
}

bool add_included_names(Arena *arena, Bytes text, Strs *names) {
    bool all_known = true;
    for (const char *at = text.data; (at = find_from(text, at, "#"));) {
        at = skip_blanks(at + 1);
        if (!str_starts_any(at, LIST("include", "import"))) continue;
        while (is_word_char(*at)) at++;
        all_known &= add_name_at(arena, skip_blanks(at), names);
    }
    return all_known;
}

// As in `#define HAS __has_include`, and not in `#ifdef __has_include`.
static bool ends_definition(Bytes text, const char *word) {
    enum { FARTHEST = 200 };
    const char *line = word;
    while (line > text.data && line[-1] != '\n' && word - line < FARTHEST) line--;
    line = skip_blanks(line);
    return *line == '#' && str_starts(skip_blanks(line + 1), "define");
}

bool add_probed_names(Arena *arena, Bytes text, Strs *names) {
    bool all_known = true;
    for (const char *at = text.data; (at = find_from(text, at, "has_include"));) {
        const char *word = at;
        while (is_word_char(*at)) at++;
        at = skip_blanks(at);
        all_known &=
            *at == '(' ? add_name_at(arena, skip_blanks(at + 1), names) : !ends_definition(text, word);
    }
    return all_known;
}

bool names_build_time(Bytes text) {
    return bytes_find(text, "__DATE__") || bytes_find(text, "__TIME__") || bytes_find(text, "__TIMESTAMP__");
}

// The assembler takes its directives in either case.
static const char *after_word(const char *at, const char *word) {
    for (; *word; word++)
        if (ascii_lower(*at++) != *word) return NULL;
    return is_word_char(*at) ? NULL : at;
}

bool reads_unlisted_files(Bytes text) {
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, '.', (size_t)(end - at)));) {
        if (after_word(++at, "incbin")) return true;
        const char *rest = after_word(at, "include");
        // A member of that name follows its object at once. The `n` and `t` may be escapes.
        if (rest && (at - text.data < 3 || !is_word_char(at[-2]) || at[-3] == '\\') &&
            !strchr("=(;,)", rest[strspn(rest, " \t")]))
            return true;
    }
    return false;
}
