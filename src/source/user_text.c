#include "source/user_text.h"

#include "base/map.h"
#include "base/path.h"
#include "os/files.h"
#include "source/line_markers.h"

bool names_own_file(Bytes source) {
    return bytes_find(source, "__FILE__") || bytes_find(source, "__BASE_FILE__");
}

// The tuned path reads line markers without knowing about raw strings.
static bool may_quote_marker(Bytes source) {
    if (!bytes_find(source, "R\"")) return false;
    for (const char *at = source.data; (at = strstr(at, "\n# ")); at++)
        if (is_digit(at[3]) && str_starts(at + 3 + strspn(at + 3, "0123456789"), " \"")) return true;
    return false;
}

static void read_source(const char *path, UserText *found) {
    Arena *scratch = arena_new();
    Bytes source = {"", 0};
    if (os_is_file(path)) os_read_file(scratch, path, &source);
    found->asks_location |= bytes_find(source, "source_location") || bytes_find(source, "__builtin_FILE") ||
                            bytes_find(source, "__builtin_COLUMN");
    found->names_file |= found->asks_location || names_own_file(source);
    found->quotes_marker |= may_quote_marker(source);
    arena_free(scratch);
}

static bool sets_target(Arena *arena, const char *line) {
    const char *pragma = str_after(line, "#pragma");
    if (!pragma || !str_starts(pragma + strspn(pragma, " \t"), "GCC")) return false;
    Strs words = str_split(arena, str_slice(arena, pragma, strcspn(pragma, "\n")), " \t(\"");
    return words.count > 1 && str_in(words.items[1], LIST("target", "optimize"));
}

UserText user_text_read(Arena *arena, Bytes text, LibraryDirs libraries, const char *cwd) {
    static bool answers[] = {false, true};
    UserText found = {0};
    Map is_users = {0};
    bool in_users = true;
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, '#', (size_t)(end - at))); at++) {
        LineMarker marker;
        if (at > text.data && at[-1] != '\n') continue;
        if (!read_line_marker(at, &marker)) {
            found.sets_target |= in_users && sets_target(arena, at);
            continue;
        }
        if (!marker.file.size) continue;
        const char *key = str_slice(arena, marker.file.data, marker.file.size);
        const bool *known = map_get(&is_users, key);
        if (!known) {
            const char *path = path_absolute(arena, cwd, unescape_marker_file(arena, marker.file));
            known = &answers[!is_users.count || !is_library_header(arena, libraries, path)];
            map_put(arena, &is_users, key, (void *)known);
            if (*known) read_source(path, &found);
        }
        in_users = *known;
    }
    // The unit that makes a location fixes its column, whichever unit reads it.
    found.asks_column = found.asks_location && (bytes_find(text, "__builtin_source_location") ||
                                                bytes_find(text, "__builtin_COLUMN"));
    return found;
}
