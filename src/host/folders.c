#include "host/folders.h"

#include "base/env.h"
#include "base/path.h"
#include "host/probe.h"
#include "os/files.h"
#include "os/registry.h"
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

static const char *home_folder(Arena *arena, const Machine *machine) {
    const char *home = env_get(machine->env, ON_WINDOWS ? "USERPROFILE" : "HOME");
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

Strs paths_matching(Arena *arena, const char *base, const char *pattern) {
    Strs paths = {0};
    if (base) add_matches(arena, base, pattern, &paths);
    return paths;
}

const char *system_root(Arena *arena, const Machine *machine) {
    const char *root = setting_get(arena, machine, "CUWELD_SYSTEM_ROOT");
    return root ? setting_path(arena, machine, root) : "/";
}

const char *own_toolchains_folder(Arena *arena, const Machine *machine) {
    const char *given = setting_get(arena, machine, "CUWELD_TOOLCHAIN_DIR");
    if (given) return setting_path(arena, machine, given);
    const char *data = env_get(machine->env, ON_WINDOWS ? "LOCALAPPDATA" : "XDG_DATA_HOME"),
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

bool is_launcher(const char *program) {
    for (const char *const *name = LIST("ccache", "sccache", "distcc", "icecc", "buildcache");
         program && *name; name++) {
        const char *rest = path_after(path_name(program), *name);
        if (rest && (!*rest || path_equal(rest, EXE))) return true;
    }
    return false;
}

const char *find_tool(Arena *arena, const Machine *machine, const char *name) {
    const char *path = os_find_program(arena, machine->env,
                                       path_has_folder(name) ? setting_path(arena, machine, name) : name);
    if (!path || !is_launcher(os_real_path(arena, path))) return path;
    Strs folders = setting_folders(arena, machine, "PATH");
    EACH(i, folders) {
        path = path_join(arena, folders.items[i], path_name(name));
        if (os_file_info(path).executable && !is_launcher(os_real_path(arena, path))) return path;
    }
    return NULL;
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
