#include "source/line_markers.h"

#include "source/tokens.h"

bool read_line_marker(const char *at, LineMarker *marker) {
    if (at[0] != '#' || at[1] != ' ' || !is_digit(at[2])) return false;
    *marker = (LineMarker){.file = {"", 0}, .system_flags = ""};
    for (at += 2; is_digit(*at); at++) marker->line = marker->line * 10 + (uint32_t)(*at - '0');
    if (at[0] != ' ' || at[1] != '"') return true;
    const char *start = at + 2;
    for (at = start; *(at += strcspn(at, "\"\\\n")) != '"'; at += 2)
        if (*at != '\\' || !at[1] || at[1] == '\n') return false;
    marker->file = (Bytes){start, (size_t)(at - start)};
    marker->enters = str_starts(at, "\" 1");
    marker->leaves = str_starts(at, "\" 2");
    for (; *at && *at != '\n'; at++) marker->system |= *at == '3';
    if (marker->system) marker->system_flags = at[-1] == '4' ? " 3 4" : " 3";
    return true;
}

const char *end_of_output_line(const char *line, const char *end) {
    const char *next = memchr(line, '\n', (size_t)(end - line));
    if (!next) next = end;
    if (!memchr(line, '"', (size_t)(next - line)) || !bytes_find((Bytes){line, (size_t)(next - line)}, "R\""))
        return next;
    Tokens tokens = {.at = line, .end = end, .in_directive = true};
    tokens_skip_directive(&tokens);
    return tokens.at;
}

const char *unescape_marker_file(Arena *arena, Bytes file) {
    Buf name = {.arena = arena};
    for (const char *at = file.data, *end = at + file.size; at < end; at++) {
        char c = *at;
        if (c == '\\' && end - at > 3 && is_digit(at[1])) {
            c = (char)((at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0'));
            at += 3;
        } else if (c == '\\') {
            at++;
            c = (char)(*at == 'n' ? '\n' : *at == 't' ? '\t' : *at);
        }
        buf_add_char(&name, c);
    }
    return buf_str(&name);
}

static void add_escaped(Buf *out, const char *name) {
    for (; *name; name++) {
        if (strchr("\"\\\n", *name)) buf_add_char(out, '\\');
        buf_add_char(out, (char)(*name == '\n' ? 'n' : *name));
    }
}

void add_line_marker(Buf *out, uint32_t line, const char *file) {
    buf_format(out, "# %u \"", line);
    add_escaped(out, file);
    buf_add_str(out, "\"\n");
}

void add_with_renamed_files(Buf *out, Bytes text, RenameFile rename, void *context) {
    Arena *arena = arena_new();
    Bytes last = {"", 0};
    const char *file = "", *renamed = file;
    const char *copied = text.data, *end = text.data + text.size;
    for (const char *at = text.data; at && at < end;
         at = memchr(at, '\n', (size_t)(end - at)), at = at ? at + 1 : NULL) {
        LineMarker marker;
        if (!read_line_marker(at, &marker) || !marker.file.size) continue;
        if (marker.file.size != last.size || memcmp(marker.file.data, last.data, last.size) != 0) {
            last = marker.file;
            file = unescape_marker_file(arena, last);
            renamed = rename(arena, file, context);
        }
        if (renamed == file) continue;
        buf_add(out, copied, (size_t)(marker.file.data - copied));
        add_escaped(out, renamed);
        copied = marker.file.data + marker.file.size;
    }
    buf_add(out, copied, (size_t)(end - copied));
    arena_free(arena);
}

Bytes rename_marked_files(Arena *arena, Bytes text, RenameFile rename, void *context) {
    Buf out = {.arena = arena};
    buf_reserve(&out, text.size);
    add_with_renamed_files(&out, text, rename, context);
    return buf_bytes(&out);
}
