#include "source/preamble.h"

#include "base/map.h"
#include "base/path.h"
#include "os/files.h"
#include "source/tokens.h"

typedef struct {
    Tokens tokens;
    Arena *arena;
    VEC(Bytes) quoted_names;
    const char *end; // of the preamble so far
    int depth;
    bool has_code;     // so far; what follows would make edits of code change the preamble
    bool open_include; // its conditional has not ended yet
} Finder;

static bool is_any(ScanToken token, const char *const *words) {
    while (*words && !scan_token_is(token, *words)) words++;
    return *words != NULL;
}

static bool read_directive(Finder *finder) {
    ScanToken name = tokens_next(&finder->tokens);
    if (scan_token_is(name, "include")) {
        Bytes header;
        bool quoted;
        if (!tokens_header_name(&finder->tokens, &header, &quoted)) return false;
        if (quoted) PUSH(finder->arena, &finder->quoted_names, header);
        finder->open_include = true;
    } else if (is_any(name, LIST("if", "ifdef", "ifndef"))) {
        finder->depth++;
    } else if (scan_token_is(name, "endif")) {
        finder->depth--;
    } else if (name.kind != SCAN_LINE_END &&
               !is_any(name, LIST("define", "undef", "elif", "else", "pragma", "error", "warning"))) {
        return false;
    }
    tokens_skip_directive(&finder->tokens);
    if (finder->depth || !finder->open_include) return finder->depth >= 0;
    finder->open_include = false;
    finder->end = finder->tokens.at;
    return !finder->has_code;
}

// These depend on where the file lies or on state that is not carried over; lone CRs would miscount lines.
static bool is_hard_to_split(Arena *arena, Bytes source) {
    if (strlen(source.data) != source.size) return true;
    const char *text = str_lower(arena, source.data);
    for (const char *at = text; (at = strchr(at, '\r')); at++)
        if (at[1] != '\n') return true;
    for (const char *const *word =
             LIST("has_include", "push_macro", "pop_macro", "__timestamp__", "?\?/", "?\?=");
         *word; word++)
        if (strstr(text, *word)) return true;
    return false;
}

// A header that is named by its whole path has no place in the search, so `#include_next` would find it
// again.
static bool includes_next(const char *path) {
    Arena *scratch = arena_new();
    Bytes text;
    bool may = !os_read_file(scratch, path, &text) || bytes_find(text, "include_next");
    arena_free(scratch);
    return may;
}

bool preamble_find(Arena *arena, Bytes source, const char *source_folder, Preamble *preamble) {
    if (is_hard_to_split(arena, source) || !path_is_absolute(source_folder) ||
        strpbrk(source_folder, "\"\n\r"))
        return false;
    Finder finder = {.tokens = tokens_begin(arena, source), .arena = arena};
    for (ScanToken token; (token = tokens_next(&finder.tokens)).kind != SCAN_END;) {
        if (token.kind == SCAN_DIRECTIVE && !read_directive(&finder)) return false;
        finder.has_code |= scan_token_is(token, "{");
    }
    if (!finder.end || finder.depth) return false;

    Buf text = {.arena = arena}, found_beside = {.arena = arena};
    size_t copied = 0, size = tokens_source_offset(source, &finder.tokens, finder.end, &(SourceCursor){0});
    SourceCursor cursor = {0};
    Map seen = {0};
    size += strcspn(source.data + size, "\n");
    size += size < source.size;
    EACH(i, finder.quoted_names) {
        const char *name =
            str_slice(arena, finder.quoted_names.items[i].data, finder.quoted_names.items[i].size);
        bool beside = !path_is_absolute(name) && os_is_file(path_join(arena, source_folder, name));
        buf_add_char(&found_beside, beside ? 'y' : 'n');
        if (!beside) continue;
        if (map_add(arena, &seen, name) && includes_next(path_join(arena, source_folder, name))) return false;
        size_t at = tokens_source_offset(source, &finder.tokens, finder.quoted_names.items[i].data, &cursor);
        buf_add(&text, source.data + copied, at - copied);
        buf_format(&text, "%s/", source_folder);
        copied = at;
    }
    buf_add(&text, source.data + copied, size - copied);
    *preamble = (Preamble){.text = buf_str(&text),
                           .own_text = {str_slice(arena, source.data, size), size},
                           .found_beside = buf_bytes(&found_beside),
                           .lines = count_line_breaks((Bytes){source.data, size}),
                           .body = {source.data + size, source.size - size}};
    preamble->first = first_include_find(arena, source, source_folder);
    size_t end = preamble->first.end;
    preamble->is_first_alone =
        preamble->first.openers.count == 1 && end + strspn(source.data + end, "\r\n") >= size;
    return true;
}
