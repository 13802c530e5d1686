#include "diagnose/doctor/package.h"

#include "base/path.h"
#include "host/interpreter.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/python.h"

// The folder may be a home folder, or hold a data set.
enum { DEEPEST = 8, MOST_ENTRIES = 100000 };

bool environment_open(Environment *environment, Error *error) {
    Arena *arena = environment->arena;
    const Machine *machine = environment->machine;
    const char *interpreter = python_find(arena, machine, environment->needs.python, "--python", error);
    if (!interpreter) return false;
    Facts facts = probe_facts(arena, machine, python_probe(arena, machine, interpreter));
    environment->python = python_from_facts(arena, facts, (Strs){0}, error);
    if (environment->python) environment->torch = torch_find(arena, machine, environment->python);
    return environment->python;
}

static bool is_searched(Arena *arena, const char *folder) {
    const char *name = path_name(folder);
    return *name != '.' && !str_in(name, LIST("build", "__pycache__", "site-packages", "node_modules")) &&
           !os_is_file(path_join(arena, folder, "pyvenv.cfg")) &&
           !os_is_folder(path_join(arena, folder, "conda-meta"));
}

Strs files_below(Arena *arena, const char *folder, bool (*wanted)(const char *name)) {
    Strs files = {0}, level = {0};
    size_t entries = 0;
    strs_add(arena, &level, folder);
    for (int depth = 0; depth < DEEPEST; depth++) {
        Strs next = {0};
        for (size_t i = 0; i < level.count && entries < MOST_ENTRIES; i++) {
            Strs names = os_list_folder(arena, level.items[i]);
            entries += names.count;
            EACH(j, names) {
                const char *path = path_join(arena, level.items[i], names.items[j]);
                FileKind kind = os_file_info(path).kind;
                if (kind == FILE_REGULAR && wanted(names.items[j])) strs_add(arena, &files, path);
                if (kind == FILE_FOLDER && is_searched(arena, path)) strs_add(arena, &next, path);
            }
        }
        level = next;
    }
    return files;
}

bool is_binary_name(const char *name) {
    const char *versioned = strstr(name, ".so.");
    return str_in(path_suffix(name), LIST(".so", ".pyd", ".dll")) || (versioned && is_digit(versioned[4]));
}

const char *module_of_binary(Arena *arena, const char *site, const char *path) {
    const char *below = path_below(path, site);
    if (!below) return NULL;
    size_t size = (size_t)(path_name(below) - below) + strcspn(path_name(below), ".");
    return str_replace(arena, str_slice(arena, below, size), "/", ".");
}

static bool is_python_file(const char *name) { return str_ends(name, ".py") || is_binary_name(name); }

ModuleFiles module_files(const Environment *environment, Strs sites, const char *module) {
    Arena *arena = environment->arena;
    ModuleFiles files = {0};
    const char *relative = str_replace(arena, module, ".", "/");
    for (size_t i = 0; i < sites.count && !files.importable; i++) {
        const char *stem = path_join(arena, sites.items[i], relative), *folder = path_parent(arena, stem);
        // A folder of stubs or of C++ sources imports, as a module with nothing in it.
        if (os_is_folder(stem) && files_below(arena, stem, is_python_file).count) files.importable = stem;
        Strs names = os_list_folder(arena, folder);
        EACH(j, names) {
            const char *suffix = str_after(names.items[j], path_name(stem));
            if (!suffix || *suffix != '.') continue;
            if (str_in(suffix, LIST(".py", ".pyc", ON_WINDOWS ? ".pyd" : ".so", ".abi3.so",
                                    environment->python->module_suffix)))
                files.importable = path_join(arena, folder, names.items[j]);
            else if (is_binary_name(suffix))
                files.for_other_python = path_join(arena, folder, names.items[j]);
        }
    }
    return files;
}

Strs package_sites(const Environment *environment, const FoundPackage *package) {
    Strs sites = {0};
    EACH(i, package->locations)
        strs_add_new(environment->arena, &sites,
                     path_parent(environment->arena, package->locations.items[i]));
    if (environment->folder) strs_add_new(environment->arena, &sites, environment->folder);
    strs_extend(environment->arena, &sites, environment->python->search_path);
    return sites;
}

static bool is_binary_or_cu(const char *name) { return is_binary_name(name) || path_is_cu(name); }

static void add_files(Arena *arena, FoundPackage *package, Strs files) {
    EACH(i, files) {
        if (path_is_cu(files.items[i]))
            package->has_cu_files = true;
        else if (is_binary_name(files.items[i]))
            strs_add_new(arena, &package->binaries, files.items[i]);
    }
}

static FoundPackage package_from_facts(Arena *arena, Facts facts) {
    const char *module = fact_get(facts, "module"), *installed = fact_get(facts, "installed");
    FoundPackage package = {.module = module,
                            .name = str_slice(arena, module, strcspn(module, ".")),
                            .facts = facts,
                            .locations = fact_all(arena, facts, "location")};
    package.is_installed_copy = installed && strs_contain(package.locations, installed);
    if (installed && !package.is_installed_copy) package.hidden = installed;
    Strs recorded = package.is_installed_copy ? fact_all(arena, facts, "recorded") : (Strs){0};
    add_files(arena, &package, recorded);
    EACH(i, package.locations) {
        const char *location = package.locations.items[i];
        // Many distributions share a folder without __init__.py, such as NVIDIA's.
        bool shared = recorded.count && !os_is_file(path_join(arena, location, "__init__.py"));
        if (os_is_file(location))
            add_files(arena, &package, (Strs){&location, 1, 0});
        else if (!shared)
            add_files(arena, &package, files_below(arena, location, is_binary_or_cu));
    }
    return package;
}

bool packages_find(const Environment *environment, Strs names, FoundPackages *packages, Error *error) {
    Arena *arena = environment->arena;
    Command command = {
        .argv = python_script_command(arena, environment->python->executable, SCRIPT_FIND_PACKAGES),
        .env = environment->machine->env};
    strs_add(arena, &command.argv, environment->folder ? environment->folder : "");
    strs_extend(arena, &command.argv, names);
    Completed done;
    if (!os_run(arena, environment->machine->processes, &command, &done, error)) return false;
    if (done.status)
        return fail(error, ERR_PYTHON_NOT_FOUND,
                    "%s cannot list its packages, which needs Python 3.9 or later: %s",
                    environment->python->executable, first_error_line(arena, &done));
    Facts facts = facts_split(arena, done.out, '\0');
    for (size_t start = 0, end; start < facts.count; start = end) {
        for (end = start + 1; end < facts.count && !str_starts(facts.items[end], "module=");) end++;
        if (str_starts(facts.items[start], "module="))
            PUSH(arena, packages, package_from_facts(arena, (Facts){facts.items + start, end - start, 0}));
    }
    return true;
}
