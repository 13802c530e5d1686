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

Places places_of(Arena *arena, Strs installed_folders, const char *root) {
    Places places = {.root = root};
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
        strs_add(arena, &places.numbered, spelled.items[i]);
    }
    EACH(i, real) {
        size_t number = 0;
        while (!path_below(real.items[i], outermost.items[number])) number++;
        const char *name = below_name(arena, str_format(arena, "<%zu>", number),
                                      path_below(real.items[i], outermost.items[number]));
        PUSH(arena, &places.spellings, (Place){spelled.items[i], name});
        PUSH(arena, &places.spellings, (Place){real.items[i], name});
    }
    return places;
}

const char *places_hide(Arena *arena, const Places *places, const char *path) {
    const Place *best = NULL;
    EACH(i, places->spellings) {
        const Place *place = &places->spellings.items[i];
        if (path_below(path, place->folder) && (!best || strlen(place->folder) > strlen(best->folder)))
            best = place;
    }
    return best ? below_name(arena, best->name, path_below(path, best->folder)) : path;
}

const char *places_reveal(Arena *arena, const Places *places, const char *hidden) {
    if (path_is_absolute(hidden)) return hidden;
    if (*hidden != '<') return places->root ? path_absolute(arena, places->root, hidden) : NULL;
    char *end;
    size_t number = strtoul(hidden + 1, &end, 10);
    if (*end != '>' || number >= places->numbered.count) return NULL;
    return str_format(arena, "%s%s", places->numbered.items[number], end + 1);
}

Digest places_digest(const Places *places) {
    Hasher hasher = hash_begin();
    EACH(i, places->spellings)
        hash_str(&hasher, places->spellings.items[i].name, places->spellings.items[i].folder);
    return hash_end(&hasher);
}
