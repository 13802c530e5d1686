#include "compile/preamble_step.h"

#include "base/path.h"
#include "compile/resumed_run.h"
#include "compile/unit_step.h"
#include "exec/runner.h"
#include "exec/step_key.h"
#include "os/files.h"
#include "source/code_digest.h"
#include "source/lookups.h"
#include "source/preamble.h"

#define RESULT_NAME "preamble"        // empty if it cannot be used
#define FIRST_RESULT_NAME "preamble0" // that which it goes on from
#define NAME_MACRO "TORCH_EXTENSION_NAME"

bool is_part_of_source(const char *file) {
    return str_in(path_name(file), LIST(PREAMBLE_NAME, BODY_NAME, EMPTY_HEADER_NAME));
}

static bool read_preamble(Arena *arena, const UnitBuild *unit, Preamble *preamble) {
    const char *path = unit->unit->source;
    Bytes source;
    return os_read_file(arena, path, &source) &&
           preamble_find(arena, source, path_parent(arena, path), preamble);
}

static Digest lines_digest(Arena *arena, const UnitBuild *unit, Bytes own_text, const char *found_beside) {
    Hasher hasher = hash_begin();
    const char *folder = strchr(found_beside, 'y') ? path_parent(arena, unit->unit->source) : "";
    hash_digest(&hasher, "text", unit->relocatable ? code_digest(own_text) : digest_of(own_text));
    hash_str(&hasher, "beside", found_beside);
    hash_str(&hasher, "folder", unit->relocatable ? alias_root(arena, &unit->build->site, folder) : folder);
    return hash_end(&hasher);
}

// `folder` is what stands before a name beside the source.
static const char *first_directive(Arena *arena, const FirstInclude *first, const char *folder) {
    return first->quoted
               ? str_format(arena, "#include \"%s%s\"\n", first->is_beside ? folder : "", first->name)
               : str_format(arena, "#include <%s>\n", first->name);
}

static Digest first_digest(Arena *arena, const UnitBuild *unit, const FirstInclude *first) {
    return lines_digest(arena, unit, bytes_of(first_directive(arena, first, "")),
                        first->is_beside ? "y" : "n");
}

static Digest whole_digest(Arena *arena, const UnitBuild *unit, const Preamble *preamble) {
    if (preamble->is_first_alone) return first_digest(arena, unit, &preamble->first);
    Hasher hasher = hash_begin();
    hash_digest(&hasher, "lines", lines_digest(arena, unit, preamble->own_text, preamble->found_beside.data));
    hash_str(&hasher, "first", preamble->first.name);
    EACH(i, preamble->first.openers) hash_number(&hasher, "opener", preamble->first.openers.items[i].line);
    return hash_end(&hasher);
}

// False if the source has changed since `digest` was taken.
static bool read_same_preamble(StepTask *task, Digest digest, Preamble *preamble) {
    const UnitBuild *unit = task->step->context;
    return read_preamble(task->scratch, unit, preamble) &&
           digest_equal(whole_digest(task->scratch, unit, preamble), digest);
}

// The `headers` steps

static bool write_result(StepTask *task, Bytes packed, Completed *completed, Error *error) {
    os_remove_tree(task->scratch, step_path(task->scratch, task->step, OUTPUT_NAME));
    *completed = (Completed){.out = {"", 0}, .err = {"", 0}};
    return step_write(task->scratch, task->step, RESULT_NAME, packed, error);
}

static bool preprocess_from_start(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    const Plan *plan = ((const UnitBuild *)step->context)->build->plan;
    if (!task_spawn(task, step->argv, completed, error)) return false;
    if (completed->signal) return true;
    // Any error is left for the whole source to report.
    if (completed->status) os_remove_tree(scratch, step_path(scratch, step, DEPFILE_NAME));
    graph_take_turn(task);
    PreambleResult result = {step->inputs.items[0].artifact->digest, .messages = completed->err.data};
    Bytes output;
    if (completed->status || !os_read_file(scratch, step_path(scratch, step, OUTPUT_NAME), &output) ||
        !read_ending(&output, &result.counter))
        return write_result(task, bytes_of(""), completed, error);
    result.headers = header_state_read(scratch, output, step->site->cwd, plan->narrowable_dirs);
    result.macros = macro_state_read(scratch, output, &result.headers.pushed);
    return write_result(task, preamble_result_pack(scratch, step, result), completed, error);
}

static bool preprocess_rest(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    Bytes mapped = {"", 0}, packed = {"", 0};
    os_map_file(step_path(scratch, step, FIRST_RESULT_NAME), &mapped);
    PreambleResult first,
        result = {step->inputs.items[0].artifact->digest, .messages = "", .continues = true};
    Preamble preamble;
    if (preamble_result_unpack(scratch, step, mapped, true, &first) &&
        read_same_preamble(task, result.digest, &preamble) &&
        resume_preamble(task, &preamble, &first, &result))
        packed = preamble_result_pack(scratch, step, result);
    os_unmap_file(mapped);
    if (!packed.size) return preprocess_from_start(task, completed, error);
    step->result->method = "resumed";
    return write_result(task, packed, completed, error);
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

static Artifact *add_lines(const PlanBuild *build, const char *text, Digest digest) {
    Artifact *lines = graph_add_text(build->graph, str_format(build->run->arena, "%s" ENDING, text));
    lines->digest = digest;
    return lines;
}

// With the command of `last`, the step that it leads to.
static Step *new_headers_step(UnitBuild *unit, StepKind kind, const Step *last, const char *detail,
                              const Preamble *preamble, Bytes own_text, Artifact *lines) {
    Arena *arena = unit->build->run->arena;
    Step *step = unit_new_step(unit, kind, "headers", detail, last->argv);
    Flags flags = flags_parse(arena, step->argv, DIALECT_GCC);
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        const char **word = &LAST(flag->words);
        if (str_equal(*word, unit->unit->source)) *word = step_path(arena, step, PREAMBLE_NAME);
        // Extensions that differ in name alone can then share the result.
        if (flag->option == OPTION_DEFINE && str_starts(flag->value, NAME_MACRO "=") &&
            !strstr(preamble->text, NAME_MACRO))
            *word = str_format(arena, "%.*s" NAME_MACRO "=" UNKNOWN_VALUE, (int)(flag->value - *word), *word);
    }
    unit_track_sources(unit, step);
    STRS_ADD(arena, &step->argv, "-dD", "-dI", "-o", step_path(arena, step, OUTPUT_NAME));
    step->source = NULL;
    add_included_names(arena, own_text, &step->looked_for);
    step->shows_root = unit->relocatable && bytes_find(own_text, unit->build->site.root);
    step->env = last->env;
    step->priority = last->priority;
    step->relocatable = last->relocatable;
    step->shared = true;
    step->perform = kind == STEP_PREAMBLE ? preprocess_from_start : preprocess_rest;
    graph_add_input(unit->build->graph, step, PREAMBLE_NAME, lines);
    return step;
}

static Artifact *submit(UnitBuild *unit, Step *step) {
    Artifact *result = graph_add_output(unit->build->graph, step, RESULT_NAME);
    graph_submit(unit->build->graph, step);
    return result;
}

void add_preamble_step(UnitBuild *unit, Step *step, const char *detail) {
    PlanBuild *build = unit->build;
    Graph *graph = build->graph;
    Arena *arena = build->run->arena;
    Preamble preamble;
    Flags wrapped = flags_parse(arena, build->wrapping.flags, DIALECT_GCC);
    if (!build->plan->abilities.resumes_preprocessing || !has_plain_flags(wrapped) ||
        flags_find(wrapped, OPTION_FORCED_INCLUDE) ||
        !has_plain_flags(flags_parse(arena, step->argv, DIALECT_GCC)) ||
        !read_preamble(arena, unit, &preamble))
        return;
    Artifact *first = NULL;
    if (preamble.first.openers.count) {
        const char *folder = str_format(arena, "%s/", path_parent(arena, unit->unit->source));
        Artifact *line = add_lines(build, first_directive(arena, &preamble.first, folder),
                                   first_digest(arena, unit, &preamble.first));
        if (!line->ready) return;
        first = submit(unit, new_headers_step(unit, STEP_PREAMBLE, step, detail, &preamble,
                                              bytes_of(first_directive(arena, &preamble.first, "")), line));
        graph_add_input(graph, step, preamble.is_first_alone ? RESULT_NAME : FIRST_RESULT_NAME, first);
        if (preamble.is_first_alone) return;
    }
    Artifact *lines = add_lines(build, preamble.text, whole_digest(arena, unit, &preamble));
    if (!lines->ready) return;
    Step *whole = new_headers_step(unit, first ? STEP_PREAMBLE_REST : STEP_PREAMBLE, step, detail, &preamble,
                                   preamble.own_text, lines);
    if (first) graph_add_input(graph, whole, FIRST_RESULT_NAME, first);
    graph_add_input(graph, step, RESULT_NAME, submit(unit, whole));
}

// The rest of the source

static bool join_parts(StepTask *task, Bytes packed_first, Bytes packed, Bytes *text, Completed *completed) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    Preamble preamble;
    PreambleResult first, last;
    Bytes body;
    if (!preamble_result_unpack(scratch, step, packed, false, &last) ||
        !read_same_preamble(task, last.digest, &preamble) ||
        (last.continues && !preamble_result_unpack(scratch, step, packed_first, false, &first)) ||
        !resume_source(task, &preamble, &last, &body))
        return false;

    graph_take_turn(task);
    Buf whole = {.arena = scratch};
    buf_reserve(&whole, 2 * (packed_first.size + packed.size) + body.size);
    const char *messages = preamble_results_join(&whole, step, &preamble, &first, &last);
    buf_add(&whole, body.data, body.size);
    *text = buf_bytes(&whole);
    *completed = (Completed){.out = {"", 0}, .err = bytes_of(messages)};
    return true;
}

bool preprocess_after_preamble(StepTask *task, Bytes *text, Completed *completed) {
    Bytes first = {"", 0}, last = {"", 0};
    os_map_file(step_path(task->scratch, task->step, FIRST_RESULT_NAME), &first);
    os_map_file(step_path(task->scratch, task->step, RESULT_NAME), &last);
    bool done = join_parts(task, first, last, text, completed);
    os_unmap_file(first);
    os_unmap_file(last);
    return done;
}
