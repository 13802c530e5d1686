#include "toolchain/find/search.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/folders.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"
#include "os/system.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/visual_studio.h"

const char *program_named(Arena *arena, const Machine *machine, const char *setting) {
    const char *whole = find_tool(arena, machine, setting);
    Strs words = {0};
    if (whole || !shell_split(arena, setting, &words)) return whole;
    EACH(i, words) {
        if (!is_launcher(words.items[i])) return find_tool(arena, machine, words.items[i]);
    }
    return NULL;
}

static const char *compiler_in(Arena *arena, const char *folder) {
    if (THIS_PLATFORM->uses_msvc) return visual_studio_compiler_in(arena, folder);
    return first_matching(arena, folder,
                          LIST("g++", "bin/g++", "*-conda-linux-gnu-g++", "bin/*-conda-linux-gnu-g++",
                               "clang++", "bin/clang++", "c++"));
}

// Only the C++ driver links the C++ library.
const char *compiler_named(Arena *arena, const Machine *machine, const char *setting) {
    const char *program = program_named(arena, machine, setting);
    if (!program) return compiler_in(arena, setting_path(arena, machine, setting));
    const char *cxx = compiler_for_cxx(arena, program);
    return cxx ? cxx : program;
}

static void add(Arena *arena, Inventory *inventory, const char *cxx, const char *origin, bool named) {
    FileInfo info = cxx ? os_file_info(cxx) : (FileInfo){0};
    if (!info.executable) return;
    EACH(i, inventory->compilers) {
        if (is_same_file(os_file_info(inventory->compilers.items[i].path), info)) return;
    }
    PUSH(arena, &inventory->compilers, (CompilerCandidate){.path = cxx, .origin = origin, .named = named});
}

// "14.39", "msvc-14.39", the compiler's own "19.39", or "msvc" for any.
static bool read_toolset(const char *text, Pin *pin) {
    const char *rest = str_starts(text, "msvc") ? text + strlen("msvc") : text;
    if (rest[strspn(rest, " -=@v0123456789.")]) return false;
    pin->family = "msvc";
    pin->version_parts = version_read(rest + strspn(rest, " -=@v"), &pin->version);
    if (pin->version.major == 19) pin->version.major = 14;
    return true;
}

// "gcc-13", "gcc 13" or "clang" for one that is installed under another name or off PATH.
static bool read_family_and_version(Arena *arena, Pin *pin) {
    const char *text = str_lower(arena, pin->value);
    if (THIS_PLATFORM->uses_msvc) return read_toolset(text, pin);
    for (const char *const *name = LIST("clang++", "clang", "gcc", "g++"); *name; name++) {
        const char *rest = str_after(text, *name);
        if (!rest || rest[strspn(rest, " -=@0123456789.")]) continue;
        pin->family = **name == 'c' ? "clang" : "gcc";
        pin->version_parts = version_read(rest + strspn(rest, " -=@"), &pin->version);
        return true;
    }
    return false;
}

static void add_named(Arena *arena, const Machine *machine, Inventory *inventory, Pin *pin) {
    // "gcc 13" is not gcc with an argument.
    bool spaced = strchr(pin->value, ' ') && read_family_and_version(arena, pin);
    const char *cxx = spaced ? NULL : compiler_named(arena, machine, pin->value);
    add(arena, inventory, cxx, pin->origin, true);
    if (cxx || read_family_and_version(arena, pin)) return;
    HostCompiler *missing = NEW(arena, HostCompiler);
    missing->cxx = pin->value;
    missing->defect = (Objection){ERR_HOST_COMPILER_NOT_FOUND,
                                  str_format(arena, "%s is %s, which is not a program%s", pin->origin,
                                             pin->value, path_has_folder(pin->value) ? "" : " on PATH")};
    PUSH(arena, &inventory->compilers, (CompilerCandidate){pin->value, pin->origin, true, missing});
}

static void add_defaults(Arena *arena, const Machine *machine, Inventory *inventory, bool one) {
    if (THIS_PLATFORM->uses_msvc) {
        add(arena, inventory, visual_studio_active_compiler(arena, machine), "the developer prompt", false);
        if (one && inventory->compilers.count) return;
        Strs found = visual_studio_compilers(arena, visual_studio_roots(arena, machine));
        for (size_t i = 0; i < found.count && !(one && i); i++)
            add(arena, inventory, found.items[i], "Visual Studio", false);
        return;
    }
    for (const char *const *name = LIST("CXX", "CC"); *name; name++) {
        const char *value = setting_get(arena, machine, *name);
        const char *cxx = value ? compiler_named(arena, machine, value) : NULL;
        if (cxx && strstr(path_name(cxx), "++")) add(arena, inventory, cxx, *name, false);
    }
    for (const char *const *name = LIST("g++", "c++"); *name && !(one && inventory->compilers.count); name++)
        add(arena, inventory, find_tool(arena, machine, *name), "PATH", false);
}

void search_first_compilers(Arena *arena, const Machine *machine, const Needs *needs,
                            Constraints *constraints, Inventory *inventory) {
    constraints->compiler = choice_of_host_compiler(arena, machine, needs, constraints);
    if (constraints->compiler.origin)
        add_named(arena, machine, inventory, &constraints->compiler);
    else
        add_defaults(arena, machine, inventory, true);
}

// [TRIPLE-]DRIVER[-VERSION], where a triple is this machine's: cross compilers are of no use.
static bool is_driver_name(const char *name, const char *driver, const char *cpu) {
    const char *found = strstr(name, driver);
    if (!found) return false;
    const char *rest = found + strlen(driver);
    if (rest[strspn(rest, "-.0123456789")]) return false;
    return found == name || (found[-1] == '-' && str_starts(name, cpu) && strstr(name, "-linux-") &&
                             !strstr(name, "musl") && !strstr(name, "x32"));
}

// Plain names first, so that the shortest of a program's names is the one kept.
static Facts list_compilers(Arena *arena, const Machine *machine, const void *folder) {
    (void)machine;
    Strs names = os_list_folder(arena, folder), found = {0};
    EACH(i, names) {
        if (is_driver_name(names.items[i], "g++", os_cpu_name()) ||
            is_driver_name(names.items[i], "clang++", os_cpu_name()))
            strs_add(arena, &found, names.items[i]);
    }
    sort_newest_first(&found);
    Facts facts = {0};
    facts_watch(arena, &facts, folder);
    for (int rank = 0; rank < 4; rank++) {
        EACH(i, found) {
            const char *name = found.items[i];
            if (rank ==
                (str_starts(name, os_cpu_name()) ? 2 + !!strstr(name, "conda_cos") : !str_ends(name, "++")))
                fact_add(arena, &facts, strstr(name, "clang") ? "clang" : "gcc",
                         path_join(arena, folder, name));
        }
    }
    return facts;
}

typedef struct {
    Strs folders, origins;
} CompilerFolders;

static void add_places(Arena *arena, CompilerFolders *places, Strs prefixes, const char *below,
                       const char *origin) {
    EACH(i, prefixes) {
        const char *folder = below ? path_join(arena, prefixes.items[i], below) : prefixes.items[i];
        if (strs_contain(places->folders, folder) || !os_is_folder(folder)) continue;
        strs_add(arena, &places->folders, folder);
        strs_add(arena, &places->origins, origin);
    }
}

static CompilerFolders compiler_places(Arena *arena, const Machine *machine, const Inventory *inventory) {
    CompilerFolders places = {0};
    Strs prefixes = setting_folders(arena, machine, "CONDA_PREFIX"), roots = {0};
    if (inventory->python) strs_add(arena, &prefixes, inventory->python->prefix);
    EACH(i, inventory->toolkits)
        strs_add(arena, &roots, path_parent(arena, inventory->toolkits.items[i].path));
    add_places(arena, &places, setting_folders(arena, machine, "PATH"), NULL, "PATH");
    add_places(arena, &places, prefixes, "bin", "the environment");
    add_places(arena, &places, roots, NULL, "beside nvcc");
    add_places(arena, &places, own_toolchains(arena, machine), "bin", "cuweld's toolchains");
    Strs standard = paths_matching_any(
        arena, system_root(arena, machine),
        LIST("usr", "usr/local", "opt/rh/*/root/usr", "opt/gcc*", "usr/local/gcc*", "usr/lib/llvm-*"));
    add_places(arena, &places, standard, "bin", "a standard place");
    add_places(arena, &places, conda_environments(arena, machine), "bin", "a conda environment");
    return places;
}

// Every gcc comes before any clang: nvcc and the frameworks' own builds are tested with it most.
void search_all_compilers(Arena *arena, const Machine *machine, Inventory *inventory) {
    add_defaults(arena, machine, inventory, false);
    inventory->has_all_compilers = true;
    if (THIS_PLATFORM->uses_msvc) return;
    CompilerFolders places = compiler_places(arena, machine, inventory);
    Probe *probes = NEW_ARRAY(arena, Probe, places.folders.count);
    EACH(i, places.folders) {
        Hasher key = cache_key("compilers in a folder");
        hash_str(&key, "folder", places.folders.items[i]);
        probes[i] =
            (Probe){.key = hash_end(&key), .look = list_compilers, .subject = places.folders.items[i]};
    }
    probes_run(arena, machine, probes, places.folders.count);
    for (const char *const *family = LIST("gcc", "clang"); *family; family++) {
        EACH(i, places.folders) {
            Strs found = fact_all(arena, probes[i].facts, *family);
            EACH(k, found) {
                if (!is_launcher(os_real_path(arena, found.items[k])))
                    add(arena, inventory, found.items[k], places.origins.items[i], false);
            }
        }
    }
}
