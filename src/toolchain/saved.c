#include "toolchain/saved.h"

#include "base/path.h"
#include "host/settings.h"
#include "host/version.h"
#include "os/files.h"

#define KEYS                                                                                                 \
    LIST("version", "python", "cuda", "cudnn", "nccl", "tensorrt", "compiler", "host_compiler", "arch",      \
         "cpu_flags", "config")

Preference preference_for(Preferences preferences, const char *key) {
    for (size_t i = preferences.count; i--;)
        if (str_equal(preferences.items[i].key, key)) return preferences.items[i];
    return (Preference){0};
}

// A comment starts a line or follows a space, so a '#' within a path is text.
static const char *without_comment(Arena *arena, const char *line) {
    char quote = 0;
    const char *at = line;
    for (; *at; at++) {
        bool starts_word = at == line || is_space(at[-1]) || at[-1] == '=';
        if (*at == quote)
            quote = 0;
        else if (!quote && starts_word && (*at == '"' || *at == '\''))
            quote = *at;
        else if (!quote && starts_word && *at == '#')
            break;
    }
    return str_trim(arena, str_slice(arena, line, (size_t)(at - line)));
}

static bool read_line(Arena *arena, const char *line, int number, Preferences *saved, Error *error) {
    // Text from a web page has no-break spaces, which only a path could mean.
    if (!strchr(line, '/')) line = str_replace(arena, line, "\xc2\xa0", " ");
    const char *equals = strchr(line, '=');
    if (!equals)
        return fail(error, ERR_CONFIG_INVALID, "line %d of " SAVED_FILE " is not NAME = VALUE: %s", number,
                    line);
    const char *key = str_lower(arena, str_trim(arena, str_slice(arena, line, (size_t)(equals - line))));
    if (!str_starts(key, SAVED_FEATURE_PREFIX)) key = str_replace(arena, key, "-", "_");
    const char *value = setting_text(arena, equals + 1);
    if (value) PUSH(arena, saved, (Preference){key, value, str_format(arena, "%s in " SAVED_FILE, key)});
    if (str_in(key, KEYS) || str_starts(key, SAVED_FEATURE_PREFIX)) return true;
    Strs keys = {0};
    strs_add_list(arena, &keys, KEYS);
    fail(error, ERR_CONFIG_INVALID, "line %d of " SAVED_FILE " sets '%s', which is not a setting", number,
         key);
    if (str_nearest(key, keys)) return error_cause(error, "did you mean %s?", str_nearest(key, keys));
    return error_cause(error, "the settings are %s and " SAVED_FEATURE_PREFIX "NAME",
                       strs_join(arena, keys, ", "));
}

static bool read_text(Arena *arena, Bytes content, Preferences *saved, Error *error) {
    if (strlen(content.data) != content.size)
        return fail(error, ERR_CONFIG_INVALID,
                    SAVED_FILE " is not UTF-8 text; it may have been saved as UTF-16");
    const char *at = content.data + (str_starts(content.data, "\xef\xbb\xbf") ? 3 : 0);
    for (int number = 1; *at; number++) {
        size_t size = strcspn(at, "\r\n");
        const char *line = without_comment(arena, str_slice(arena, at, size));
        at += size + (str_starts(at + size, "\r\n") ? 2 : at[size] != '\0');
        if (*line && !read_line(arena, line, number, saved, error)) return false;
    }
    return !saved->count || preference_for(*saved, "version").value ||
           fail(error, ERR_CONFIG_INVALID, SAVED_FILE " has no line `version = %d`", SAVED_VERSION);
}

bool saved_read(Arena *arena, const Machine *machine, Preferences *saved, Error *error) {
    *saved = (Preferences){0};
    const char *path = path_join(arena, machine->cwd, SAVED_FILE);
    Bytes content;
    if (!os_is_file(path)) return true;
    if (!os_read_file(arena, path, &content))
        return fail(error, ERR_IO, "cannot read %s: %s", path, os_last_error(arena));
    Preferences read = {0};
    bool readable = read_text(arena, content, &read, error);
    // A later format may be why a line cannot be read.
    const char *version = preference_for(read, "version").value, *end;
    if (version && (leading_number(version, &end) != SAVED_VERSION || *end)) {
        fail(error, ERR_CONFIG_INVALID, SAVED_FILE " has version %s, and this cuweld reads version %d",
             version, SAVED_VERSION);
        return error_hint(error, "update cuweld, or delete the file and run `cuweld configure`");
    }
    if (readable) *saved = read;
    return readable || error_hint(error, "correct it, or delete it and run `cuweld configure`");
}
