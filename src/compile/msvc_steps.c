#include "compile/msvc_steps.h"

#include "base/json.h"
#include "base/path.h"
#include "binary/bytes.h"
#include "compile/msvc_effects.h"
#include "exec/runner.h"
#include "host/probe.h"
#include "os/files.h"
#include "os/locale.h"
#include "source/depfile.h"

#define LISTING_NAME "headers.json"
#define MARKER_NAME "cuweld-first-header.h"

enum { FIRST_WITH_SOURCE_DEPENDENCIES = 27 };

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
static bool compile(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    const UnitBuild *unit = step->context;
    if (!step_write(scratch, step, MARKER_NAME, bytes_of("\n"), error) ||
        !task_spawn(task, step->argv, completed, error))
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
static void list_libraries(Arena *scratch, const Step *step, Buf *listing) {
    Strs names = strs_copy(scratch, step->effects->libraries);
    EACH(i, step->inputs)
        step->result->uncached |= !scan_for_libraries(scratch, step->inputs.items[i].artifact->path, &names);
    EACH(i, names) {
        const char *path = msvc_find_library(scratch, step->effects, names.items[i]);
        if (!path) continue;
        buf_format(listing, "%s\n", path);
        if (!site_is_installed(step->site, path))
            step->result->uncached |= !scan_for_libraries(scratch, path, &names);
    }
}

static bool link_binary(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    if (!task_spawn(task, step->argv, completed, error)) return false;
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

void msvc_complete_link(PlanBuild *build, Step *step) {
    Arena *arena = build->run->arena;
    const char *name = build->plan->file_name, *stem = path_stem(arena, name),
               *library = str_format(arena, "%s.lib", stem);
    step->perform = link_binary;
    step->in_cwd = step->effects->uses_cwd;
    STRS_ADD(arena, &step->argv, str_format(arena, "/OUT:%s", step_path(arena, step, name)),
             str_format(arena, "/IMPLIB:%s", step_path(arena, step, library)));
    graph_add_output(build->graph, step, library);
    graph_add_output(build->graph, step, str_format(arena, "%s.pdb", stem));
}

void msvc_publish_sidecar_files(PlanBuild *build, const Step *link) {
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
