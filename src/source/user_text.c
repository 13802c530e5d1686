#include "source/user_text.h"

#include "base/map.h"
#include "base/path.h"
#include "os/files.h"
#include "source/line_markers.h"

bool names_own_file(Bytes source) {
    return bytes_find(source, "__FILE__") || bytes_find(source, "__BASE_FILE__");
}

static void read_source(const char *path, bool system, UserText *found) {
    Arena *scratch = arena_new();
    Bytes source = {"", 0};
    if (os_is_file(path)) os_read_file(scratch, path, &source);
    bool location = bytes_find(source, "source_location") || bytes_find(source, "__builtin_FILE");
    found->names_file |= location || names_own_file(source);
    found->asks_location |= location;
    // Installed libraries only define such functions.
    found->asks_column |=
        !system && (bytes_find(source, "__builtin_COLUMN") || (location && bytes_find(source, "column")));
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
            if (*known) read_source(path, marker.system, &found);
        }
        in_users = *known;
    }
    return found;
}
