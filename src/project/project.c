#include "project/project.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/folders.h"
#include "host/settings.h"
#include "os/files.h"
#include "toolchain/arch.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    const Project *project;
    Settings *settings;
    Error *error;
} Reader;

static void add(Reader *self, const char *key, const char *value) {
    PUSH(self->arena, self->settings, (Setting){key, value});
}

static bool read_list(Reader *self, const Toml *value, const char *key) {
    Strs items = {0};
    if (!toml_strings(self->arena, value, &items, self->error)) return false;
    EACH(i, items) add(self, key, items.items[i]);
    return true;
}

// A string is a command line; the items of a list are arguments.
static bool read_flags(Reader *self, const Toml *value, const char *key) {
    if (value->type != TOML_STRING) return read_list(self, value, key);
    add(self, str_format(self->arena, "%ss", key), value->text);
    return shell_split(self->arena, value->text, &(Strs){0}) ||
           toml_fail(value, self->error, "has a quote that is not closed");
}

static bool read_switch(Reader *self, const Toml *value, const char *key) {
    add(self, key, str_equal(value->text, "true") ? "1" : "0");
    return toml_expect(value, TOML_BOOLEAN, self->error);
}

static bool read_defines(Reader *self, const Toml *value, const char *key) {
    if (value->type != TOML_TABLE) return read_list(self, value, key);
    EACH(i, value->members) {
        const Toml *macro = &value->members.items[i];
        if (!macro->text) return toml_expect(macro, TOML_STRING, self->error);
        const char *text = macro->type != TOML_BOOLEAN ? macro->text : macro->text[0] == 't' ? "1" : "0";
        add(self, key, str_format(self->arena, "%s=%s", macro->key, text));
    }
    return true;
}

// `**/` stands for any number of folders.
static void expand(Arena *arena, const char *folder, const char *pattern, Strs *paths) {
    enum { LONGEST_PATH = 4096 }; // ends a loop of links
    const char *deep = strstr(pattern, "**/");
    if (!deep) {
        strs_extend(arena, paths, paths_matching(arena, folder, pattern));
        return;
    }
    Strs starts = paths_matching(arena, folder, str_slice(arena, pattern, (size_t)(deep - pattern)));
    EACH(i, starts) {
        if (!os_is_folder(starts.items[i]) || strlen(starts.items[i]) > LONGEST_PATH) continue;
        expand(arena, starts.items[i], deep + strlen("**/"), paths);
        expand(arena, starts.items[i], str_format(arena, "*/%s", deep), paths);
    }
}

static bool read_paths(Reader *self, const Toml *value, const char *key) {
    Arena *arena = self->arena;
    const char *root = self->project->root;
    Strs given = {0};
    if (!toml_strings(arena, value, &given, self->error)) return false;
    EACH(i, given) {
        const char *pattern = str_replace(arena, given.items[i], "\\", "/");
        Strs paths = {0};
        if (!strchr(pattern, '*') || os_file_info(path_join(arena, root, pattern)).kind != FILE_MISSING) {
            add(self, key, pattern);
            continue;
        }
        expand(arena, root, pattern, &paths);
        if (!paths.count) return toml_fail(value, self->error, "has \"%s\", which matches nothing", pattern);
        strs_sort(&paths);
        EACH(j, paths) {
            const char *path = path_absolute(arena, root, paths.items[j]), *below = path_below(path, root);
            add(self, key, below ? below : path);
        }
    }
    return true;
}

bool project_arch_list(Arena *arena, const Toml *value, const char *separator, const char **list,
                       Error *error) {
    Strs words = {0};
    const Toml *items = value->type == TOML_ARRAY ? value->members.items : value;
    for (size_t i = 0; i < (value->type == TOML_ARRAY ? value->members.count : 1); i++) {
        if (!items[i].text) return toml_expect(&items[i], TOML_STRING, error);
        strs_add(arena, &words, items[i].text);
    }
    *list = strs_join(arena, words, separator);
    return arch_request_read(arena, *list, value->address, &(ArchRequest){0}, error);
}

static bool read_archs(Reader *self, const Toml *value, const char *key) {
    const char *list = NULL;
    if (!project_arch_list(self->arena, value, ";", &list, self->error)) return false;
    // The environment comes before what is saved in a file.
    if (!setting_get(self->arena, self->machine, "CUDAARCHS") &&
        !setting_get(self->arena, self->machine, "TORCH_CUDA_ARCH_LIST")) {
        add(self, key, list);
        add(self, "arch_is_default", "1");
    }
    return true;
}

static bool read_framework(Reader *self, const Toml *value, const char *key) {
    add(self, key, str_equal(value->text, "torch") ? "1" : "0");
    return toml_check_choice(value, LIST("auto", "torch"), self->error);
}

static bool read_abi3(Reader *self, const Toml *value, const char *key) {
    add(self, key, value->text);
    return toml_expect(value, TOML_STRING, self->error) &&
           (request_set(self->arena, &(Request){0}, key, value->text, self->error) ||
            toml_fail(value, self->error, "must be the oldest Python to support, such as \"3.10\""));
}

static const struct {
    const char *name, *key;
    bool (*read)(Reader *self, const Toml *value, const char *key);
} build_keys[] = {
    {"sources", "source", read_paths},
    {"include-dirs", "include_dir", read_paths},
    {"defines", "define", read_defines},
    {"libraries", "library", read_list},
    {"library-dirs", "library_dir", read_paths},
    {"cflags", "cflag", read_flags},
    {"cuda-flags", "cuda_flag", read_flags},
    {"ldflags", "ldflag", read_flags},
    {"arch", "arch", read_archs},
    {"instances", "instance", read_list},
    {"framework", "with_torch", read_framework},
    {"abi3", "abi3", read_abi3},
    {"rdc", "rdc", read_switch},
    {"debug", "debug", read_switch},
    {"lineinfo", "lineinfo", read_switch},
};

// Their names, for toml_check_keys.
#define BUILD_KEYS                                                                                           \
    "sources", "include-dirs", "defines", "libraries", "library-dirs", "cflags", "cuda-flags", "ldflags",    \
        "arch", "instances", "framework", "abi3", "rdc", "debug", "lineinfo"

bool project_add_settings(Arena *arena, const Machine *machine, const Project *project, const Toml *table,
                          Settings *settings, Error *error) {
    Reader self = {arena, machine, project, settings, error};
    for (size_t i = 0; i < COUNT_OF(build_keys); i++) {
        const Toml *value = toml_get(table, build_keys[i].name);
        if (value && !build_keys[i].read(&self, value, build_keys[i].key)) return false;
    }
    return true;
}

bool settings_apply(Arena *arena, Settings settings, Request *request, Error *error) {
    EACH(i, settings) {
        if (str_equal(settings.items[i].key, "arch")) request->arch = NULL;
        if (!request_set(arena, request, settings.items[i].key, settings.items[i].value, error)) return false;
    }
    return true;
}

// As setuptools has it: by the longest entry of package-dir, else where it looks for packages.
static const char *package_folder_of(Arena *arena, const Project *project, const char *name) {
    const Toml *setuptools = toml_get(toml_get(&project->document, "tool"), "setuptools"),
               *packages = toml_get(setuptools, "packages"),
               *where = toml_get(toml_get(packages, "find"), "where");
    const char *base = "";
    if (where && where->members.count == 1 && where->members.items[0].text)
        base = where->members.items[0].text;
    else if (!packages && !toml_get(setuptools, "py-modules") &&
             os_is_folder(path_join(arena, project->root, "src")))
        base = "src";
    Strs parts = str_split(arena, name, ".");
    for (size_t i = 0; i < parts.count; i++) {
        const Toml *entry =
            toml_get(toml_get(setuptools, "package-dir"), strs_join(arena, (Strs){parts.items, i, 0}, "."));
        if (entry && entry->text)
            base = entry->text;
        else if (i)
            base = *base ? path_join(arena, base, parts.items[i - 1]) : parts.items[i - 1];
    }
    return path_absolute(arena, project->root, *base ? base : ".");
}

static bool is_dotted_name(const char *name) {
    for (bool at_start = true;; at_start = *name++ == '.') {
        if (at_start && (!is_word_char(*name) || is_digit(*name))) return false;
        if (*name != '.' && !is_word_char(*name)) return !*name;
    }
}

static bool read_extension(Arena *arena, const Machine *machine, Project *project, const Toml *table,
                           Error *error) {
    const Toml *name = toml_get(table, "name"), *kind = toml_get(table, "kind");
    if (!toml_check_keys(table, LIST("name", "kind", BUILD_KEYS), error) ||
        !toml_expect(name, TOML_STRING, error) ||
        !toml_check_choice(kind, LIST("module", "shared", "exe"), error))
        return false;
    if (!name) return toml_fail(table, error, "needs a name, such as name = \"my_package.kernels\"");
    if (!is_dotted_name(name->text))
        return toml_fail(name, error, "is \"%s\", which Python cannot import", name->text);
    EACH(i, project->extensions) {
        if (str_equal(project->extensions.items[i].name, name->text))
            return toml_fail(name, error, "is \"%s\", as an earlier extension's is", name->text);
    }
    Extension extension = {.name = name->text, .folder = package_folder_of(arena, project, name->text)};
    const char *dot = strrchr(name->text, '.');
    PUSH(arena, &extension.settings, (Setting){"name", dot ? dot + 1 : name->text});
    PUSH(arena, &extension.settings, (Setting){"project", project->document.file});
    PUSH(arena, &extension.settings, (Setting){"extension", name->text});
    if (kind) PUSH(arena, &extension.settings, (Setting){"kind", kind->text});
    if (!project_add_settings(arena, machine, project, project->table, &extension.settings, error) ||
        !project_add_settings(arena, machine, project, table, &extension.settings, error))
        return false;
    PUSH(arena, &project->extensions, extension);
    return toml_get(table, "sources") || toml_get(project->table, "sources") ||
           toml_fail(table, error, "needs sources, such as sources = [\"src/kernels.cu\"]");
}

const char *project_find(Arena *arena, const char *folder) {
    for (;; folder = path_parent(arena, folder)) {
        const char *path = path_join(arena, folder, "pyproject.toml");
        if (os_is_file(path)) return path;
        if (strlen(folder) <= 1) return NULL;
    }
}

static bool fail_without_extension(const Project *project, Error *error) {
    fail(error, ERR_PROJECT_INVALID, "%s describes no extension", project->document.file);
    return error_hint(error, "add a [[tool.cuweld.extensions]] table with a name and sources");
}

bool project_read_any(Arena *arena, const Machine *machine, const char *python, const char *path,
                      Project *project, Error *error) {
    path = path_absolute(arena, machine->cwd, path);
    *project = (Project){.root = path_parent(arena, path)};
    if (!toml_read(arena, machine, python, path, &project->document, error)) return false;
    project->table = toml_get(toml_get(&project->document, "tool"), "cuweld");
    const Toml *extensions = toml_get(project->table, "extensions");
    if (!toml_check_keys(project->table, LIST("extensions", "features", "presets", BUILD_KEYS), error))
        return false;
    if (!extensions) return true;
    if (extensions->type == TOML_ARRAY && !extensions->members.count)
        return fail_without_extension(project, error);
    if (!toml_expect(extensions, TOML_ARRAY, error))
        return error_hint(error, "start each extension with [[tool.cuweld.extensions]], in double brackets");
    EACH(i, extensions->members) {
        if (!read_extension(arena, machine, project, &extensions->members.items[i], error)) return false;
    }
    return true;
}

bool project_read(Arena *arena, const Machine *machine, const char *python, const char *path,
                  Project *project, Error *error) {
    return project_read_any(arena, machine, python, path, project, error) &&
           (project->extensions.count || fail_without_extension(project, error));
}
