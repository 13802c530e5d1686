#include "host/settings.h"

#include "base/env.h"
#include "base/path.h"
#include "host/platform.h"
#include "os/system.h"

const char *setting_text(Arena *arena, const char *value) {
    if (!value) return NULL;
    const char *text = str_trim(arena, value);
    size_t size = strlen(text);
    if (size >= 2 && (*text == '"' || *text == '\'') && strchr(text + 1, *text) == text + size - 1)
        text = str_trim(arena, str_slice(arena, text + 1, size - 2));
    return *text ? text : NULL;
}

const char *setting_get(Arena *arena, const Machine *machine, const char *name) {
    return setting_text(arena, env_get(machine->env, name));
}

const char *home_folder(Arena *arena, const Machine *machine) {
    const char *home = env_get(machine->env, THIS_PLATFORM->home_variable);
    return home ? home : os_home_folder(arena);
}

const char *setting_path(Arena *arena, const Machine *machine, const char *text) {
    const char *home = path_after(text, "~/") ? home_folder(arena, machine) : NULL;
    return path_absolute(arena, machine->cwd, home ? path_join(arena, home, text + 2) : text);
}

Strs setting_folders(Arena *arena, const Machine *machine, const char *name) {
    Strs given = str_split(arena, env_get(machine->env, name), PATH_LIST_SEPARATOR), folders = {0};
    EACH(i, given) {
        const char *folder = ON_WINDOWS ? str_replace(arena, given.items[i], "\"", "") : given.items[i];
        strs_add_new(arena, &folders, setting_path(arena, machine, folder));
    }
    return folders;
}

const char *undo_setting(Arena *arena, const char *origin) {
    if (str_starts(origin, "NVCC_") && str_ends(origin, "_FLAGS"))
        return str_format(arena, "take -ccbin out of %s", origin);
    if (strchr(origin, ' ')) return str_format(arena, "change %s", origin);
    return str_format(arena, *origin == '-' ? "leave out %s" : "unset %s", origin);
}
