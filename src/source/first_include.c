#include "source/first_include.h"

#include "base/path.h"
#include "os/files.h"
#include "source/tokens.h"

enum { MOST_OPENERS = 8 };

static const char *next_word(Arena *arena, Tokens *tokens) {
    Bytes word = tokens->in_directive ? tokens_next(tokens).text : bytes_of("");
    return str_slice(arena, word.data, word.size);
}

const char *include_guard(Arena *arena, Bytes header) {
    Tokens tokens = tokens_begin(arena, header);
    int depth = 0, directives = 0;
    const char *guard = NULL;
    for (ScanToken token; (token = tokens_next(&tokens)).kind != SCAN_END;) {
        if (token.kind != SCAN_DIRECTIVE && (!depth || directives < 2)) return NULL;
        if (token.kind != SCAN_DIRECTIVE) continue;
        if (!depth && directives) return NULL;
        const char *word = next_word(arena, &tokens), *name = next_word(arena, &tokens);
        tokens_skip_directive(&tokens);
        if (++directives == 1 && str_equal(word, "ifndef")) guard = name;
        if (directives == 2 && !(str_equal(word, "define") && str_equal(name, guard))) return NULL;
        if (depth == 1 && str_starts(word, "el")) return NULL;
        depth += str_starts(word, "if") - str_equal(word, "endif");
    }
    return guard;
}

// Reads the #include that a file starts with. A header may have its guard and `#pragma once` before it.
static bool read_opening(Arena *arena, Bytes text, IncludingFile *opener, FirstInclude *include) {
    Tokens tokens = tokens_begin(arena, text);
    if (opener->file) opener->guard = include_guard(arena, text);
    for (int i = 0; opener->guard && i < 2; i++) {
        tokens_next(&tokens);
        tokens_skip_directive(&tokens);
    }
    while (tokens_next(&tokens).kind == SCAN_DIRECTIVE) {
        const char *word = next_word(arena, &tokens);
        if (opener->file && str_equal(word, "pragma") && str_equal(next_word(arena, &tokens), "once")) {
            tokens_skip_directive(&tokens);
            continue;
        }
        Bytes name;
        if (!str_equal(word, "include") || !tokens_header_name(&tokens, &name, &include->quoted) ||
            tokens_next(&tokens).kind != SCAN_LINE_END)
            return false;
        include->name = str_slice(arena, name.data, name.size);
        size_t end = tokens_source_offset(text, &tokens, tokens.at, &(SourceCursor){0});
        if (!opener->file) include->end = end;
        opener->line = 1 + count_line_breaks((Bytes){text.data, end});
        return true;
    }
    return false;
}

// <torch/extension.h> is, unlike <vector> and <math.h>.
static bool has_heavy_include(Bytes header) {
    for (const char *at = header.data; (at = strstr(at, "include <")); at++)
        if (at[strcspn(at, "/>\n")] == '/') return true;
    return false;
}

// Fills in `found` and returns true if the file leads to a heavy header. The source's own first header is
// worth a try in any case.
static bool follow(Arena *arena, const char *folder, const char *file, Bytes text, FirstInclude *found) {
    IncludingFile opener = {.file = file};
    FirstInclude own = {.end = found->end};
    if (found->openers.count == MOST_OPENERS || !read_opening(arena, text, &opener, &own)) return false;
    EACH(i, found->openers) PUSH(arena, &own.openers, found->openers.items[i]);
    PUSH(arena, &own.openers, opener);
    int folder_size = file ? (int)(path_name(file) - file) : 0;
    const char *beside = str_format(arena, "%.*s%s", folder_size, file ? file : "", own.name),
               *path = str_format(arena, "%s/%s", folder, beside);
    own.is_beside = own.quoted && !path_is_absolute(own.name) && os_is_file(path);
    bool is_heavy = strchr(own.name, '/') || (own.quoted && !file);
    if (own.is_beside) {
        Bytes header;
        // By its whole path it would have no place in the search.
        if (!os_read_file(arena, path, &header) || bytes_find(header, "include_next")) return false;
        own.name = beside;
        FirstInclude deeper = own;
        if (follow(arena, folder, beside, header, &deeper)) own = deeper;
        // gcc will meet it again.
        else if (!(bytes_find(header, "once") || include_guard(arena, header)) ||
                 (file && !has_heavy_include(header)))
            return false;
        is_heavy = true;
    }
    if (is_heavy) *found = own;
    return is_heavy;
}

FirstInclude first_include_find(Arena *arena, Bytes source, const char *source_folder) {
    FirstInclude found = {0};
    follow(arena, source_folder, NULL, source, &found);
    return found;
}
