#include "compile/preprocess.h"

#include "base/path.h"
#include "compile/core_step.h"
#include "compile/preamble_step.h"
#include "compile/unit.h"
#include "exec/step_key.h"
#include "os/files.h"
#include "source/line_markers.h"
#include "source/lookups.h"
#include "source/narrow/narrow.h"
#include "source/user_text.h"

// The step's note: this, then each lost name and a space.
#define NOTE_NARROWED "narrowed: "
#define TEXT_NAME "unit.ii"

static const uint64_t PREPROCESS_MEMORY = (uint64_t)400 * 1024 * 1024;

const char *relocated_name(Arena *arena, const UnitBuild *unit, const char *file) {
    const Site *site = &unit->build->site;
    const char *relative =
        unit->relocatable && !site_is_installed(site, file) ? path_below(file, site->root) : NULL;
    return relative ? path_join(arena, ROOT_ALIAS, relative) : file;
}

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

// Where only the libraries' macros have __FILE__, it is for messages, and is relative so that the result
// can move with the sources. The user's own must find its file.
static bool choose_names(Arena *arena, Step *step, UserText own, const Narrowed *narrowed, Naming *naming,
                         Error *error) {
    const UnitBuild *unit = step->context;
    const char *root = step->site->root;
    bool hidden = step->variant == VIEW_CUDA_DEVICE && !narrowed->device_code_has_file && !own.asks_location;
    step->shows_root = unit->relocatable && (own.names_file || unit->effects.names_file) && !hidden;
    *naming = (Naming){unit, step->shows_root && own.asks_location,
                       step->shows_root ? str_format(arena, "%s/", root) : "./"};
    return !step->shows_root || !strpbrk(root, "\"\\\n") ||
           fail(error, ERR_UNSUPPORTED, "it uses __FILE__ in a folder whose name needs escapes");
}

static const char *obstacle_in(UserText own, View view) {
    if (own.asks_column) return "it may ask for a column of its source";
    if (own.quotes_marker) return "a raw string may hold a line marker";
    // nvcc itself compiles preprocessed text.
    bool by_nvcc = view == VIEW_CUDA_HOST || view == VIEW_CUDA_DEVICE;
    return own.sets_target && !by_nvcc ? "#pragma GCC target or optimize changes its macros" : NULL;
}

static bool preprocess(Arena *scratch, Step *step, const Machine *machine, Completed *completed,
                       Error *error) {
    UnitBuild *unit = step->context;
    const Plan *plan = unit->build->plan;
    Bytes text;
    if (!preprocess_after_preamble(scratch, step, machine, &text, completed)) {
        if (!step_spawn(scratch, step, machine, step->argv, completed, error)) return false;
        if (completed->status) return true;
        step_take_turn(step);
        if (!step_read(scratch, step, WHOLE_TEXT_NAME, &text, error)) return false;
    }
    os_remove_tree(scratch, step_path(scratch, step, WHOLE_TEXT_NAME));
    View view = (View)step->variant;
    UserText own = user_text_read(scratch, text, plan->narrowable_dirs, plan->cwd);
    const char *obstacle = obstacle_in(own, view);
    if (obstacle) return fail(error, ERR_UNSUPPORTED, "%s", obstacle);
    NarrowOptions options = {.library_dirs = plan->narrowable_dirs,
                             .cwd = plan->cwd,
                             .cuda = view != VIEW_CXX,
                             .device_only = view == VIEW_CUDA_DEVICE,
                             .separate_compilation = strs_contain(step->argv, "-D__CUDACC_RDC__"),
                             .parts_binding_core = parts_binding_core(step),
                             .keeps_user_code = needs_every_warning(unit)};
    Narrowed narrowed = {
        .text = text, .bodies = {"", 0}, .binding_core = {"", 0}, .device_code_has_file = true};
    // What gcc inlines, and which functions it calls unasked, depend on all that is declared.
    bool stays_whole = view == VIEW_C || (unit->effects.loose_math && view != VIEW_CUDA_DEVICE);
    if (!stays_whole && narrow(scratch, text, &options, &narrowed))
        step->note =
            str_format(step->arena, NOTE_NARROWED "%s ", strs_join(scratch, narrowed.lost_names, " "));
    // The compile would be keyed on this text alone.
    if (reads_unlisted_files(narrowed.text) || reads_unlisted_files(narrowed.bodies))
        return fail(error, ERR_UNSUPPORTED, "the assembler includes a file");
    Naming naming;
    if (!choose_names(scratch, step, own, &narrowed, &naming, error)) return false;
    if (options.parts_binding_core &&
        !write_binding_core(scratch, step, with_file_root(scratch, narrowed.binding_core, "./"), error))
        return false;
    if (view == VIEW_CUDA_HOST &&
        !step_write(scratch, step, BODIES_NAME, with_names(scratch, narrowed.bodies, &naming), error))
        return false;
    return step_write(scratch, step, TEXT_NAME, with_names(scratch, narrowed.text, &naming), error);
}

bool step_narrowed(const Step *step) {
    return step->state == STEP_DONE && step->note && str_starts(step->note, NOTE_NARROWED);
}

bool step_lost_name(Arena *arena, const Step *step, const char *name) {
    return step_narrowed(step) && strstr(step->note, str_format(arena, " %s ", name));
}

Artifact *add_preprocess_step(UnitBuild *unit, Strs argv, Strs env, View view, const char *detail) {
    Build *build = unit->build;
    Arena *arena = build->run->arena;
    Step *step = unit_new_step(unit, "preprocess", detail, argv);
    step->env = env;
    step->perform = preprocess;
    step->variant = (int)view;
    step->rank = view == VIEW_CUDA_DEVICE ? RANK_DEVICE_SOURCE
                 : view == VIEW_CUDA_HOST ? RANK_HOST_SOURCE
                                          : RANK_CXX;
    step->memory = PREPROCESS_MEMORY;
    // The depfile names the root as it was.
    step->relocatable = unit->relocatable && !build->run->options->list_headers;
    Hasher settings = hash_begin();
    EACH(i, build->plan->narrowable_dirs) {
        const LibraryDir *dir = &build->plan->narrowable_dirs.items[i];
        hash_str(&settings, *dir->headers, alias_root(arena, &build->site, dir->folder));
    }
    hash_number(&settings, "every warning", needs_every_warning(unit));
    step->settings = hash_end(&settings);
    if (unit->relocatable)
        strs_add(arena, &step->argv,
                 str_format(arena, "-fmacro-prefix-map=%s/=" FILE_MARK, build->site.root));
    // gcc goes on after an error, so two unguarded includes in a circle would take it 2^200 rounds.
    if (!build->plan->clang) strs_add(arena, &step->argv, "-fmax-errors=1");
    if (view != VIEW_C) add_preamble_step(unit, step, detail);
    unit_track_sources(unit, step);
    STRS_ADD(arena, &step->argv, "-o", step_path(arena, step, WHOLE_TEXT_NAME));
    Artifact *text = step_add_output(build, step, TEXT_NAME);
    if (view == VIEW_CUDA_HOST) unit->bodies = step_add_output(build, step, BODIES_NAME);
    if (view == VIEW_CXX || view == VIEW_CUDA_HOST) expect_binding_core(unit, step);
    graph_submit(build->run->graph, step);
    return text;
}

Strs without_preprocessor_flags(Arena *arena, Strs argv) {
    const char *const *names =
        LIST("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-include", "-imacros", "-x");
    Strs kept = {0};
    EACH(i, argv) {
        if (str_in(argv.items[i], names))
            i++;
        else if (str_starts(argv.items[i], "-X") && i + 1 < argv.count)
            strs_add_list(arena, &kept, LIST(argv.items[i], argv.items[i + 1])), i++;
        else if (!str_starts_any(argv.items[i], names) && !str_starts(argv.items[i], "-Wp,"))
            strs_add(arena, &kept, argv.items[i]);
    }
    return kept;
}

void prepare_host_compile(UnitBuild *unit, Step *step) {
    Arena *arena = unit->build->run->arena;
    step->effects = &unit->effects;
    step->keeps_failure = step->compiles = true;
    // A warning quotes its source line, so the compiler must find the file where the text says it is.
    step->in_cwd = !unit->relocatable;
    EACH(i, step->argv) {
        const char *file = str_after(step->argv.items[i], "@");
        if (file) step->argv.items[i] = str_format(arena, "@%s", path_absolute(arena, step->site->cwd, file));
    }
    if (unit->relocatable) strs_add(arena, &step->argv, "-fmacro-prefix-map=" ROOT_ALIAS "/=./");
    if (unit->effects.debug_info)
        strs_add(arena, &step->argv,
                 str_format(arena, "-fdebug-prefix-map=%s=%s", step->folder, step->site->cwd));
    // With -pipe the assembler works beside the compiler.
    strs_add(arena, &step->argv, unit->build->plan->clang ? "-Qunused-arguments" : "-pipe");
}
