#include "host/folders.h"

#include "base/env.h"
#include "base/path.h"
#include "host/platform.h"
#include "host/probe.h"
#include "host/settings.h"
#include "host/version.h"
#include "os/files.h"
#include "os/registry.h"

static void add_matches(Arena *arena, const char *folder, const char *pattern, Strs *paths) {
    const char *star = strchr(pattern, '*');
    if (!star) {
        const char *path = *pattern ? path_join(arena, folder, pattern) : folder;
        if (os_file_info(path).kind != FILE_MISSING) strs_add(arena, paths, path);
        return;
    }
    const char *start = star, *end = star + strcspn(star, "/");
    while (start > pattern && start[-1] != '/') start--;
    const char *parent = path_join(arena, folder, str_slice(arena, pattern, (size_t)(start - pattern)));
    const char *prefix = str_slice(arena, start, (size_t)(star - start));
    const char *suffix = str_slice(arena, star + 1, (size_t)(end - star - 1));
    Strs names = os_list_folder(arena, parent), matching = {0};
    EACH(i, names) {
        const char *rest = path_after(names.items[i], prefix);
        if (rest && str_ends(path_folded(arena, rest), path_folded(arena, suffix)) &&
            names.items[i][0] != '.')
            strs_add(arena, &matching, names.items[i]);
    }
    sort_newest_first(&matching);
    EACH(i, matching) add_matches(arena, path_join(arena, parent, matching.items[i]), end + !!*end, paths);
}

Strs paths_matching_any(Arena *arena, const char *base, const char *const *patterns) {
    Strs paths = {0};
    for (; base && *patterns; patterns++) add_matches(arena, base, *patterns, &paths);
    return paths;
}

Strs paths_matching(Arena *arena, const char *base, const char *pattern) {
    return paths_matching_any(arena, base, LIST(pattern));
}

const char *first_matching(Arena *arena, const char *base, const char *const *patterns) {
    Strs paths = {0};
    for (; base && *patterns && !paths.count; patterns++) add_matches(arena, base, *patterns, &paths);
    return paths.count ? paths.items[0] : NULL;
}

const char *system_root(Arena *arena, const Machine *machine) {
    const char *root = setting_get(arena, machine, "CUWELD_SYSTEM_ROOT");
    return root ? setting_path(arena, machine, root) : "/";
}

const char *own_toolchains_folder(Arena *arena, const Machine *machine) {
    const char *given = setting_get(arena, machine, "CUWELD_TOOLCHAIN_DIR");
    if (given) return setting_path(arena, machine, given);
    const char *data = env_get(machine->env, THIS_PLATFORM->data_variable),
               *home = home_folder(arena, machine);
    if (!data && home) data = path_join(arena, home, ".local/share");
    return data ? path_absolute(arena, machine->cwd, path_join(arena, data, "cuweld/toolchains")) : NULL;
}

Strs own_toolchains(Arena *arena, const Machine *machine) {
    return paths_matching(arena, own_toolchains_folder(arena, machine), TOOLCHAINS_FORMAT "/*");
}

Strs conda_environments(Arena *arena, const Machine *machine) {
    const char *home = home_folder(arena, machine);
    if (!home) return (Strs){0};
    return str_split(arena, file_text(arena, path_join(arena, home, ".conda/environments.txt")), "\r\n");
}

const char *windows_folder(Arena *arena, const Machine *machine, const char *variable,
                           const char *usual_name) {
    const char *root = setting_get(arena, machine, "CUWELD_SYSTEM_ROOT"),
               *given = setting_get(arena, machine, variable);
    return setting_path(arena, machine,
                        given && !root ? given : path_join(arena, root ? root : "C:/", usual_name));
}

Strs program_folders(Arena *arena, const Machine *machine) {
    Strs folders = {0};
    STRS_ADD(arena, &folders, windows_folder(arena, machine, "ProgramFiles", "Program Files"),
             windows_folder(arena, machine, "ProgramFiles(x86)", "Program Files (x86)"));
    return folders;
}

const char *registry_setting(Arena *arena, const Machine *machine, const char *key, const char *name) {
    return setting_get(arena, machine, "CUWELD_SYSTEM_ROOT") ? NULL : os_registry_text(arena, key, name);
}
