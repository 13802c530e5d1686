#include "install/project_tree.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/probe.h"
#include "os/files.h"

// A project's folder may hold its data sets too.
enum { DEEPEST_FOLDER = 10, MOST_ENTRIES = 50000 };

Strs project_files(Arena *arena, const char *folder, const char *const *suffixes, size_t most) {
    Strs level = {0}, found = {0};
    strs_add(arena, &level, folder);
    for (size_t depth = 0, seen = 0; depth < DEEPEST_FOLDER; depth++) {
        Strs next = {0};
        for (size_t i = 0; i < level.count && seen < MOST_ENTRIES && found.count < most; i++) {
            Strs names = os_list_folder(arena, level.items[i]);
            if (depth && (strs_contain(names, "pyvenv.cfg") || strs_contain(names, "conda-meta"))) continue;
            for (size_t j = 0; j < names.count && seen++ < MOST_ENTRIES; j++) {
                const char *name = names.items[j], *path = path_join(arena, level.items[i], name);
                if (*name == '.' || str_in(name, LIST("build", "__pycache__"))) continue;
                if (os_is_folder(path))
                    strs_add(arena, &next, path);
                else if (str_in(path_suffix(name), suffixes) && found.count < most)
                    strs_add(arena, &found, path);
            }
        }
        level = next;
    }
    return found;
}

const char *project_cuda_source(Arena *arena, const char *folder) {
    Strs sources = project_files(arena, folder, LIST(".cu"), 1);
    return sources.count ? path_below(sources.items[0], folder) : NULL;
}

static const char *submodules_in(Arena *arena, const char *root) {
    Strs lines = str_split(arena, file_text(arena, path_join(arena, root, ".gitmodules")), "\r\n"),
         empty = {0}, clones = {0};
    const char *path = NULL, *url = NULL;
    EACH(i, lines) {
        const char *line = str_trim(arena, lines.items[i]), *value = strchr(line, '=');
        if (*line == '[') path = url = NULL;
        if (!value || !str_starts_any(line, LIST("path", "url"))) continue;
        *(*line == 'p' ? &path : &url) = str_replace(arena, str_trim(arena, value + 1), "\"", "");
        if (!path || !url || os_list_folder(arena, path_join(arena, root, path)).count) continue;
        strs_add(arena, &empty, path);
        strs_add_format(arena, &clones, "git clone %s %s", shell_quote(arena, url),
                        shell_quote(arena, path_join(arena, root, path)));
    }
    if (!empty.count) return NULL;
    // An archive of a repository has the list, but not the commits that it means.
    bool is_clone = os_file_info(path_join(arena, root, ".git")).kind != FILE_MISSING;
    return str_format(arena, "the git submodule%s %s %s empty; run `%s`", empty.count > 1 ? "s" : "",
                      strs_join(arena, empty, ", "), empty.count > 1 ? "are" : "is",
                      is_clone ? str_format(arena, "git -C %s submodule update --init --recursive",
                                            shell_quote(arena, root))
                               : strs_join(arena, clones, " && "));
}

const char *project_empty_submodules(Arena *arena, const char *folder) {
    for (; strlen(folder) > 1; folder = path_parent(arena, folder)) {
        const char *found = submodules_in(arena, folder);
        if (found || os_is_folder(path_join(arena, folder, ".git"))) return found;
    }
    return NULL;
}
