#include "loader/loader.h"

#include "base/path.h"
#include "binary/bytes.h"
#include "host/settings.h"
#include "os/files.h"
#include "os/system.h"

bool is_torch_library(const char *name) {
    return str_starts_any(name, LIST("libc10", "libtorch")) ||
           (str_ends(name, ".dll") && str_starts_any(name, LIST("c10.", "c10_", "torch.", "torch_")));
}

bool is_torch_cxx_symbol(const char *symbol) {
    if (*symbol == '?')
        return strstr(symbol, "@c10@@") || strstr(symbol, "@at@@") || strstr(symbol, "@torch@@");
    return str_starts(symbol, "_Z") &&
           (strstr(symbol, "3c10") || strstr(symbol, "2at6Tensor") ||
            str_starts_any(symbol + strspn(symbol, "_ZNKTVI"), LIST("2at", "5torch", "6caffe2")));
}

bool is_driver_library(const char *name) { return str_starts_any(name, LIST("libcuda.so", "libnvidia-")); }

static Loaded *open_file(Loader *loader, const char *path, const Loaded *parent) {
    Arena *arena = loader->arena;
    const char *real = os_is_file(path) ? os_real_path(arena, path) : NULL;
    Loaded *library = real ? map_get(&loader->by_name, real) : NULL;
    if (!real || library) return library;
    library = NEW(arena, Loaded);
    *library = (Loaded){.path = path, .parent = parent};
    if (!os_map_file(path, &library->file)) return NULL;
    if (!elf_read(arena, library->file, path, &library->elf, &(Error){.arena = arena}) ||
        !str_equal(elf_cpu_name(&library->elf), os_cpu_name())) {
        os_unmap_file(library->file);
        return NULL;
    }
    library->dynamic = dynamic_read(arena, &library->elf);
    map_put(arena, &loader->by_name, real, library);
    if (library->dynamic.soname && !map_get(&loader->by_name, library->dynamic.soname))
        map_put(arena, &loader->by_name, library->dynamic.soname, library);
    PUSH(arena, &loader->loaded, library);
    return library;
}

static void add_run_path(const Loader *loader, const Loaded *library, Strs *folders) {
    Arena *arena = loader->arena;
    Strs entries = str_split(arena, library->dynamic.run_path, ":");
    const char *origin = path_parent(arena, library->path),
               *inside = loader->unpacked ? path_below(origin, loader->unpacked) : NULL;
    EACH(i, entries) {
        const char *entry = str_replace(arena, entries.items[i], "${ORIGIN}", "$ORIGIN");
        strs_add(arena, folders,
                 path_absolute(arena, loader->machine->cwd, str_replace(arena, entry, "$ORIGIN", origin)));
        for (size_t j = 0; inside && str_starts(entry, "$ORIGIN") && j < loader->sites.count; j++) {
            const char *installed = path_join(arena, loader->sites.items[j], inside);
            strs_add(arena, folders,
                     path_without_dot_dots(arena, str_replace(arena, entry, "$ORIGIN", installed)));
        }
    }
}

static Loaded *open_in(Loader *loader, Strs folders, const char *name, const Loaded *parent) {
    Loaded *found = NULL;
    for (size_t i = 0; !found && i < folders.count; i++)
        found = open_file(loader, path_join(loader->arena, folders.items[i], name), parent);
    return found;
}

// What ldconfig writes: a header, then entries that point at a name and a path.
static Loaded *open_from_index(Loader *loader, const char *name, const Loaded *parent) {
    enum { HEADER_SIZE = 48, ENTRY_SIZE = 24 };
    if (!loader->system_index.data) {
        Bytes whole = bytes_of("");
        os_read_file(loader->arena, "/etc/ld.so.cache", &whole);
        const char *start = bytes_find(whole, "glibc-ld.so.cache1.1");
        loader->system_index = bytes_from(whole, start ? (size_t)(start - whole.data) : whole.size);
    }
    Bytes index = loader->system_index;
    Loaded *found = NULL;
    for (uint64_t i = 0; !found && i < bytes_number(index, 20, 4) && i < index.size / ENTRY_SIZE; i++) {
        Bytes entry = bytes_from(index, HEADER_SIZE + i * ENTRY_SIZE);
        const char *path = bytes_string(index, bytes_number(entry, 8, 4));
        if (path && str_equal(bytes_string(index, bytes_number(entry, 4, 4)), name))
            found = open_file(loader, path, parent);
    }
    return found;
}

static Loaded *search(Loader *loader, const char *name, const Loaded *user) {
    Arena *arena = loader->arena;
    if (strchr(name, '/')) return open_file(loader, path_absolute(arena, loader->machine->cwd, name), user);
    Strs folders = {0}, last = {0};
    bool has_own = user->dynamic.run_path && !user->dynamic.inherited;
    for (const Loaded *at = user; at && !has_own; at = at->parent)
        if (at->dynamic.inherited) add_run_path(loader, at, &folders);
    strs_extend(arena, &folders, setting_folders(arena, loader->machine, "LD_LIBRARY_PATH"));
    if (has_own) add_run_path(loader, user, &folders);
    Loaded *found = open_in(loader, folders, name, user);
    if (!found) found = open_from_index(loader, name, user);
    STRS_ADD(arena, &last, str_format(arena, "/usr/lib/%s-linux-gnu", os_cpu_name()), "/usr/lib64", "/lib64",
             "/usr/lib", "/lib");
    strs_extend(arena, &last, loader->last_resorts);
    return found ? found : open_in(loader, last, name, user);
}

static void bring_into_scope(const Loader *loader, Loaded *library) {
    if (!library || !library->is_local) return;
    library->is_local = false;
    EACH(i, library->dynamic.needed)
        bring_into_scope(loader, map_get(&loader->by_name, library->dynamic.needed.items[i]));
}

// The first file added is the program, whose RPATH serves all that it loads.
const Loaded *loader_add(Loader *loader, const char *path) {
    size_t next = loader->loaded.count;
    Loaded *added = open_file(loader, path, next ? loader->loaded.items[0] : NULL);
    bring_into_scope(loader, added);
    for (; next < loader->loaded.count; next++) {
        const Loaded *user = loader->loaded.items[next];
        EACH(i, user->dynamic.needed) {
            const char *name = user->dynamic.needed.items[i];
            Loaded *found = map_get(&loader->by_name, name);
            if (!found) found = search(loader, name, user);
            bring_into_scope(loader, found);
            if (found)
                map_put(loader->arena, &loader->by_name, name, found);
            else
                PUSH(loader->arena, &loader->absent, (Absent){name, user});
        }
    }
    return added;
}

// What these two lack is not the trouble of the binary that is being judged.
void loader_add_python(Loader *loader, const Python *python) {
    const char *real = os_real_path(loader->arena, python->executable);
    if (real) loader_add(loader, real);
    loader->absent.count = 0;
}

void loader_add_torch(Loader *loader, const Torch *torch) {
    // torch loads the first with RTLD_GLOBAL, and the second as Python loads any module.
    loader_add(loader, path_join(loader->arena, torch->library_dir, "libtorch_global_deps.so"));
    size_t global = loader->loaded.count;
    loader_add(loader, path_join(loader->arena, torch->library_dir, "libtorch_python.so"));
    for (size_t i = global; i < loader->loaded.count; i++) loader->loaded.items[i]->is_local = true;
    loader->absent.count = 0;
    strs_add(loader->arena, &loader->last_resorts, torch->library_dir);
}

const Loaded *loader_library(const Loader *loader, const char *name) {
    return map_get(&loader->by_name, name);
}

static const Loaded *definer(const Loader *loader, const char *symbol, bool local) {
    EACH(i, loader->loaded) {
        const Loaded *library = loader->loaded.items[i];
        if (library->is_local == local && dynamic_defines(&library->dynamic, symbol)) return library;
    }
    return NULL;
}

bool loader_defines(const Loader *loader, const char *symbol) { return definer(loader, symbol, false); }

const Loaded *loader_local_definer(const Loader *loader, const char *symbol) {
    return definer(loader, symbol, true);
}

void loader_close(Loader *loader) {
    EACH(i, loader->loaded) os_unmap_file(loader->loaded.items[i]->file);
    loader->loaded.count = 0;
}
