#include "exec/portable_paths.h"

#include "base/path.h"
#include "os/files.h"

#include <stdlib.h>

// A package's sources and headers may lie anywhere in it.
static const char *whole_environment(Arena *arena, const char *folder) {
    for (const char *const *name = LIST("/site-packages/", "/dist-packages/"); *name; name++) {
        const char *at = strstr(folder, *name);
        if (at) return str_slice(arena, folder, (size_t)(at - folder) + strlen(*name) - 1);
    }
    return folder;
}

static bool is_outermost(const char *folder, Strs all) {
    EACH(i, all) {
        const char *below = path_below(folder, all.items[i]);
        if (below && *below) return false;
    }
    return true;
}

static const char *below_name(Arena *arena, const char *name, const char *below) {
    return *below ? str_format(arena, "%s/%s", name, below) : name;
}

PortablePaths portable_paths_of(Arena *arena, Strs installed_folders, const char *root) {
    PortablePaths portable = {.root = root};
    Strs spelled = {0}, real = {0}, outermost = {0};
    EACH(i, installed_folders) {
        const char *folder = whole_environment(arena, installed_folders.items[i]);
        const char *resolved = strs_contain(spelled, folder) ? NULL : os_real_path(arena, folder);
        if (!resolved) continue;
        strs_add(arena, &spelled, folder);
        strs_add(arena, &real, resolved);
    }
    EACH(i, real) {
        if (!is_outermost(real.items[i], real) || strs_contain(outermost, real.items[i])) continue;
        strs_add(arena, &outermost, real.items[i]);
        // As the command spells it, so that a link which is pointed elsewhere shows.
        strs_add(arena, &portable.numbered, spelled.items[i]);
    }
    EACH(i, real) {
        EACH(number, outermost) {
            const char *below = path_below(real.items[i], outermost.items[number]);
            if (!below) continue;
            const char *name = below_name(arena, str_format(arena, "<%zu>", number), below);
            PUSH(arena, &portable.spellings, (FolderAlias){spelled.items[i], name});
            PUSH(arena, &portable.spellings, (FolderAlias){real.items[i], name});
            break;
        }
    }
    return portable;
}

const char *portable_paths_hide(Arena *arena, const PortablePaths *portable, const char *path) {
    const FolderAlias *best = NULL;
    EACH(i, portable->spellings) {
        const FolderAlias *place = &portable->spellings.items[i];
        if (path_below(path, place->folder) && (!best || strlen(place->folder) > strlen(best->folder)))
            best = place;
    }
    return best ? below_name(arena, best->name, path_below(path, best->folder)) : path;
}

const char *portable_paths_reveal(Arena *arena, const PortablePaths *portable, const char *hidden) {
    if (path_is_absolute(hidden)) return hidden;
    if (*hidden != '<') return portable->root ? path_absolute(arena, portable->root, hidden) : NULL;
    char *end;
    size_t number = strtoul(hidden + 1, &end, 10);
    if (*end != '>' || number >= portable->numbered.count) return NULL;
    return str_format(arena, "%s%s", portable->numbered.items[number], end + 1);
}

Digest portable_paths_digest(const PortablePaths *portable) {
    Hasher hasher = hash_begin();
    EACH(i, portable->spellings)
        hash_str(&hasher, portable->spellings.items[i].name, portable->spellings.items[i].folder);
    return hash_end(&hasher);
}
