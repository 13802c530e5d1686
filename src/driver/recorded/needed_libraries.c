#include "driver/recorded/needed_libraries.h"

#include "base/path.h"
#include "host/folders.h"
#include "loader/loader.h"
#include "os/files.h"
#include "os/library.h"

// A stub must never be loaded.
static const char *in_own_folders(Arena *arena, const Load *load, const char *name) {
    EACH(i, load->places) {
        LoadPlace place = load->places.items[i];
        const char *folder = place.kind == PLACE_FILE ? path_parent(arena, place.path) : place.path;
        bool is_linked = place.kind == PLACE_LIBRARIES ||
                         (place.kind == PLACE_FILE && strstr(path_name(place.path), ".so"));
        const char *path = path_join(arena, folder, name);
        if (is_linked && !str_ends(folder, "/stubs") && os_is_file(path)) return path;
    }
    return NULL;
}

static const char *in_wheels(Arena *arena, const Load *load, const char *name) {
    EACH(i, load->request->python_path) {
        Strs found = paths_matching(arena, load->request->python_path.items[i],
                                    str_format(arena, "nvidia/*/lib/%s", name));
        if (found.count) return found.items[0];
    }
    return NULL;
}

void open_needed_libraries(Arena *arena, const Load *load, const char *binary) {
    Loader loader = {.arena = arena, .machine = load->machine};
    const Loaded *loaded = ON_WINDOWS ? NULL : loader_add(&loader, binary);
    Strs needed = loaded ? loaded->dynamic.needed : (Strs){0};
    // From the last, since a library is linked before those that it needs.
    for (size_t i = needed.count; i--;) {
        const char *name = needed.items[i], *path = in_own_folders(arena, load, name);
        if (is_torch_library(name) || is_driver_library(name)) continue;
        if (!path && !loader_library(&loader, name)) path = in_wheels(arena, load, name);
        if (path && !os_loaded_library(name)) os_load_library(path);
    }
    loader_close(&loader);
}
