#include "source/user_text.h"

#include "base/map.h"
#include "base/path.h"
#include "os/files.h"
#include "source/line_markers.h"
#include "source/lookups.h"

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

// The preprocessor leaves on the earlier line what follows a splice that has no blank beside it.
static bool splices_code_tightly(Bytes source) {
    bool in_directive = false, continued = false;
    for (const char *line = source.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *last = end - (end > line && end[-1] == '\r');
        if (!continued) in_directive = line[strspn(line, " \t")] == '#';
        continued = last > line && last[-1] == '\\';
        if (continued && !in_directive && (last - 1 == line || !is_space(last[-2])) && !is_space(end[1]))
            return true;
    }
    return false;
}

// In either case, for the libraries' own macros such as FMT_HAS_INCLUDE.
static bool probes_by_macro(Arena *arena, Bytes source) {
    Strs names = {0};
    return !add_probed_names(arena, bytes_of(str_lower(arena, source.data)), &names);
}

typedef struct {
    bool asks_line, asks_signature, pragma_has_name, moves_line;
} Traps;

static void read_source(const char *path, UserText *found, Traps *traps) {
    Arena *scratch = arena_new();
    Bytes source = {"", 0};
    if (os_is_file(path)) os_read_file(scratch, path, &source);
    found->asks_location |= bytes_find(source, "source_location") || bytes_find(source, "__builtin_FILE") ||
                            bytes_find(source, "__builtin_COLUMN");
    found->names_file |= found->asks_location || names_own_file(source);
    found->probes_by_macro |= probes_by_macro(scratch, source);
    found->quotes_marker |= may_quote_marker(source);
    traps->asks_line |= bytes_find(source, "__builtin_LINE") || bytes_find(source, "source_location");
    traps->moves_line |= splices_code_tightly(source);
    traps->asks_signature |= bytes_find(source, "__PRETTY_FUNCTION__") != NULL;
    arena_free(scratch);
}

static Strs pragma_words(Arena *arena, const char *line) {
    const char *pragma = str_after(line, "#pragma");
    if (!pragma) return (Strs){0};
    return str_split(arena, str_slice(arena, pragma, strcspn(pragma, "\n")), " \t\r(,)\"");
}

static bool sets_target(Strs pragma) {
    return pragma.count > 1 && str_equal(pragma.items[0], "GCC") &&
           str_in(pragma.items[1], LIST("target", "optimize"));
}

// In other pragmas, clang refuses a macro's name that was left standing.
static bool may_misread_macro(Strs pragma) {
    if (pragma.count < 2 ||
        !str_in(pragma.items[0], LIST("pack", "align", "options", "ms_struct", "weak", "redefine_extname")))
        return false;
    for (size_t i = 1; i < pragma.count; i++)
        if (!is_digit(*pragma.items[i]) && !str_in(pragma.items[i], LIST("push", "pop"))) return true;
    return false;
}

UserText user_text_read(Arena *arena, Bytes text, LibraryDirs libraries, const char *cwd) {
    static bool answers[] = {false, true};
    UserText found = {0};
    Map is_users = {0};
    Traps traps = {0};
    bool in_users = true;
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, '#', (size_t)(end - at))); at++) {
        LineMarker marker;
        if (at > text.data && at[-1] != '\n') continue;
        if (!read_line_marker(at, &marker)) {
            Strs pragma = in_users ? pragma_words(arena, at) : (Strs){0};
            found.sets_target |= sets_target(pragma);
            traps.pragma_has_name |= may_misread_macro(pragma);
            continue;
        }
        if (!marker.file.size) continue;
        const char *key = str_slice(arena, marker.file.data, marker.file.size);
        const bool *known = map_get(&is_users, key);
        if (!known) {
            const char *path = path_absolute(arena, cwd, unescape_marker_file(arena, marker.file));
            known = &answers[!is_users.count || !is_library_header(arena, libraries, path)];
            map_put(arena, &is_users, key, (void *)known);
            if (*known) read_source(path, &found, &traps);
        }
        in_users = *known;
    }
    // The unit that makes a location fixes its column, whichever unit reads it.
    found.asks_column = found.asks_location && (bytes_find(text, "__builtin_source_location") ||
                                                bytes_find(text, "__builtin_COLUMN"));
    found.asks_moved_line = traps.asks_line && traps.moves_line;
    // gcc spells this marker otherwise. clang names a lambda after its file, line and column.
    if (map_get(&is_users, "<command line>")) {
        found.clang_needs_source = traps.asks_line || traps.asks_signature || traps.pragma_has_name;
        found.asks_location |= traps.asks_signature;
        found.names_file |= traps.asks_signature;
    }
    return found;
}
