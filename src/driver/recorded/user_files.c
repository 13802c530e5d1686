#include "driver/recorded/user_files.h"

#include "base/map.h"
#include "base/path.h"
#include "os/files.h"

void user_files_pack(Buf *out, const UserFiles *files) {
    pack_number(out, files->places.count);
    EACH(i, files->places) {
        pack_number(out, files->places.items[i].place.kind);
        pack_str(out, files->places.items[i].place.path);
        pack_number(out, files->places.items[i].owner);
    }
    pack_number(out, files->lookups.count);
    EACH(i, files->lookups) {
        const FileLookup *lookup = &files->lookups.items[i];
        pack_number(out, lookup->place);
        pack_str(out, lookup->name);
        pack_number(out, lookup->exists + 2U * lookup->may_go);
        if (lookup->exists) pack_digest(out, lookup->content);
    }
    pack_strs(out, files->names);
}

UserFiles user_files_unpack(Arena *arena, Unpacker *in) {
    UserFiles files = {0};
    for (uint64_t left = unpack_number(in); left && !in->failed; left--) {
        RecordedPlace place = {.place.kind = (PlaceKind)unpack_number(in)};
        place.place.path = unpack_str(in);
        place.owner = (PlaceOwner)unpack_number(in);
        PUSH(arena, &files.places, place);
    }
    for (uint64_t left = unpack_number(in); left && !in->failed; left--) {
        FileLookup lookup = {.place = (size_t)unpack_number(in)};
        lookup.name = unpack_str(in);
        uint64_t traits = unpack_number(in);
        lookup.exists = traits & 1;
        lookup.may_go = traits & 2;
        if (lookup.exists) lookup.content = unpack_digest(in);
        in->failed |= !lookup.name || (!path_is_absolute(lookup.name) && lookup.place >= files.places.count);
        PUSH(arena, &files.lookups, lookup);
    }
    files.names = unpack_strs(arena, in);
    return files;
}

const char *user_file_path(Arena *arena, LoadPlace place, const char *name) {
    if (!*name) return place.path;
    return path_absolute(arena, place.kind == PLACE_FILE ? path_parent(arena, place.path) : place.path, name);
}

// An environment may move, and its packages with it.
static const char *from_packages(const char *path) {
    const char *rest = strstr(path, "-packages/");
    return rest ? rest : path;
}

static bool is_same_place(LoadPlace a, LoadPlace b) {
    return path_equal(from_packages(a.path), from_packages(b.path));
}

static bool is_gone(const char *path) { return os_file_info(path).kind == FILE_MISSING; }

typedef struct {
    Arena *arena;
    const UserFiles *files;
    const LoadPlace **partners; // what stands for each recorded place here, or NULL if nothing there counts
    Strs *differences;
} Matcher;

static bool pair(Matcher *self, size_t at, const LoadPlace *now) {
    const RecordedPlace *old = &self->files->places.items[at];
    bool same = is_same_place(old->place, *now);
    if (old->place.kind != now->kind || (old->owner == OWNER_TOOL && !same)) {
        strs_add(self->arena, self->differences,
                 difference_text(self->arena, "a path", old->place.path, now->path));
        return false;
    }
    bool left_behind =
        same && (old->owner == OWNER_TOOL || (old->owner != OWNER_PROJECT && is_gone(now->path)));
    if (!left_behind) self->partners[at] = now;
    return true;
}

static void check_shadows(const Matcher *self, LoadPlace place, const Map *known) {
    Arena *arena = self->arena;
    // Most names start with a folder that is not here.
    Strs entries = os_list_folder(arena, place.path);
    Map present = {0};
    EACH(i, entries) map_add(arena, &present, path_folded(arena, entries.items[i]));
    EACH(i, self->files->names) {
        const char *name = self->files->names.items[i];
        const char *first = path_folded(arena, str_slice(arena, name, strcspn(name, "/")));
        if ((entries.count && *name != '.' && !map_get(&present, first)) || map_get(known, name)) continue;
        const char *path = user_file_path(arena, place, name);
        if (os_is_file(path))
            strs_add_new(arena, self->differences, str_format(arena, "%s is new, and may be included", path));
    }
}

static bool is_tools_folder(const UserFiles *files, LoadPlace place) {
    EACH(i, files->places) {
        if (files->places.items[i].owner == OWNER_TOOL && is_same_place(files->places.items[i].place, place))
            return true;
    }
    return false;
}

static bool gave_files(const UserFiles *files, size_t place) {
    EACH(i, files->lookups) {
        if (files->lookups.items[i].place == place && files->lookups.items[i].exists) return true;
    }
    return false;
}

// The variables of an image with compilers name folders that the one without has no use for.
static bool pair_all(Matcher *self, LoadPlaces now) {
    const UserFiles *files = self->files;
    Arena *arena = self->arena;
    size_t next = 0;
    EACH(i, files->places) {
        const RecordedPlace *old = &files->places.items[i];
        bool of_variable = old->place.kind == PLACE_VARIABLE;
        while (of_variable && next < now.count && now.items[next].kind == PLACE_VARIABLE &&
               is_tools_folder(files, now.items[next]))
            next++;
        bool is_next = next < now.count && is_same_place(old->place, now.items[next]);
        if (of_variable && !is_next && !gave_files(files, i)) continue;
        if (next < now.count) {
            if (!pair(self, i, &now.items[next++])) return false;
        } else if (!of_variable || old->owner == OWNER_PROJECT || !is_gone(old->place.path)) {
            strs_add(arena, self->differences, difference_text(arena, "a path", old->place.path, NULL));
            return false;
        }
    }
    for (; next < now.count; next++) {
        if (now.items[next].kind != PLACE_VARIABLE)
            strs_add(arena, self->differences, difference_text(arena, "a path", NULL, now.items[next].path));
        else if (!is_tools_folder(files, now.items[next]))
            check_shadows(self, now.items[next], &(Map){0});
    }
    return true;
}

static void check_lookup(const Matcher *self, const FileLookup *lookup, const char *path, bool may_go) {
    Digest content = {0};
    const char *change = NULL;
    if (!os_is_file(path))
        change = lookup->exists && !may_go ? "is missing" : NULL;
    else if (!lookup->exists)
        change = "is new, and may be included";
    else if (!digest_of_file(path, &content, &(uint64_t){0}))
        change = "cannot be read";
    else if (!digest_equal(content, lookup->content))
        change = "has changed";
    if (change) strs_add_new(self->arena, self->differences, str_format(self->arena, "%s %s", path, change));
}

void user_files_compare(Arena *arena, const UserFiles *files, LoadPlaces now, Strs *differences) {
    Matcher self = {arena, files, NEW_ARRAY(arena, const LoadPlace *, files->places.count), differences};
    if (!pair_all(&self, now)) return;
    Map *known = NEW_ARRAY(arena, Map, files->places.count);
    EACH(i, files->lookups) {
        const FileLookup *lookup = &files->lookups.items[i];
        if (path_is_absolute(lookup->name)) {
            check_lookup(&self, lookup, lookup->name, lookup->may_go);
            continue;
        }
        const LoadPlace *place = self.partners[lookup->place];
        if (!place) continue;
        map_add(arena, &known[lookup->place], lookup->name);
        check_lookup(&self, lookup, user_file_path(arena, *place, lookup->name),
                     lookup->may_go && is_same_place(*place, files->places.items[lookup->place].place));
    }
    EACH(i, files->places) {
        const LoadPlace *place = self.partners[i];
        if (place && (place->kind == PLACE_HEADERS || place->kind == PLACE_VARIABLE))
            check_shadows(&self, *place, &known[i]);
    }
}
