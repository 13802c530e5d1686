#include "source/inclusions.h"

#include "source/line_markers.h"

typedef struct {
    Arena *arena;
    Inclusions all;
    VEC(size_t) open;
    const char *name; // of the #include just read
    uint32_t line;
} Reader;

static Inclusion *current(Reader *reader) {
    return reader->open.count ? &reader->all.items[LAST(reader->open)] : NULL;
}

static void read_marker(Reader *reader, LineMarker marker, const char *line, const char *next) {
    Inclusion *left = marker.leaves ? current(reader) : NULL;
    reader->line = marker.line;
    if (left) {
        left->output.size = (size_t)(line - left->output.data);
        reader->open.count--;
        if (current(reader)) current(reader)->has_effect |= left->has_effect;
    } else if (marker.enters) {
        PUSH(reader->arena, &reader->open, reader->all.count);
        PUSH(
            reader->arena, &reader->all,
            (Inclusion){unescape_marker_file(reader->arena, marker.file), reader->name, .output = {next, 0}});
    }
    if (marker.enters || marker.leaves) reader->name = NULL;
}

static void read_line(Reader *reader, Bytes line) {
    Inclusion *file = current(reader);
    const char *name = str_after(line.data, "#include <");
    reader->name = name ? str_slice(reader->arena, name, strcspn(name, ">\n")) : NULL;
    if (file && line.size && strspn(line.data, " ") == line.size) {
        if (!file->first_gap) file->first_gap = reader->line;
    } else if (file && line.size && !str_starts(line.data, "#include")) {
        file->has_effect = true;
    }
    reader->line++;
}

Inclusions inclusions_read(Arena *arena, Bytes output) {
    Reader reader = {.arena = arena};
    for (const char *line = output.data, *end = line + output.size, *next; line < end; line = next + 1) {
        next = end_of_output_line(line, end);
        LineMarker marker;
        if (read_line_marker(line, &marker))
            read_marker(&reader, marker, line, next + 1);
        else
            read_line(&reader, (Bytes){line, (size_t)(next - line)});
    }
    return reader.all;
}
