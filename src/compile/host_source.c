#include "compile/host_source.h"

#include "source/line_markers.h"
#include "source/narrow/narrow.h"

#include <stdlib.h>

#define WRAPPER "__wrapper__device_stub_"
#define EMPTY_LAUNCH "::cudaLaunchKernel(0, 0, 0, 0, 0, 0);"
// Fails once the wrapper is instantiated, even for code that is never emitted. A local class is dependent.
#define GUARD "cuweld_kernel_was_not_compiled"
#define GUARD_USE "struct cuweld_instance; (void)sizeof(::" GUARD "<cuweld_instance>);"

static const char *next_line(const char *at) {
    at += strcspn(at, "\n");
    return *at ? at + 1 : at;
}

// Whether the lines before `at` can go without changing the number of any line of code.
static bool renumbers_soon(const char *at) {
    while (*at == '\n' || str_starts(at, "#pragma GCC diagnostic")) at = next_line(at);
    LineMarker marker;
    return read_line_marker(at, &marker);
}

// The line after the block that starts at `at`, or NULL if it holds other directives than line markers.
static const char *end_of_disabled(const char *at, size_t *lines) {
    for (*lines = 2, at = next_line(at); *at; at = next_line(at), ++*lines) {
        if (str_starts(at, "#endif\n")) return next_line(at);
        if (str_starts_any(at, LIST("#if", "#el"))) break;
    }
    return NULL;
}

// cudafe++ starts a block with a line marker, unless its line is the next one anyway.
static const char *find_disabled(const char *text) {
    const char *opening = "\n#if 0\n";
    while ((text = strstr(text, opening)) &&
           !str_starts_any(text + strlen(opening), LIST("#", "{ throw \"" DEVICE_BODY_MARK)))
        text++;
    return text;
}

static const char *without_disabled(Arena *arena, const char *text) {
    Buf kept = {.arena = arena};
    for (const char *found; (found = find_disabled(text));) {
        size_t lines;
        const char *block = found + 1, *end = end_of_disabled(block, &lines);
        buf_add(&kept, text, (size_t)(block - text));
        text = block;
        if (!end) continue;
        // Keeps the last newline unread, for a block that follows at once.
        text = end - 1;
        kept.size--;
        if (!renumbers_soon(end))
            while (lines--) buf_add_char(&kept, '\n');
    }
    buf_add_str(&kept, text);
    return buf_str(&kept);
}

bool host_source_rewrite(Arena *arena, Bytes source, Bytes *rewritten) {
    *rewritten = source;
    if (strlen(source.data) != source.size) return !bytes_find(source, WRAPPER);
    const char *text = without_disabled(arena, source.data);
    if (strstr(text, EMPTY_LAUNCH)) {
        text = str_format(arena, "template <class> struct " GUARD ";\n%s",
                          str_replace(arena, text, EMPTY_LAUNCH "}\n", GUARD_USE "}\n"));
        // One that does not end a wrapper may be in a string.
        if (strstr(text, EMPTY_LAUNCH)) return false;
    } else if (strstr(text, WRAPPER)) {
        return false;
    }
    *rewritten = bytes_of(text);
    return true;
}

// Moves the position on from `at` to `end`.
static void follow_lines(const char *at, const char *end, LineMarker *position) {
    while ((at = memchr(at, '\n', (size_t)(end - at)))) {
        LineMarker marker;
        position->line++;
        if (!read_line_marker(++at, &marker)) continue;
        position->line = marker.line - 1;
        if (marker.file.size) position->file = marker.file, position->system = marker.system;
    }
}

bool host_source_restore_bodies(Arena *arena, Bytes source, Bytes bodies, Bytes *restored) {
    Strs list = {0};
    for (const char *at = bodies.data; at < bodies.data + bodies.size; at += strlen(at) + 1)
        strs_add(arena, &list, at);
    Buf out = {.arena = arena};
    LineMarker position = {.file = {"", 0}};
    const char *copied = source.data;
    for (const char *mark; (mark = strstr(copied, "\"" BODY_MARK));) {
        size_t index = strtoul(mark + strlen("\"" BODY_MARK), NULL, 10);
        const char *open = mark, *close = strchr(mark, '}');
        while (open > copied && *open != '{') open--;
        if (index >= list.count || *open != '{' || !close) return false;
        buf_add(&out, copied, (size_t)(open - copied));
        follow_lines(copied, close, &position);
        buf_format(&out, "%s\n# %u \"%.*s\"%s\n", list.items[index], position.line, (int)position.file.size,
                   position.file.data, position.system ? " 3" : "");
        copied = close + 1;
    }
    buf_add(&out, copied, (size_t)(source.data + source.size - copied));
    *restored = buf_bytes(&out);
    return !bytes_find(*restored, BODY_MARK);
}
