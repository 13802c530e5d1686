#include "compile/preprocess.h"

#include "base/path.h"
#include "compile/core_step.h"
#include "compile/preamble_step.h"
#include "compile/unit_step.h"
#include "exec/runner.h"
#include "exec/step_key.h"
#include "lazy/chunked_text.h"
#include "os/files.h"
#include "source/line_markers.h"
#include "source/lookups.h"
#include "source/narrow/narrow.h"
#include "source/user_text.h"

#define TEXT_NAME "unit.ii"

typedef struct {
    const UnitBuild *unit;
    bool keeps_markers;    // the compiler takes a file's name for the program from them
    const char *file_root; // what stands for FILE_MARK
} Naming;

// cicc runs elsewhere and records paths for debuggers; and the sources may move.
static const char *rename_file(Arena *arena, const char *file, void *context) {
    const Naming *naming = context;
    const UnitBuild *unit = naming->unit;
    const Site *site = &unit->build->site;
    if (*file == '<' || str_ends(file, "//")) return file; // <built-in>, and gcc's note of its cwd
    if (!path_is_absolute(file))
        return unit->effects.debug_info && unit->unit->kind == UNIT_NVCC
                   ? path_absolute(arena, site->cwd, file)
                   : file;
    return naming->keeps_markers ? file : relocated_name(arena, unit, file);
}

// The text may hold NULs.
static Bytes with_file_root(Arena *arena, Bytes text, const char *root) {
    Buf out = {.arena = arena};
    for (const char *mark; (mark = bytes_find(text, FILE_MARK));) {
        size_t before = (size_t)(mark - text.data), through = before + strlen(FILE_MARK);
        buf_add(&out, text.data, before);
        buf_add_str(&out, root);
        text = (Bytes){text.data + through, text.size - through};
    }
    if (!out.data) return text;
    buf_add(&out, text.data, text.size);
    return buf_bytes(&out);
}

static Bytes with_names(Arena *arena, Bytes text, Naming *naming) {
    return rename_marked_files(arena, with_file_root(arena, text, naming->file_root), rename_file, naming);
}

static bool needs_every_warning(const UnitBuild *unit) {
    return unit->build->run->options->replay_output || unit->effects.warnings_fail;
}

static const char *mark_flag(Arena *arena, const UnitBuild *unit) {
    return str_format(arena, "-fmacro-prefix-map=%s/=" FILE_MARK, unit->build->site.root);
}

// The mark names no file, so __has_include must not see it.
static bool forbids_mark(const UnitBuild *unit, UserText own) {
    return unit->relocatable && own.probes_by_macro && (own.names_file || unit->effects.names_file);
}

// Where only the libraries' macros have __FILE__, it is for messages, and is relative so that the result
// can move with the sources. The user's own must find its file.
static bool choose_names(StepTask *task, UserText own, const Narrowed *narrowed, Naming *naming,
                         Error *error) {
    const Step *step = task->step;
    const UnitBuild *unit = step->context;
    const char *root = step->site->root;
    bool hidden = step->kind == STEP_PREPROCESS_DEVICE && !narrowed->device_code_has_file &&
                  !own.asks_location && !own.probes_by_macro;
    task->shows_root = unit->relocatable && (own.names_file || unit->effects.names_file) && !hidden;
    *naming = (Naming){unit, task->shows_root && own.asks_location,
                       task->shows_root ? str_format(task->scratch, "%s/", root) : "./"};
    return !task->shows_root || !strpbrk(root, "\"\\\n") ||
           fail(error, ERR_UNSUPPORTED, "it uses __FILE__ in a folder whose name needs escapes");
}

static const char *obstacle_in(UserText own, StepKind kind) {
    if (own.asks_column) return "it may ask for a column of its source";
    if (own.quotes_marker) return "a raw string may hold a line marker";
    // nvcc itself compiles preprocessed text.
    if (kind == STEP_PREPROCESS_HOST || kind == STEP_PREPROCESS_DEVICE) return NULL;
    if (own.clang_needs_source)
        return "clang may read a pragma or a position otherwise once it is preprocessed";
    if (own.asks_moved_line) return "it may ask for a line that a backslash joins to the one before";
    return own.sets_target ? "#pragma GCC target or optimize changes its macros" : NULL;
}

static bool run_preprocessor(StepTask *task, Strs argv, Bytes *text, Completed *completed, Error *error) {
    if (!task_spawn(task, argv, completed, error)) return false;
    if (completed->status) return true;
    graph_take_turn(task);
    return step_read(task->scratch, task->step, WHOLE_TEXT_NAME, text, error);
}

static bool read_whole_text(StepTask *task, Bytes *text, UserText *own, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    const UnitBuild *unit = step->context;
    const Plan *plan = unit->build->plan;
    if (!preprocess_after_preamble(task, text, completed) &&
        !run_preprocessor(task, step->argv, text, completed, error))
        return false;
    if (completed->status) return true;
    *own = user_text_read(scratch, *text, plan->narrowable_dirs, plan->cwd);
    if (!forbids_mark(unit, *own)) return true;
    Strs unmarked = {0};
    const char *mark = mark_flag(scratch, unit);
    EACH(i, step->argv) {
        if (!str_equal(step->argv.items[i], mark)) strs_add(scratch, &unmarked, step->argv.items[i]);
    }
    if (!run_preprocessor(task, unmarked, text, completed, error)) return false;
    *own = user_text_read(scratch, *text, plan->narrowable_dirs, plan->cwd);
    return true;
}

static bool preprocess(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    UnitBuild *unit = step->context;
    const Plan *plan = unit->build->plan;
    Bytes text;
    UserText own;
    if (!read_whole_text(task, &text, &own, completed, error)) return false;
    if (completed->status) return true;
    os_remove_tree(scratch, step_path(scratch, step, WHOLE_TEXT_NAME));
    StepKind kind = step->kind;
    const char *obstacle = obstacle_in(own, kind);
    if (obstacle) return fail(error, ERR_UNSUPPORTED, "%s", obstacle);
    NarrowOptions options = {.library_dirs = plan->narrowable_dirs,
                             .cwd = plan->cwd,
                             .cuda = kind != STEP_PREPROCESS_CXX,
                             .device_only = kind == STEP_PREPROCESS_DEVICE,
                             .separate_compilation = strs_contain(step->argv, "-D__CUDACC_RDC__"),
                             .parts_binding_core = kind != STEP_PREPROCESS_DEVICE && unit->binding_core,
                             .keeps_user_code = needs_every_warning(unit)};
    Narrowed narrowed = {
        .text = text, .bodies = {"", 0}, .binding_core = {"", 0}, .device_code_has_file = true};
    // A lazy unit keeps the stock text, and narrows it for each run of cicc.
    bool is_chunked = port_named(step->outputs.items, step->outputs.count, CHUNKS_NAME);
    // What gcc inlines, and which functions it calls unasked, depend on all that is declared.
    bool stays_whole = is_chunked || kind == STEP_PREPROCESS_C ||
                       (unit->effects.loose_math && kind != STEP_PREPROCESS_DEVICE);
    if (!stays_whole && narrow(scratch, text, &options, &narrowed))
        step->result->notes =
            (StepNotes){.narrowed = true, .lost_names = strs_copy(step->result->arena, narrowed.lost_names)};
    // The compile would be keyed on this text alone.
    if (reads_unlisted_files(narrowed.text) || reads_unlisted_files(narrowed.bodies))
        return fail(error, ERR_UNSUPPORTED, "the assembler includes a file");
    Naming naming;
    if (!choose_names(task, own, &narrowed, &naming, error)) return false;
    if (options.parts_binding_core &&
        !write_binding_core(scratch, step, with_file_root(scratch, narrowed.binding_core, "./"), error))
        return false;
    if (kind == STEP_PREPROCESS_HOST &&
        !step_write(scratch, step, BODIES_NAME, with_names(scratch, narrowed.bodies, &naming), error))
        return false;
    text = with_names(scratch, narrowed.text, &naming);
    return is_chunked ? step_write(scratch, step, CHUNKS_NAME, text_to_chunks(scratch, text), error)
                      : step_write(scratch, step, TEXT_NAME, text, error);
}

Artifact *add_preprocess_step(UnitBuild *unit, Strs argv, Strs env, StepKind kind, const char *detail) {
    PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    Step *step = unit_new_step(unit, kind, "preprocess", detail, argv);
    step->env = env;
    step->perform = preprocess;
    // The depfile names the root as it was.
    step->relocatable = unit->relocatable && !build->run->options->list_headers;
    Hasher settings = hash_begin();
    EACH(i, build->plan->narrowable_dirs) {
        const LibraryDir *dir = &build->plan->narrowable_dirs.items[i];
        hash_str(&settings, *dir->headers, alias_root(arena, &build->site, dir->folder));
    }
    hash_number(&settings, "every warning", needs_every_warning(unit));
    step->settings = hash_end(&settings);
    if (unit->relocatable) strs_add(arena, &step->argv, mark_flag(arena, unit));
    // gcc goes on after an error, so two unguarded includes in a circle would take it 2^200 rounds.
    const char *stop = build->plan->abilities.first_error_flag;
    if (stop) strs_add(arena, &step->argv, stop);
    if (kind != STEP_PREPROCESS_C) add_preamble_step(unit, step, detail);
    unit_track_sources(unit, step);
    STRS_ADD(arena, &step->argv, "-o", step_path(arena, step, WHOLE_TEXT_NAME));
    Artifact *text =
        graph_add_output(build->graph, step,
                         kind == STEP_PREPROCESS_DEVICE && unit->outcome->is_lazy ? CHUNKS_NAME : TEXT_NAME);
    if (kind == STEP_PREPROCESS_HOST) unit->bodies = graph_add_output(build->graph, step, BODIES_NAME);
    if (kind == STEP_PREPROCESS_CXX || kind == STEP_PREPROCESS_HOST) expect_binding_core(unit, step);
    graph_submit(build->graph, step);
    return text;
}
