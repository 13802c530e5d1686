#include "compile/msvc_effects.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "flags/msvc_spelling.h"
#include "os/files.h"
#include "toolchain/find/msvc.h"

// They read or write files that nothing lists: precompiled headers, modules, listings, profiles.
static const char *const uncached_options[] = {"Yc",
                                               "Yu",
                                               "Fp",
                                               "FA",
                                               "Fa",
                                               "Fd",
                                               "FR",
                                               "Fr",
                                               "Zi",
                                               "ZI",
                                               "analyze",
                                               "doc",
                                               "reference",
                                               "headerUnit",
                                               "ifc",
                                               "clr",
                                               "showIncludes",
                                               "sourceDependencies",
                                               "external:env:",
                                               NULL};
static const char *const uncached_link_options[] = {
    "map",   "pdb:",    "implib:",       "useprofile", "genprofile",
    "ltcg:", "verbose", "manifestfile:", "linkrepro",  NULL};

static bool is_linker(Strs command) { return path_equal(path_name(command.items[0]), "link.exe"); }

static void note_path(Arena *arena, const Plan *plan, FlagEffects *effects, Strs *list, const char *path) {
    effects->uses_cwd |= !path_is_absolute(path);
    strs_add_new(arena, list, path_absolute(arena, plan->cwd, path));
}

static void read_compiler_options(Arena *arena, const Plan *plan, FlagEffects *effects) {
    Strs words = effects->words;
    EACH(i, words) {
        const char *option = is_msvc_option(words.items[i]) ? words.items[i] + 1 : "", *value;
        const char *next = i + 1 < words.count ? words.items[i + 1] : "";
        if ((value = str_after(option, "I")) || (value = str_after(option, "external:I")))
            note_path(arena, plan, effects, &effects->include_dirs, *value ? value : next);
        else if ((value = str_after(option, "FI")))
            effects->uses_cwd |= !path_is_absolute(*value ? value : next);
        else if (str_starts_any(option, uncached_options))
            effects->uncached = words.items[i];
        effects->debug_info |= str_equal(option, "Z7");
    }
}

const char *msvc_find_library(Arena *arena, const FlagEffects *effects, const char *name) {
    if (!*path_suffix(name)) name = str_format(arena, "%s.lib", name);
    EACH(i, effects->library_dirs) {
        const char *path = path_absolute(arena, effects->library_dirs.items[i], name);
        if (os_is_file(path)) return path;
    }
    return NULL;
}

// link.exe looks in its current folder first. So it runs in the user's only if something is to be found
// there.
static void read_linker_options(Arena *arena, const Plan *plan, FlagEffects *effects) {
    Strs words = effects->words, files = {0};
    *effects =
        (FlagEffects){.words = words, .named_files = effects->named_files, .uses_cwd = effects->uses_cwd};
    EACH(i, words) {
        const char *word = words.items[i], *lower = str_lower(arena, word), *colon = strchr(word, ':');
        bool is_option = is_msvc_option(word) && !str_starts(word, "//");
        if (is_option && str_starts(lower + 1, "libpath:"))
            note_path(arena, plan, effects, &effects->library_dirs, colon + 1);
        else if (is_option && str_starts_any(lower + 1, uncached_link_options))
            effects->uncached = word;
        else if (!is_option || colon)
            strs_add(arena, &files, is_option ? colon + 1 + (colon[1] == '@') : word);
    }
    Strs folders = msvc_search_folders(arena, plan->env, "LIB");
    EACH(i, folders) note_path(arena, plan, effects, &effects->library_dirs, folders.items[i]);
    EACH(i, files) {
        if (!msvc_find_library(arena, effects, files.items[i]) &&
            os_is_file(path_join(arena, plan->cwd, files.items[i])))
            note_path(arena, plan, effects, &effects->named_files, files.items[i]);
    }
    effects->libraries = files;
    if (effects->uses_cwd) {
        Strs all = {0};
        strs_add(arena, &all, plan->cwd);
        strs_extend(arena, &all, effects->library_dirs);
        effects->library_dirs = all;
    }
}

FlagEffects msvc_flag_effects(Arena *arena, const Plan *plan, Strs command, bool is_nvcc) {
    bool links = is_linker(command);
    Strs words = strs_copy(arena, command);
    for (const char *const *name = links ? LIST("LINK", "_LINK_") : LIST("CL", "_CL_"); *name; name++)
        if (env_get(plan->env, *name)) shell_split(arena, env_get(plan->env, *name), &words);
    // The folders that gcc's variables name mean nothing here.
    Strs env = {0};
    EACH(i, plan->env) {
        if (path_after(plan->env.items[i], "NVCC_")) strs_add(arena, &env, plan->env.items[i]);
    }
    FlagEffects effects = flag_effects(arena, words, is_nvcc, (Strs){0}, env, plan->cwd);
    if (links) {
        read_linker_options(arena, plan, &effects);
        return effects;
    }
    read_compiler_options(arena, plan, &effects);
    for (const char *const *name = LIST("INCLUDE", "EXTERNAL_INCLUDE"); *name; name++) {
        Strs folders = msvc_search_folders(arena, plan->env, *name);
        EACH(i, folders) note_path(arena, plan, &effects, &effects.include_dirs, folders.items[i]);
    }
    // For nvlink, which reads x.lib where it is given -lx.
    EACH(i, effects.libraries) {
        if (str_ends(effects.libraries.items[i], ".a"))
            effects.libraries.items[i] =
                str_format(arena, "%s.lib", path_stem(arena, effects.libraries.items[i] + strlen("lib")));
    }
    return effects;
}
