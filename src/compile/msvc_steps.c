#include "compile/msvc_steps.h"

#include "base/env.h"
#include "base/json.h"
#include "base/path.h"
#include "base/shell.h"
#include "binary/bytes.h"
#include "flags/flags.h"
#include "host/probe.h"
#include "os/files.h"
#include "os/locale.h"
#include "source/depfile.h"
#include "toolchain/find/msvc.h"

#define LISTING_NAME "headers.json"
#define MARKER_NAME "cuweld-first-header.h"

enum { FIRST_WITH_SOURCE_DEPENDENCIES = 27 };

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

static const char *find_library(Arena *arena, const FlagEffects *effects, const char *name) {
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
        if (!find_library(arena, effects, files.items[i]) &&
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

// Compiling

// cl.exe prints the name of each file that it is given, and nvcc gives it several.
static bool is_file_name_line(const Step *step, const char *line) {
    return str_equal(line, path_name(step->source)) || (!strpbrk(line, " :") && strchr(line, '.'));
}

// /showIncludes is translated. Its first line is the marker's, which tells how the others start.
static Bytes take_header_lines(Arena *scratch, const Step *step, Bytes output, Strs *headers) {
    Strs lines = str_split(scratch, output.data, "\n");
    Buf rest = {.arena = scratch};
    const char *start = NULL;
    EACH(i, lines) {
        const char *line = lines.items[i], *header = start ? str_after(line, start) : NULL, *end = NULL;
        for (const char *at = line; !start && str_ends(line, MARKER_NAME) && (at = strstr(at, ": ")); at++)
            end = at;
        if (end) start = header = str_slice(scratch, line, (size_t)(end + 1 - line));
        if (header)
            strs_add(scratch, headers, end ? step->source : header + strspn(header, " "));
        else if (!is_file_name_line(step, line))
            buf_format(&rest, "%s\n", line);
    }
    return buf_bytes(&rest);
}

static Strs listed_headers(Arena *scratch, const Step *step, bool of_nvcc) {
    const char *text = file_text(scratch, step_path(scratch, step, of_nvcc ? DEPFILE_NAME : LISTING_NAME));
    if (of_nvcc) return depfile_prerequisites(scratch, os_decode_output(scratch, bytes_of(text)).data);
    Strs headers = json_strings_named(scratch, text, "Includes");
    if (strstr(text, "\"Includes\"")) strs_add(scratch, &headers, step->source);
    return headers;
}

// A name that lost characters on its way through a code page is not found, and then the result is not kept.
static bool compile(Arena *scratch, Step *step, const Machine *machine, Completed *completed, Error *error) {
    const UnitBuild *unit = step->context;
    if (!step_write(scratch, step, MARKER_NAME, bytes_of("\n"), error) ||
        !step_spawn(scratch, step, machine, step->argv, completed, error))
        return false;
    Strs headers = listed_headers(scratch, step, unit->unit->kind == UNIT_NVCC);
    completed->out = take_header_lines(scratch, step, completed->out, &headers);
    completed->err = take_header_lines(scratch, step, completed->err, &headers);
    Buf rule = {.arena = scratch};
    buf_add_str(&rule, "unit:");
    EACH(i, headers) {
        const char *path =
            str_replace(scratch, path_absolute(scratch, step->site->cwd, headers.items[i]), "$", "$$");
        buf_format(&rule, " %s", str_replace(scratch, path, " ", "\\ "));
    }
    return step_write(scratch, step, DEPFILE_NAME, buf_bytes(&rule), error);
}

void msvc_complete_compile(UnitBuild *unit, Step *step) {
    Arena *arena = unit->build->run->arena;
    const char *object = step_path(arena, step, "unit.o");
    step->perform = compile;
    if (unit->unit->kind == UNIT_NVCC) {
        STRS_ADD(arena, &step->argv, "-MD", "-MF", step_path(arena, step, DEPFILE_NAME), "-c", step->source,
                 "-o", object);
        return;
    }
    if (unit->build->plan->msvc >= FIRST_WITH_SOURCE_DEPENDENCIES) {
        STRS_ADD(arena, &step->argv, "/sourceDependencies", step_path(arena, step, LISTING_NAME));
    } else {
        Strs argv = {0};
        STRS_ADD(arena, &argv, step->argv.items[0], "/showIncludes",
                 str_format(arena, "/FI%s", step_path(arena, step, MARKER_NAME)));
        strs_extend(arena, &argv, (Strs){step->argv.items + 1, step->argv.count - 1, 0});
        step->argv = argv;
    }
    STRS_ADD(arena, &step->argv, "/c", step->source, str_format(arena, "/Fo%s", object));
}

// Linking

// `#pragma comment(lib, ...)` leaves the linker an option in the object, as text.
static void add_default_libraries(Arena *arena, Bytes file, Strs *names) {
    for (const char *const *option = LIST("DEFAULTLIB:", "defaultlib:"); *option; option++) {
        for (Bytes rest = file; (rest.data = bytes_find(rest, *option));) {
            const char *start = rest.data + strlen(*option), *last = file.data + file.size;
            bool quoted = start < last && *start == '"';
            const char *end = start += quoted;
            while (end < last && *end && *end != (quoted ? '"' : ' ')) end++;
            strs_add_new(arena, names, os_decode_output(arena, (Bytes){start, (size_t)(end - start)}).data);
            rest = (Bytes){end, (size_t)(last - end)};
        }
    }
}

// False for an object made with /GL, whose options cannot be read.
static bool scan_for_libraries(Arena *arena, const char *path, Strs *names) {
    Bytes file;
    if (!os_map_file(path, &file)) return false;
    bool whole_program = bytes_number(file, 0, 6) == 0x1ffff0000;
    add_default_libraries(arena, file, names);
    os_unmap_file(file);
    return !whole_program;
}

// link.exe lists what it reads only in the user's language, so its search is repeated here.
static void list_libraries(Arena *scratch, Step *step, Buf *listing) {
    Strs names = strs_copy(scratch, step->effects->libraries);
    EACH(i, step->inputs)
        step->uncached |= !scan_for_libraries(scratch, step->inputs.items[i].artifact->path, &names);
    EACH(i, names) {
        const char *path = find_library(scratch, step->effects, names.items[i]);
        if (!path) continue;
        buf_format(listing, "%s\n", path);
        if (!site_is_installed(step->site, path))
            step->uncached |= !scan_for_libraries(scratch, path, &names);
    }
}

static bool link_binary(Arena *scratch, Step *step, const Machine *machine, Completed *completed,
                        Error *error) {
    if (!step_spawn(scratch, step, machine, step->argv, completed, error)) return false;
    Strs lines = str_split(scratch, completed->out.data, "\n");
    Buf out = {.arena = scratch};
    EACH(i, lines) {
        // "Creating library x.lib and object x.exp"
        if (!strstr(lines.items[i], ".exp") || strstr(lines.items[i], "LNK"))
            buf_format(&out, "%s\n", lines.items[i]);
    }
    if (!completed->status) list_libraries(scratch, step, &out);
    completed->out = buf_bytes(&out);
    // A DLL that exports nothing gets no import library.
    for (size_t i = 1; i < step->outputs.count; i++) {
        const char *name = step->outputs.items[i].name;
        if (!os_is_file(step_path(scratch, step, name)) &&
            !step_write(scratch, step, name, bytes_of(""), error))
            return false;
    }
    return true;
}

void msvc_complete_link(Build *build, Step *step) {
    Arena *arena = build->run->arena;
    const char *name = build->plan->file_name, *stem = path_stem(arena, name),
               *library = str_format(arena, "%s.lib", stem);
    step->perform = link_binary;
    step->in_cwd = step->effects->uses_cwd;
    STRS_ADD(arena, &step->argv, str_format(arena, "/OUT:%s", step_path(arena, step, name)),
             str_format(arena, "/IMPLIB:%s", step_path(arena, step, library)));
    step_add_output(build, step, library);
    step_add_output(build, step, str_format(arena, "%s.pdb", stem));
}

void msvc_publish_sidecar_files(Build *build, const Step *link) {
    Arena *scratch = arena_new();
    for (size_t i = 1; build->outcome->binary && i < link->outputs.count; i++) {
        const Port *output = &link->outputs.items[i];
        Bytes content;
        if (output->artifact->size && os_read_file(scratch, output->artifact->path, &content))
            cache_put_named(scratch,
                            path_join(scratch, path_parent(scratch, build->outcome->binary), output->name),
                            content, false);
    }
    arena_free(scratch);
}
