#include "toolchain/find/search.h"

#include "base/path.h"
#include "host/folders.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"
#include "os/registry.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    Inventory *inventory;
} Search;

// nvcc finds its files from its own folder, so it must not be run through a link.
static bool add(const Search *search, const char *nvcc, const char *origin, bool named) {
    const char *real = nvcc && os_file_info(nvcc).executable ? os_real_path(search->arena, nvcc) : NULL;
    if (!real || is_launcher(real)) return false;
    EACH(i, search->inventory->toolkits) {
        if (str_equal(search->inventory->toolkits.items[i].path, real)) return true;
    }
    PUSH(search->arena, &search->inventory->toolkits, (ToolkitCandidate){real, origin, .named = named});
    return true;
}

static void add_matches(const Search *search, const char *base, const char *pattern, const char *origin) {
    Strs found = paths_matching(search->arena, base, pattern);
    EACH(i, found) add(search, found.items[i], origin, false);
}

static void add_from_variable(const Search *search, const char *name, const char *pattern) {
    add_matches(search, setting_get(search->arena, search->machine, name), pattern, name);
}

// The nvcc that someone means by a toolkit's root, one of its folders or the program itself.
static const char *nvcc_at(Arena *arena, const char *path) {
    if (os_file_info(path).executable) return path;
    const char *nvcc = first_matching(arena, path,
                                      LIST("bin/nvcc" EXE, "nvcc" EXE, "cu*/bin/nvcc" EXE,
                                           "compilers/bin/nvcc", THIS_PLATFORM->conda_nvcc));
    if (nvcc) return nvcc;
    const char *parent = path_parent(arena, path);
    if (str_in(path_name(path), LIST("lib", "lib64", "include", "targets", "x64", "libnvvp")) ||
        str_ends(parent, "/targets"))
        return os_is_folder(path) ? nvcc_at(arena, parent) : NULL;
    return NULL;
}

static const char *why_no_nvcc(Arena *arena, const char *path) {
    if (strchr(path, THIS_PLATFORM->variable_sign))
        return "does not exist; the variable in it was not expanded";
    if (os_is_file(path)) return "is not a program";
    if (!os_is_folder(path)) return "does not exist";
    bool runtime = paths_matching(arena, path, THIS_PLATFORM->cuda_runtime_pattern).count;
    return runtime ? "holds CUDA's runtime libraries but no nvcc" : "holds no bin/nvcc";
}

// `export CUDA_HOME=$CUDA_HOME:/usr/local/cuda` is common, so the value may be a list.
static void add_named(const Search *search, const Pin *pin) {
    Arena *arena = search->arena;
    const char *path = setting_path(arena, search->machine, pin->value);
    if (add(search, nvcc_at(arena, path), pin->origin, true)) return;
    Strs items = str_split(arena, pin->value, PATH_LIST_SEPARATOR ";");
    EACH(i, items) {
        if (add(search, nvcc_at(arena, setting_path(arena, search->machine, items.items[i])), pin->origin,
                true))
            return;
    }
    if (add(search, program_named(arena, search->machine, pin->value), pin->origin, true)) return;
    const char *text =
        str_format(arena, "%s is %s, which %s", pin->origin, pin->value, why_no_nvcc(arena, path));
    Toolkit *missing = NEW(arena, Toolkit);
    missing->defect = (Objection){ERR_TOOLKIT_NOT_FOUND, text};
    PUSH(arena, &search->inventory->toolkits, (ToolkitCandidate){path, pin->origin, true, missing});
}

int cuda_version_read(Arena *arena, const char *value, Version *version) {
    const char *text = str_lower(arena, value), *rest = text + strspn(text, "cudav-=_ ");
    if (rest[strspn(rest, "0123456789.x*")]) return 0;
    int parts = version_read(rest, version);
    if (parts != 1 || version->major < 100) return parts;
    *version = (Version){version->major / 10, version->major % 10, 0};
    return 2;
}

// NVIDIA's installer for Windows gives each toolkit a variable such as CUDA_PATH_V12_6.
static bool names_installed_toolkit(const char *entry) {
    return ON_WINDOWS && path_after(entry, "CUDA_PATH_V");
}

// It also points CUDA_PATH at whichever it installed last. That is not a choice that the user made.
static bool was_set_by_installer(const Machine *machine, const char *name, const char *value) {
    for (size_t i = 0; str_equal(name, "CUDA_PATH") && i < machine->env.count; i++) {
        const char *entry = machine->env.items[i], *equals = strchr(entry, '=');
        if (equals && names_installed_toolkit(entry) && path_equal(equals + 1, value)) return true;
    }
    return false;
}

static Pin read_pin(Arena *arena, const Machine *machine, const Needs *needs) {
    Pin pin = {.origin = "--cuda", .value = setting_text(arena, needs->cuda)};
    for (const char *const *name = LIST("CUDACXX", "CUDA_HOME", "CUDA_PATH"); *name && !pin.value; name++) {
        const char *value = choice_variable(arena, machine, needs, *name);
        // CMake lets CUDACXX name clang, which says nothing about the toolkit.
        if (value && !strstr(path_name(value), "clang") && !was_set_by_installer(machine, *name, value))
            return (Pin){.origin = *name, .value = value};
    }
    if (!pin.value) pin = choice_preferred(needs, "cuda");
    if (pin.value && !nvcc_at(arena, setting_path(arena, machine, pin.value)))
        pin.version_parts = cuda_version_read(arena, pin.value, &pin.version);
    return pin;
}

void search_first_toolkits(Arena *arena, const Machine *machine, const Needs *needs, Constraints *constraints,
                           Inventory *inventory) {
    Search search = {arena, machine, inventory};
    Pin pin = constraints->toolkit = read_pin(arena, machine, needs);
    if (pin.version_parts) return;
    if (pin.origin)
        add_named(&search, &pin);
    else if (ON_WINDOWS && choice_variable(arena, machine, needs, "CUDA_PATH"))
        add_from_variable(&search, "CUDA_PATH", "bin/nvcc.exe");
    else
        add(&search, find_tool(arena, machine, "nvcc"), "PATH", false);
}

static void add_from_settings(const Search *search) {
    for (const char *const *name = LIST("CUDACXX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDAToolkit_ROOT");
         *name; name++) {
        Strs folders = setting_folders(search->arena, search->machine, *name);
        EACH(i, folders) {
            const char *nvcc = nvcc_at(search->arena, folders.items[i]);
            if (nvcc && path_equal(path_name(nvcc), "nvcc" EXE)) add(search, nvcc, *name, false);
        }
    }
    Strs path = setting_folders(search->arena, search->machine, "PATH");
    EACH(i, path) add_matches(search, path.items[i], "nvcc" EXE, "PATH");
}

static void add_from_windows_installer(const Search *search) {
    Arena *arena = search->arena;
    const Machine *machine = search->machine;
    const char *key = "SOFTWARE/NVIDIA Corporation/GPU Computing Toolkit/CUDA";
    Strs names = {0}, versions = os_registry_subkeys(arena, key);
    EACH(i, machine->env) {
        const char *entry = machine->env.items[i];
        if (names_installed_toolkit(entry))
            strs_add(arena, &names, str_slice(arena, entry, strcspn(entry, "=")));
    }
    sort_newest_first(&names);
    sort_newest_first(&versions);
    EACH(i, names) add_from_variable(search, names.items[i], "bin/nvcc.exe");
    EACH(i, versions)
        add_matches(search,
                    registry_setting(arena, machine, path_join(arena, key, versions.items[i]), "InstallDir"),
                    "bin/nvcc.exe", "the registry");
    add_matches(search, program_folders(arena, machine).items[0],
                "NVIDIA GPU Computing Toolkit/CUDA/v*/bin/nvcc.exe", "a standard place");
}

void search_all_toolkits(Arena *arena, const Machine *machine, Inventory *inventory) {
    const Search search = {arena, machine, inventory};
    const char *of_conda = THIS_PLATFORM->conda_nvcc, *of_wheels = "nvidia/cu*/bin/nvcc" EXE;
    const Python *python = inventory->python;
    add_from_settings(&search);
    if (python) {
        add_matches(&search, python->prefix, of_conda, "Python's environment");
        EACH(i, python->search_path)
            add_matches(&search, python->search_path.items[i], of_wheels, "Python's packages");
    }
    add_from_variable(&search, "CONDA_PREFIX", of_conda);
    if (ON_WINDOWS) add_from_windows_installer(&search);
    Strs roots = paths_matching_any(arena, system_root(arena, machine), THIS_PLATFORM->toolkit_folders);
    EACH(i, roots) add_matches(&search, roots.items[i], "bin/nvcc" EXE, "a standard place");
    add_from_variable(&search, "NVHPC_ROOT", "cuda/*/bin/nvcc" EXE);
    add_matches(&search, setting_get(arena, machine, "HOME"), "cuda*/bin/nvcc" EXE, "the home folder");
    Strs own = own_toolchains(arena, machine), environments = conda_environments(arena, machine);
    EACH(i, own) {
        add_matches(&search, own.items[i], "bin/nvcc" EXE, "cuweld's toolchains");
        add_matches(&search, own.items[i], of_wheels, "cuweld's toolchains");
    }
    EACH(i, environments) add_matches(&search, environments.items[i], of_conda, "a conda environment");
    inventory->has_all_toolkits = true;
}
