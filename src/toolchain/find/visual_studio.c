#include "toolchain/find/visual_studio.h"

#include "base/json.h"
#include "base/path.h"
#include "host/folders.h"
#include "host/probe.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"

static void add_folder(Arena *arena, const Machine *machine, Strs *folders, const char *given) {
    const char *folder = given ? setting_path(arena, machine, given) : NULL;
    if (!folder || !os_is_folder(folder)) return;
    EACH(i, *folders) {
        if (path_equal(folders->items[i], folder)) return;
    }
    strs_add(arena, folders, folder);
}

// The installer keeps a record of each instance, wherever it was put. vswhere.exe reports from the same.
static void add_recorded(Arena *arena, const Machine *machine, Strs *roots) {
    Strs caches = {0};
    for (const char *const *key =
             LIST("SOFTWARE/Policies/Microsoft/VisualStudio/Setup", "SOFTWARE/Microsoft/VisualStudio/Setup");
         *key; key++)
        add_folder(arena, machine, &caches, registry_setting(arena, machine, *key, "CachePath"));
    add_folder(arena, machine, &caches,
               path_join(arena, windows_folder(arena, machine, "ProgramData", "ProgramData"),
                         "Microsoft/VisualStudio/Packages"));
    EACH(i, caches) {
        Strs records = paths_matching(arena, caches.items[i], "_Instances/*/state.json");
        EACH(k, records) {
            Strs paths = json_strings_named(arena, file_text(arena, records.items[k]), "installationPath");
            if (paths.count) add_folder(arena, machine, roots, paths.items[0]);
        }
    }
}

Strs visual_studio_roots(Arena *arena, const Machine *machine) {
    Strs roots = {0}, programs = program_folders(arena, machine);
    add_folder(arena, machine, &roots, setting_get(arena, machine, "VSINSTALLDIR"));
    add_recorded(arena, machine, &roots);
    EACH(i, programs) {
        Strs found = paths_matching(arena, programs.items[i], "Microsoft Visual Studio/*/*");
        EACH(k, found) {
            if (is_digit(*path_name(path_parent(arena, found.items[k]))))
                add_folder(arena, machine, &roots, found.items[k]);
        }
    }
    return roots;
}

// The 32-bit build of the compiler runs out of memory on torch's headers, so it comes second.
static const char *compiler_of_toolset(Arena *arena, const char *toolset) {
    for (const char *const *host = LIST("bin/Hostx64/x64/cl.exe", "bin/Hostx86/x64/cl.exe"); *host; host++)
        if (os_is_file(path_join(arena, toolset, *host))) return path_join(arena, toolset, *host);
    return NULL;
}

const char *toolset_folder(Arena *arena, const char *cl) {
    return path_without_dot_dots(arena, path_join(arena, cl, "../../../.."));
}

Strs visual_studio_compilers(Arena *arena, Strs roots) {
    Strs versions = {0}, compilers = {0};
    EACH(i, roots)
        strs_extend(arena, &versions,
                    os_list_folder(arena, path_join(arena, roots.items[i], "VC/Tools/MSVC")));
    sort_newest_first(&versions);
    EACH(i, versions) {
        EACH(k, roots) {
            const char *cl = compiler_of_toolset(
                arena, str_format(arena, "%s/VC/Tools/MSVC/%s", roots.items[k], versions.items[i]));
            if (cl) strs_add_new(arena, &compilers, cl);
        }
    }
    return compilers;
}

const char *visual_studio_active_compiler(Arena *arena, const Machine *machine) {
    const char *toolset = setting_get(arena, machine, "VCToolsInstallDir");
    const char *cl = toolset ? compiler_of_toolset(arena, setting_path(arena, machine, toolset)) : NULL;
    const char *on_path = cl ? NULL : find_tool(arena, machine, "cl.exe");
    return on_path ? compiler_of_toolset(arena, toolset_folder(arena, on_path)) : cl;
}

const char *visual_studio_compiler_in(Arena *arena, const char *folder) {
    if (!os_is_folder(folder)) return NULL;
    if (os_is_file(path_join(arena, folder, "cl.exe"))) return path_join(arena, folder, "cl.exe");
    Strs toolsets = paths_matching_any(
        arena, folder, LIST("", "..", "../..", "VC/Tools/MSVC/*", "Tools/MSVC/*", "MSVC/*", "14.*"));
    EACH(i, toolsets) {
        const char *cl = compiler_of_toolset(arena, path_without_dot_dots(arena, toolsets.items[i]));
        if (cl) return cl;
    }
    return NULL;
}

Strs windows_kits(Arena *arena, const Machine *machine) {
    Strs kits = {0}, programs = program_folders(arena, machine);
    add_folder(arena, machine, &kits, setting_get(arena, machine, "WindowsSdkDir"));
    add_folder(
        arena, machine, &kits,
        registry_setting(arena, machine, "SOFTWARE/Microsoft/Windows Kits/Installed Roots", "KitsRoot10"));
    add_folder(arena, machine, &kits,
               registry_setting(arena, machine, "SOFTWARE/Microsoft/Microsoft SDKs/Windows/v10.0",
                                "InstallationFolder"));
    EACH(i, programs)
        add_folder(arena, machine, &kits, path_join(arena, programs.items[i], "Windows Kits/10"));
    return kits;
}

const char *visual_cxx_redistributable(Arena *arena, const Machine *machine) {
    const char *version =
        registry_setting(arena, machine, "SOFTWARE/Microsoft/VisualStudio/14.0/VC/Runtimes/x64", "Version");
    return version ? release_text(arena, version_of(version + (*version == 'v'))) : NULL;
}
