#include "diagnose/doctor/package_source.h"

#include "base/path.h"
#include "base/shell.h"
#include "diagnose/explain/log.h"
#include "os/files.h"

enum { DEEPEST_IN_TREE = 2 }; // a package lies in the tree's folder, or in its src or python

static bool is_build_script(const char *name) { return str_in(name, LIST("setup.py", "pyproject.toml")); }

static bool has_build_script(Arena *arena, const char *folder) {
    return os_is_file(path_join(arena, folder, "setup.py")) ||
           os_is_file(path_join(arena, folder, "pyproject.toml"));
}

// setup.py is read as text, since running it could start a build.
static SourceTree read_tree(Arena *arena, const char *folder) {
    const char *text = str_format(arena, "%s\n%s", file_text(arena, path_join(arena, folder, "setup.py")),
                                  file_text(arena, path_join(arena, folder, "pyproject.toml")));
    Log script = log_read(arena, bytes_of(text));
    SourceTree tree = {.folder = folder};
    for (const char *const *pattern = LIST("xtension(\"%\"", "name = \"%\""); *pattern; pattern++)
        for (Match match = {0}; log_find(arena, &script, match.end, *pattern, &match);)
            strs_add_new(arena, &tree.names, match.captures[0]);
    tree.compiles = log_has(arena, &script, "Extension\next_modules\nscikit_build\nmesonpy\ncuweld");
    tree.uses_cuda = tree.compiles && log_has(arena, &script, "CUDA\n.cu\"") &&
                     files_below(arena, folder, path_is_cu).count;
    return tree;
}

static const char *own_tree(Arena *arena, const FoundPackage *package) {
    const char *source = package->is_installed_copy ? fact_get(package->facts, "source") : NULL;
    if (source && has_build_script(arena, source)) return source;
    const char *folder = package->locations.items[0];
    if (strstr(folder, "-packages/")) return NULL;
    for (int i = 0; i <= DEEPEST_IN_TREE; i++, folder = path_parent(arena, folder))
        if (has_build_script(arena, folder)) return folder;
    return NULL;
}

SourceTrees source_trees(const Environment *environment, const FoundPackage *package) {
    Arena *arena = environment->arena;
    const char *root = package->locations.count ? own_tree(arena, package) : environment->folder;
    // Research code often has no setup.py but those of its extensions.
    if (!root && package->locations.count && !package->is_installed_copy) root = environment->folder;
    Strs scripts = root ? files_below(arena, root, is_build_script) : (Strs){0}, folders = {0};
    EACH(i, scripts) strs_add_new(arena, &folders, path_parent(arena, scripts.items[i]));
    SourceTrees trees = {0};
    EACH(i, folders) PUSH(arena, &trees, read_tree(arena, folders.items[i]));
    return trees;
}

const SourceTree *source_tree_declaring(Arena *arena, SourceTrees trees, const char *module) {
    const char *last = strrchr(module, '.'), *package = str_slice(arena, module, strcspn(module, "."));
    EACH(i, trees) {
        if (trees.items[i].compiles && strs_contain(trees.items[i].names, module)) return &trees.items[i];
    }
    // Some scripts put the name together from its parts.
    for (size_t i = 0; last && i < trees.count; i++) {
        const SourceTree *tree = &trees.items[i];
        if (tree->compiles && strs_contain(tree->names, last + 1) &&
            os_is_folder(path_join(arena, tree->folder, package)))
            return tree;
    }
    return NULL;
}

static const char *folder_as_typed(const Environment *environment, const char *folder) {
    const char *below = path_below(folder, environment->machine->cwd);
    return shell_quote(environment->arena, !below   ? folder
                                           : *below ? str_format(environment->arena, "./%s", below)
                                                    : ".");
}

const char *rebuild_remedy(const Environment *environment, const FoundPackage *package,
                           const SourceTree *tree, const char *options, bool wheel_will_do) {
    Arena *arena = environment->arena;
    Facts facts = package->is_installed_copy ? package->facts : (Facts){0};
    const char *python = environment->needs.python, *url = fact_get(facts, "url"),
               *name = fact_get(facts, "distribution");
    const char *command = str_format(arena, "cuweld install %s%s%s%s", python ? "--python " : "",
                                     python ? shell_quote(arena, python) : "", python ? " " : "", options);
    if (tree) {
        // Python imports from the tree itself, so the binaries must be built there.
        bool in_place = package->locations.count && path_below(package->locations.items[0], tree->folder);
        const char *stale = path_join(arena, tree->folder, "build");
        return str_format(arena, "%srun `%s%s%s`",
                          os_is_folder(stale)
                              ? str_format(arena, "delete %s, and ", folder_as_typed(environment, stale))
                              : "",
                          command, in_place ? "-e " : "", folder_as_typed(environment, tree->folder));
    }
    if (url && !str_ends(url, ".whl"))
        return str_format(arena, "run `%s--force-reinstall --no-deps %s`", command, shell_quote(arena, url));
    if (!name || url || fact_get(facts, "source"))
        return str_format(arena, "get its source, and run `%s.` in that folder", command);
    const char *version = fact_get(facts, "version"),
               *release = shell_quote(
                   arena,
                   version ? str_format(arena, "%s==%.*s", name, (int)strcspn(version, "+"), version) : name);
    if (wheel_will_do) return str_format(arena, "run `%s--force-reinstall --no-deps %s`", command, release);
    return str_format(arena,
                      "run `%s--force-reinstall --no-deps --no-binary %s %s`, or give that command its "
                      "repository's URL if the index has no source for it",
                      command, shell_quote(arena, name), release);
}
