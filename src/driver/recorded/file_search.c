#include "driver/recorded/file_search.h"

#include "base/map.h"
#include "base/path.h"
#include "os/files.h"
#include "plan/installed.h"
#include "source/lookups.h"

#define NO_PLACE SIZE_MAX
// The compilers search it, but people keep their own headers there. Python's may lie below it.
#define LOCAL_HEADERS "/usr/local/include"

// A folder in which a file's own includes are looked for first.
typedef struct {
    size_t place;
    const char *prefix; // "" or ends in a slash
} Neighbourhood;

typedef struct {
    Arena *arena;
    const Load *load;
    const BuildTraces *traces;
    UserFiles *files;
    Strs tool_dirs;
    Map names, lookups, scanned, covered, guessed;
    size_t names_done, lookups_done;
    // A macro may hide a name. Then all that looks like one in a directive is tried where that happens.
    VEC(Neighbourhood) doubtful;
    Strs guesses;
    const char *reason;
} FileSearch;

static bool is_shared_library(const char *path) {
    return str_in(path_suffix(path), LIST(".so", ".dll")) || strstr(path_name(path), ".so.");
}

static bool is_binary(const char *path) {
    return is_shared_library(path) ||
           str_in(path_suffix(path), LIST(".a", ".o", ".lib", ".obj", ".gch", ".pch"));
}

static PlaceOwner owner_of(const FileSearch *self, const char *given) {
    const Machine *machine = self->load->machine;
    const char *path = path_without_dot_dots(self->arena, given), *real = os_real_path(self->arena, given);
    Strs tool_dirs = self->tool_dirs;
    if (path_below(path, machine->cache.entries) || path_below_any(path, tool_dirs) ||
        (real && path_below_any(real, tool_dirs)))
        return OWNER_TOOL;
    if (path_is_installed(path, (Strs){0}) || path_below(path, LOCAL_HEADERS)) return OWNER_PACKAGE;
    bool in_project = (self->traces->root && path_below(path, self->traces->root)) ||
                      (!str_equal(machine->cwd, "/") && path_below(path, machine->cwd));
    return in_project ? OWNER_PROJECT : OWNER_OUTSIDE;
}

static bool holds_headers(const RecordedPlace *place) {
    return place->owner != OWNER_TOOL &&
           (place->place.kind == PLACE_HEADERS || place->place.kind == PLACE_VARIABLE);
}

static const char *path_of(const FileSearch *self, size_t place, const char *name) {
    return place == NO_PLACE ? name
                             : user_file_path(self->arena, self->files->places.items[place].place, name);
}

// They are in the load itself, and are not written where it is served.
static bool is_text(const FileSearch *self, const char *path) {
    const Request *request = self->load->request;
    for (size_t i = 0; request->text_dir && i < request->texts.count; i++) {
        const char *given = path_join(self->arena, request->text_dir, request->texts.items[i].name);
        if (path_equal(path, path_absolute(self->arena, self->load->machine->cwd, given))) return true;
    }
    return false;
}

static void look_up(FileSearch *self, size_t place, const char *name) {
    Arena *arena = self->arena;
    if (path_is_absolute(name)) place = NO_PLACE;
    const char *path = path_of(self, place, name);
    if (!map_add(arena, &self->lookups, str_format(arena, "%zu %s", place, name)) || is_text(self, path))
        return;
    PlaceOwner owner = place == NO_PLACE ? owner_of(self, path) : self->files->places.items[place].owner;
    bool from_elsewhere = owner != OWNER_PROJECT && (place == NO_PLACE || is_binary(path));
    // The dynamic loader finds a library that is not the project's anew, in whatever version is installed.
    if (owner == OWNER_TOOL || (from_elsewhere && is_shared_library(path))) return;
    FileLookup lookup = {.place = place, .name = name, .may_go = from_elsewhere || owner == OWNER_PACKAGE};
    lookup.exists = os_is_file(path) && digest_of_file(path, &lookup.content, &(uint64_t){0});
    if (lookup.exists) map_add(arena, &self->covered, os_real_path(arena, path));
    PUSH(arena, &self->files->lookups, lookup);
}

static void add_name(FileSearch *self, const char *name) {
    if (path_is_absolute(name) || map_get(&self->names, name)) return;
    name = str_copy(self->arena, name);
    map_add(self->arena, &self->names, name);
    strs_add(self->arena, &self->files->names, name);
}

static void look_from(FileSearch *self, const Neighbourhood *near, const char *name) {
    add_name(self, name);
    if (path_is_absolute(name))
        look_up(self, NO_PLACE, name);
    else if (near->prefix)
        look_up(self, near->place, str_format(self->arena, "%s%s", near->prefix, name));
}

static void add_guess(FileSearch *self, const char *name) {
    if (map_add(self->arena, &self->guessed, name)) strs_add(self->arena, &self->guesses, name);
}

static void guess_names(FileSearch *self, const char *line) {
    for (const char *at = line; (at = strpbrk(at, "\"<"));) {
        char closer = *at++ == '<' ? '>' : '"';
        size_t size = strcspn(at, "\"<> \t\\%");
        if (size && at[size] == closer) add_guess(self, str_slice(self->arena, at, size));
    }
}

static void scan_text(FileSearch *self, Neighbourhood near, const char *path, Bytes text) {
    Arena *arena = self->arena;
    Strs names = {0};
    bool included = add_included_names(arena, text, &names), probed = add_probed_names(arena, text, &names);
    if (!included || !probed) PUSH(arena, &self->doubtful, near);
    if (reads_unlisted_files(text))
        self->reason =
            str_format(arena, "%s has the assembler read a file, which cuweld cannot follow", path);
    EACH(i, names) look_from(self, &near, names.items[i]);
    Strs lines =
        str_split(arena, str_replace(arena, str_replace(arena, text.data, "\r", ""), "\\\n", ""), "\n");
    EACH(i, lines) {
        if (lines.items[i][strspn(lines.items[i], " \t")] == '#' && !strstr(lines.items[i], "#include"))
            guess_names(self, lines.items[i]);
    }
}

static void scan_file(FileSearch *self, FileLookup lookup) {
    Arena *arena = self->arena;
    const char *path = path_of(self, lookup.place, lookup.name);
    Bytes text;
    if (!lookup.exists || is_binary(path)) return;
    const char *identity =
        str_format(arena, "%s\n%s", os_real_path(arena, path_parent(arena, path)), os_real_path(arena, path));
    if (!map_add(arena, &self->scanned, identity) || !os_read_file(arena, path, &text) ||
        memchr(text.data, 0, text.size))
        return;
    const char *prefix = str_slice(arena, lookup.name, (size_t)(path_name(lookup.name) - lookup.name));
    scan_text(self, (Neighbourhood){lookup.place, prefix}, path, text);
}

// A header of the user's may come before one that only a tool's header includes.
static void scan_tool_header(FileSearch *self, const char *path) {
    if (is_binary(path) || !map_add(self->arena, &self->scanned, path)) return;
    Arena scratch = {0};
    Bytes text;
    Strs names = {0};
    if (os_is_file(path) && os_read_file(&scratch, path, &text)) {
        add_included_names(&scratch, text, &names);
        add_probed_names(&scratch, text, &names);
    }
    EACH(i, names) add_name(self, names.items[i]);
    arena_clear(&scratch);
}

static void search_folders(FileSearch *self, const char *name) {
    EACH(i, self->files->places) {
        if (holds_headers(&self->files->places.items[i]) && os_is_file(path_of(self, i, name)))
            look_up(self, i, name);
    }
    EACH(i, self->traces->unread_dirs)
        scan_tool_header(self, path_join(self->arena, self->traces->unread_dirs.items[i], name));
}

static void follow(FileSearch *self) {
    UserFiles *files = self->files;
    while (self->names_done < files->names.count || self->lookups_done < files->lookups.count) {
        if (self->lookups_done < files->lookups.count)
            scan_file(self, files->lookups.items[self->lookups_done++]);
        else
            search_folders(self, files->names.items[self->names_done++]);
    }
}

static void follow_guesses(FileSearch *self) {
    for (size_t before = SIZE_MAX; before != self->files->lookups.count + self->files->names.count;) {
        before = self->files->lookups.count + self->files->names.count;
        Map tried = {0};
        EACH(i, self->doubtful) {
            const Neighbourhood *near = &self->doubtful.items[i];
            if (!map_add(self->arena, &tried,
                         str_format(self->arena, "%zu %s", near->place, near->prefix ? near->prefix : "")))
                continue;
            EACH(j, self->guesses) look_from(self, near, self->guesses.items[j]);
        }
        follow(self);
    }
}

// One that no name in a text leads to.
static void add_read_file(FileSearch *self, const char *path) {
    Arena *arena = self->arena;
    bool placed = false, installed = path_is_installed(path, (Strs){0});
    EACH(i, self->files->places) {
        const RecordedPlace *at = &self->files->places.items[i];
        const char *name = path_below(path, path_of(self, i, "."));
        // An environment may lie in the folder of the sources.
        if (!name || (installed && !path_is_installed(at->place.path, (Strs){0}))) continue;
        look_up(self, i, name);
        if (!is_binary(path)) add_guess(self, name);
        if (holds_headers(at)) add_name(self, name);
        placed = true;
    }
    if (!placed && !installed) look_up(self, NO_PLACE, path);
    if (!placed && installed) scan_tool_header(self, str_copy(arena, path));
}

static void start_from_places(FileSearch *self) {
    const Load *load = self->load;
    const Request *request = load->request;
    size_t text_place = NO_PLACE;
    EACH(i, load->places) {
        LoadPlace place = load->places.items[i];
        bool is_source = i < request->sources.count && !is_binary(place.path);
        bool is_own = is_source || place.kind == PLACE_NEIGHBOURS;
        PUSH(self->arena, &self->files->places,
             (RecordedPlace){place, is_own ? OWNER_PROJECT : owner_of(self, place.path)});
        if (place.kind == PLACE_FILE) look_up(self, i, "");
        if (place.kind == PLACE_LIBRARIES)
            EACH(j, self->traces->libraries) look_up(self, i, self->traces->libraries.items[j]);
        if (place.kind != PLACE_NEIGHBOURS) continue;
        if (request->text_dir && text_place == NO_PLACE)
            text_place = i;
        else
            EACH(j, load->forced_includes)
                look_from(self, &(Neighbourhood){i, ""}, load->forced_includes.items[j]);
    }
    EACH(i, request->texts) {
        SourceText text = request->texts.items[i];
        const char *prefix = str_slice(self->arena, text.name, (size_t)(path_name(text.name) - text.name));
        scan_text(self, (Neighbourhood){text_place, request->text_dir ? prefix : NULL}, text.name,
                  text.content);
    }
    Strs defines = both_lists(self->arena, request->defines, load->defines);
    EACH(i, defines) guess_names(self, defines.items[i]);
    // The compilers include these unasked.
    if (self->traces->compiles_cuda) add_name(self, "cuda_runtime.h");
    add_name(self, "stdc-predef.h");
}

bool find_user_files(Arena *arena, const Load *load, const BuildTraces *traces, UserFiles *files,
                     const char **reason) {
    FileSearch self = {.arena = arena, .load = load, .traces = traces, .files = files};
    *files = (UserFiles){0};
    EACH(i, traces->tool_dirs) {
        if (!str_equal(traces->tool_dirs.items[i], LOCAL_HEADERS))
            strs_add(arena, &self.tool_dirs, traces->tool_dirs.items[i]);
    }
    start_from_places(&self);
    follow(&self);
    Strs others = {0};
    EACH(i, traces->read) {
        const char *path = traces->read.items[i];
        if (owner_of(&self, path) == OWNER_TOOL)
            scan_tool_header(&self, path);
        else
            strs_add(arena, &others, path);
    }
    EACH(i, others) {
        follow(&self);
        const char *real = os_real_path(arena, others.items[i]);
        if (real && !map_get(&self.covered, real)) add_read_file(&self, others.items[i]);
    }
    follow(&self);
    follow_guesses(&self);
    *reason = self.reason;
    return !self.reason;
}
