#include "loader/dlls.h"

#include "base/path.h"
#include "loader/loader.h"
#include "loader/wheel_rules.h"
#include "os/files.h"
#include "os/library.h"
#include "os/system.h"

// The first two are names that the loader maps to others, and no files.
static bool is_always_there(const char *lower) {
    return str_starts_any(lower, LIST("api-ms-", "ext-ms-", "vcruntime140.", "vcruntime140_1.")) ||
           str_equal(lower, "python3.dll") ||
           (str_starts(lower, "python3") && is_digit(lower[strlen("python3")]));
}

static bool is_in_system_folder(Arena *arena, const char *name) {
    const char *folder = os_system_folder(arena);
    return folder && os_is_file(path_join(arena, folder, name));
}

static bool is_of_driver(const char *lower) { return str_in(lower, LIST("nvcuda.dll", "nvml.dll")); }

static bool is_of_visual_cxx(const char *lower) {
    return str_starts_any(lower, LIST("msvcp14", "vcomp14", "concrt14", "vcruntime14", "ucrtbased"));
}

bool is_system_dll(Arena *arena, const char *name) {
    const char *lower = str_lower(arena, name);
    return is_always_there(lower) || is_of_driver(lower) || is_in_system_folder(arena, name);
}

bool dll_may_be_absent(Arena *arena, const char *name) {
    const char *lower = str_lower(arena, name);
    return !is_always_there(lower) &&
           (is_of_driver(lower) || is_of_visual_cxx(lower) || !is_in_system_folder(arena, name));
}

static Strs places_for(const DllSearch *search, const char *user, bool with_last_resorts) {
    Arena *arena = search->arena;
    Strs places = {0};
    strs_add(arena, &places, path_parent(arena, user));
    EACH(i, search->folders) strs_add_new(arena, &places, search->folders.items[i]);
    if (os_system_folder(arena)) strs_add(arena, &places, os_system_folder(arena));
    for (size_t i = 0; with_last_resorts && i < search->last_resorts.count; i++)
        strs_add_new(arena, &places, search->last_resorts.items[i]);
    return places;
}

Strs dll_search_places(const DllSearch *search, const Dll *dll) {
    return places_for(search, dll->needed_by, false);
}

static void add_needs(DllSearch *search, const char *binary, const Contents *contents, bool delayed) {
    Arena *arena = search->arena;
    EACH(i, contents->needed) {
        Dll dll = {contents->needed.items[i], NULL, binary, delayed || i >= contents->needed_at_once};
        const char *lower = str_lower(arena, dll.name);
        if (is_always_there(lower) || (search->skips_loaded && os_loaded_library(dll.name)) ||
            !map_add(arena, &search->seen, str_format(arena, "%d%s", dll.delayed, lower)))
            continue;
        Strs places = places_for(search, binary, true);
        bool of_system = false;
        Contents own;
        for (size_t k = 0; k < places.count && !dll.path && !of_system; k++) {
            const char *path = path_join(arena, places.items[k], dll.name);
            if (!os_is_file(path)) continue;
            of_system = path_equal(places.items[k], os_system_folder(arena));
            // The loader passes over a 32-bit file of that name.
            if (!of_system && contents_of_dll(arena, path, &own) && str_equal(own.cpu, contents->cpu))
                dll.path = path;
        }
        if (dll.path) add_needs(search, dll.path, &own, dll.delayed);
        if (!of_system) PUSH(arena, &search->dlls, dll);
    }
}

void dll_search_add(DllSearch *search, const char *binary) {
    Contents contents;
    if (contents_of_dll(search->arena, binary, &contents)) add_needs(search, binary, &contents, false);
}

// Toolkits have lib/x64 with bin, bin/x64 or bin/x86_64; cuDNN has lib/12.6/x64 with bin/12.6.
Strs dll_folders_for(Arena *arena, Strs library_dirs) {
    Strs folders = {0};
    EACH(i, library_dirs) {
        const char *folder = library_dirs.items[i], *lib = folder;
        strs_add_new(arena, &folders, folder);
        for (int up = 0; up < 2 && !path_equal(path_name(lib), "lib"); up++) lib = path_parent(arena, lib);
        if (!path_equal(path_name(lib), "lib")) continue;
        const char *bin = path_join(arena, path_parent(arena, lib), "bin"),
                   *mirror = path_absolute(arena, bin, path_below(folder, lib));
        for (const char *const *each =
                 LIST(mirror, path_equal(mirror, bin) ? bin : path_parent(arena, mirror), bin,
                      path_join(arena, bin, "x64"), path_join(arena, bin, "x86_64"));
             *each; each++)
            if (os_is_folder(*each)) strs_add_new(arena, &folders, *each);
    }
    return folders;
}

const char *dll_remedy(Arena *arena, const char *name) {
    const char *lower = str_lower(arena, name);
    NvidiaWheel wheel;
    if (is_torch_library(lower))
        return strstr(lower, "cuda") ? "install a torch with CUDA; the one on PyPI has none on Windows"
                                     : "install the torch that the binary was built for";
    if (is_of_driver(lower)) return "install the NVIDIA driver";
    if (is_of_visual_cxx(lower))
        return str_ends(lower, "d.dll")
                   ? "it is a debug library, which only Visual Studio has; build without /MDd"
                   : "install the Visual C++ redistributable, with `winget install "
                     "Microsoft.VCRedist.2015+.x64`";
    if (nvidia_wheel_with(arena, name, 0, &wheel))
        return "install the CUDA release or library that has it, or rebuild here";
    return "put it beside the binary, or give its folder among the library folders and rebuild";
}
