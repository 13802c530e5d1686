#include "compile/preamble_step.h"

#include "base/pack.h"
#include "base/path.h"
#include "compile/unit_step.h"
#include "exec/runner.h"
#include "exec/step_key.h"
#include "os/files.h"
#include "source/code_digest.h"
#include "source/depfile.h"
#include "source/line_markers.h"
#include "source/lookups.h"
#include "source/macro_state.h"
#include "source/preamble.h"

#include <stdlib.h>

// The two parts' files. Output that shows these names outside its line markers is not what the source gives.
#define PREAMBLE_NAME "cuweld-preamble.cpp"
#define BODY_NAME "cuweld-body.cpp"
#define SOURCE_ALIAS "<source>"
#define RESULT_NAME "preamble" // empty if it cannot be used
#define OUTPUT_NAME "preamble.ii"
#define SEAM "cuweld_end_of_preamble"
#define NAME_MACRO "TORCH_EXTENSION_NAME"

bool is_part_of_source(const char *file) { return str_in(path_name(file), LIST(PREAMBLE_NAME, BODY_NAME)); }

static bool read_preamble(Arena *arena, const UnitBuild *unit, Preamble *preamble, Digest *digest) {
    const char *path = unit->unit->source;
    Bytes source;
    if (!os_read_file(arena, path, &source) ||
        !preamble_find(arena, source, path_parent(arena, path), preamble))
        return false;
    Hasher hasher = hash_begin();
    const char *folder = strchr(preamble->found_beside.data, 'y') ? path_parent(arena, path) : "";
    hash_digest(&hasher, "text",
                unit->relocatable ? code_digest(preamble->own_text) : digest_of(preamble->own_text));
    hash_field(&hasher, "beside", preamble->found_beside);
    hash_str(&hasher, "folder", unit->relocatable ? alias_root(arena, &unit->build->site, folder) : folder);
    *digest = hash_end(&hasher);
    return true;
}

static const char *name_for_any_source(Arena *arena, const char *file, void *context) {
    const Step *step = context;
    const UnitBuild *unit = step->context;
    if (str_ends(file, "/" PREAMBLE_NAME)) return SOURCE_ALIAS;
    return step->relocatable ? relocated_name(arena, unit, file) : file;
}

static PushedMacros find_pushed_macros(Arena *arena, const Step *step) {
    PushedMacros pushed = {0};
    Bytes depfile = {"", 0};
    pushed.any = !os_read_file(arena, step_path(arena, step, DEPFILE_NAME), &depfile);
    Strs files = depfile_prerequisites(arena, depfile.data);
    EACH(i, files) {
        Arena *scratch = arena_new();
        Bytes header;
        if (os_read_file(scratch, path_join(scratch, step->site->cwd, files.items[i]), &header))
            add_pushed_macros(arena, header, &pushed);
        else
            pushed.any = true;
        arena_free(scratch);
    }
    return pushed;
}

static void pack_result(Arena *arena, const Step *step, Bytes output, const char *messages, Buf *result) {
    const char *seam = bytes_find(output, "\n" SEAM " ");
    if (!seam) return;
    PushedMacros pushed = find_pushed_macros(arena, step);
    MacroState state =
        macro_state_read(arena, (Bytes){output.data, (size_t)(seam + 1 - output.data)}, &pushed);
    Bytes text = rename_marked_files(arena, state.text, name_for_any_source, (void *)step);
    if (bytes_find(text, PREAMBLE_NAME) || bytes_find(text, UNKNOWN_WORD)) return;
    messages = str_replace(arena, messages, step_path(arena, step, PREAMBLE_NAME), PREAMBLE_NAME);
    pack_digest(result, step->inputs.items[0].artifact->digest);
    pack_number(result, strtoul(seam + strlen("\n" SEAM " "), NULL, 10));
    pack_str(result, alias_root(arena, step->site, messages));
    pack_strs(result, state.unknown);
    pack_bytes(result, state.directives);
    pack_bytes(result, text);
    buf_add_char(result, '\0'); // for readers of the mapped file
}

static bool preprocess_preamble(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    if (!task_spawn(task, step->argv, completed, error)) return false;
    if (completed->signal) return true;
    graph_take_turn(task);
    Buf result = {.arena = scratch};
    Bytes output;
    const char *path = step_path(scratch, step, OUTPUT_NAME);
    if (!completed->status && os_read_file(scratch, path, &output))
        pack_result(scratch, step, output, completed->err.data, &result);
    os_remove_tree(scratch, path);
    // Any error is left for the whole source to report.
    if (completed->status) os_remove_tree(scratch, step_path(scratch, step, DEPFILE_NAME));
    *completed = (Completed){.out = {"", 0}, .err = {"", 0}};
    return step_write(scratch, step, RESULT_NAME, buf_bytes(&result), error);
}

// Forced includes are read once, with the preamble, so none may be hidden.
static bool has_plain_flags(Flags flags) {
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        if (flag->option == OPTION_OPTION_FILE || flag->option == OPTION_FOR_PREPROCESSOR ||
            flag->option == OPTION_FORCED_MACROS ||
            str_in(flag->words.items[0], LIST("-I-", "--include-barrier")))
            return false;
    }
    return true;
}

void add_preamble_step(UnitBuild *unit, Step *step, const char *detail) {
    PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    Preamble preamble;
    Digest digest;
    Flags wrapped = flags_parse(arena, build->wrapping.flags, DIALECT_GCC);
    if (!build->plan->abilities.resumes_preprocessing || !has_plain_flags(wrapped) ||
        flags_find(wrapped, OPTION_FORCED_INCLUDE) ||
        !has_plain_flags(flags_parse(arena, step->argv, DIALECT_GCC)) ||
        !read_preamble(arena, unit, &preamble, &digest))
        return;
    Artifact *text =
        graph_add_text(build->graph, str_format(arena, "%s\n" SEAM " __COUNTER__\n", preamble.text));
    if (!text->ready) return;
    text->digest = digest;

    Step *first = unit_new_step(unit, STEP_PREAMBLE, "headers", detail, step->argv);
    Flags flags = flags_parse(arena, first->argv, DIALECT_GCC);
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        const char **word = &LAST(flag->words);
        if (str_equal(*word, unit->unit->source)) *word = step_path(arena, first, PREAMBLE_NAME);
        // Extensions that differ in name alone can then share the result.
        if (flag->option == OPTION_DEFINE && str_starts(flag->value, NAME_MACRO "=") &&
            !strstr(preamble.text, NAME_MACRO))
            *word = str_format(arena, "%.*s" NAME_MACRO "=" UNKNOWN_VALUE, (int)(flag->value - *word), *word);
    }
    unit_track_sources(unit, first);
    STRS_ADD(arena, &first->argv, "-dD", "-o", step_path(arena, first, OUTPUT_NAME));
    first->source = NULL;
    add_included_names(arena, preamble.own_text, &first->looked_for);
    first->shows_root = unit->relocatable && bytes_find(preamble.own_text, build->site.root);
    first->env = step->env;
    first->priority = step->priority;
    first->relocatable = step->relocatable;
    first->shared = true;
    first->perform = preprocess_preamble;
    graph_add_input(build->graph, first, PREAMBLE_NAME, text);
    graph_add_input(build->graph, step, RESULT_NAME, graph_add_output(build->graph, first, RESULT_NAME));
    graph_submit(build->graph, first);
}

static const char *name_for_this_source(Arena *arena, const char *file, void *context) {
    const UnitBuild *unit = context;
    if (str_equal(file, SOURCE_ALIAS)) return unit->unit->source;
    const char *below = path_below(file, ROOT_ALIAS);
    return below && unit->relocatable ? path_join(arena, unit->build->site.root, below) : file;
}

static Strs body_command(Arena *arena, const Step *step) {
    Strs argv = flags_without(arena, flags_parse(arena, step->argv, DIALECT_GCC), OPTION_FORCED_INCLUDE);
    EACH(i, argv) {
        if (str_equal(argv.items[i], step->source)) argv.items[i] = step_path(arena, step, BODY_NAME);
    }
    return argv;
}

static Bytes body_text(Arena *arena, const Step *step, Bytes macros, uint64_t counter,
                       const Preamble *preamble) {
    Buf text = {.arena = arena};
    buf_add(&text, macros.data, macros.size);
    while (counter--) buf_add_str(&text, "#if __COUNTER__\n#endif\n");
    buf_add_str(&text, "# 1 \"<seam>\"\n" SEAM "\n");
    add_line_marker(&text, preamble->lines + 1, step->source);
    buf_add(&text, preamble->body.data, preamble->body.size);
    return buf_bytes(&text);
}

static bool names_any_of(Arena *arena, const char *text, Strs names) {
    Map wanted = {0};
    EACH(i, names) map_add(arena, &wanted, names.items[i]);
    for (const char *at = text; names.count && *at;) {
        const char *start = at;
        while (is_word_char(*at)) at++;
        if (at == start)
            at++;
        else if (map_get(&wanted, str_slice(arena, start, (size_t)(at - start))))
            return true;
    }
    return false;
}

static bool enters_a_file(const char *output) { return strstr(output, "\" 1\n") || strstr(output, "\" 1 3"); }

static bool preprocess_body(StepTask *task, Bytes result, Bytes *text, Completed *completed) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;

    UnitBuild *unit = step->context;
    Unpacker in = {.rest = result};
    Preamble preamble;
    Digest digest;
    if (!read_preamble(scratch, unit, &preamble, &digest) || !digest_equal(digest, unpack_digest(&in)))
        return false;
    uint64_t counter = unpack_number(&in);
    const char *messages = str_copy(scratch, unpack_str(&in)); // outlives the mapping
    Strs unknown = unpack_strs(scratch, &in);
    Bytes macros = unpack_bytes(&in), head = unpack_bytes(&in), body;
    if (names_any_of(scratch, preamble.body.data, unknown)) return false;
    Error ignored = {.arena = scratch};
    if (in.failed ||
        !step_write(scratch, step, BODY_NAME, body_text(scratch, step, macros, counter, &preamble),
                    &ignored) ||
        !task_spawn(task, body_command(scratch, step), completed, &ignored) || completed->status ||
        completed->err.size || !step_read(scratch, step, WHOLE_TEXT_NAME, &body, &ignored))
        return false;
    const char *rest = strstr(body.data, "\n" SEAM "\n");
    if (!rest || strlen(body.data) != body.size || enters_a_file(rest) || strstr(rest, UNKNOWN_WORD) ||
        strstr(rest, BODY_NAME))
        return false;

    graph_take_turn(task);
    Buf whole = {.arena = scratch};
    buf_reserve(&whole, 2 * head.size + body.size);
    add_with_renamed_files(&whole, head, name_for_this_source, unit);
    buf_add_str(&whole, rest + strlen("\n" SEAM "\n"));
    *text = buf_bytes(&whole);
    completed->err = bytes_of(str_replace(scratch, messages, PREAMBLE_NAME, step->source));
    return true;
}

bool preprocess_after_preamble(StepTask *task, Bytes *text, Completed *completed) {
    Bytes result;
    if (!task->step->inputs.count || !os_map_file(step_path(task->scratch, task->step, RESULT_NAME), &result))
        return false;
    bool done = preprocess_body(task, result, text, completed);
    os_unmap_file(result);
    return done;
}
