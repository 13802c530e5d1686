#include "compile/unit.h"

#include "base/path.h"
#include "compile/core_step.h"
#include "compile/costs.h"
#include "compile/hook_steps.h"
#include "compile/link.h"
#include "compile/msvc_steps.h"
#include "compile/nvcc_steps.h"
#include "compile/preamble_step.h"
#include "compile/precompiled.h"
#include "compile/preprocess.h"
#include "compile/repairing.h"
#include "compile/sharing.h"
#include "compile/source_errors.h"
#include "compile/unit_step.h"
#include "exec/runner.h"
#include "exec/step_faults.h"
#include "os/files.h"
#include "source/depfile.h"

// nvcc names anonymous namespaces after this id, and the linker would silently merge two that share it.
// So it comes from what tells two units apart, and never from content, which they may share.
static const char *make_module_id(const UnitBuild *unit) {
    Arena *arena = unit->build->run->arena;
    const Plan *plan = unit->build->plan;
    Hasher hasher = hash_begin();
    hash_str(&hasher, "source", unit->name);
    hash_str(&hasher, "output", plan->name);
    if (!plan->link.count && unit->unit->object) {
        const char *object = path_absolute(arena, plan->cwd, unit->unit->object),
                   *below = path_below(object, plan->cwd);
        hash_str(&hasher, "object", below ? below : object);
        // A recursive make compiles files of one name in several folders.
        hash_str(&hasher, "path", path_absolute(arena, plan->cwd, unit->unit->source));
    }
    hash_strs(&hasher, "defines", unit->effects.defines);
    const char *hex = digest_hex(arena, hash_end(&hasher));
    char *file = (char *)str_copy(arena, path_name(unit->name));
    for (char *at = file; *at; at++)
        if (!is_word_char(*at)) *at = '_';
    return str_format(arena, "_%.8s_%zu_%s_%.8s", hex, strlen(file), file, hex + 8);
}

void unit_describe(PlanBuild *build, size_t index) {
    Run *run = build->run;
    const Plan *plan = build->plan;
    UnitBuild *unit = &build->units[index];
    *unit = (UnitBuild){
        .build = build, .unit = &plan->units.items[index], .outcome = &build->outcome->units[index]};
    const char *root = build->site.root, *source = unit->unit->source;
    const char *relative = root ? path_below(path_absolute(run->arena, plan->cwd, source), root) : NULL;
    unit->name = relative ? relative : source;
    unit->effects = build_flag_effects(build, unit->unit->command, unit->unit->kind == UNIT_NVCC);
    unit->relocatable =
        root && path_is_absolute(source) && !unit->effects.debug_info && !unit->effects.maps_paths;
    unit->module_id = make_module_id(unit);
    costs_recall(unit);
    repairing_look_ahead(unit);
}

static void list_files_read(UnitBuild *unit) {
    Arena *arena = unit->build->run->arena;
    Map listed = {0};
    EACH(i, unit->steps) {
        Bytes depfile;
        const Step *step = unit->steps.items[i];
        if (step->traits->reads != READS_SOURCES ||
            !os_read_file(arena, step_path(arena, step, DEPFILE_NAME), &depfile))
            continue;
        Strs files = depfile_prerequisites(arena, depfile.data);
        EACH(j, files) {
            const char *file = is_part_of_source(files.items[j]) ? unit->unit->source : files.items[j];
            if (map_add(arena, &listed, file)) strs_add(arena, &unit->outcome->files_read, file);
        }
    }
}

static bool deliver_object(UnitBuild *unit, const char *destination) {
    Run *run = unit->build->run;
    const char *path = path_absolute(run->arena, unit->build->plan->cwd, destination);
    EACH(i, unit->steps) {
        if (!manifest_names_file(run->arena, unit->build->site.root, unit->steps.items[i]->result->manifest,
                                 path))
            continue;
        refuse_to_overwrite(destination, run->error);
        graph_abandon(unit->build->graph);
        return false;
    }
    Arena *scratch = arena_new();
    Bytes object;
    bool delivered = os_read_file(scratch, unit->host_object->path, &object) &&
                     (os_file_info(path).kind == FILE_OTHER // such as /dev/null
                          ? os_write_file(path, object)
                          : os_make_folders(scratch, path_parent(scratch, path)) &&
                                os_replace_file(scratch, path, object, false));
    if (!delivered) {
        fail(run->error, ERR_IO, "cannot write %s: %s", path, os_last_error(scratch));
        graph_abandon(unit->build->graph);
    }
    arena_free(scratch);
    return delivered;
}

static void finish(UnitBuild *unit) {
    PlanBuild *build = unit->build;
    unit->done = true;
    build_show_output(build, unit->steps, unit->warnings);
    if (unit->unit->object && !deliver_object(unit, unit->unit->object)) return;
    if (++build->units_done == build->plan->units.count) link_start(build);
}

static void say_why_whole(UnitBuild *unit) {
    Run *run = unit->build->run;
    UnitOutcome *outcome = unit->outcome;
    bool is_cuda = unit->unit->kind == UNIT_NVCC || path_is_cu(unit->unit->source);
    if (!unit->build->plan->lazy || !is_cuda || outcome->is_lazy) return;
    if (!outcome->whole) outcome->whole = outcome->fallback ? outcome->fallback : "it gets the stock command";
    const char *note = str_format(run->arena, "%s is built whole: %s", unit->name, outcome->whole);
    if (map_add(run->arena, &run->shown, note)) emit(run->machine->events, EVENT_NOTE, note);
}

static void complete(UnitBuild *unit) {
    if (attach_hooks(unit)) return;
    if (unit->build->run->options->list_headers) list_files_read(unit);
    EACH(i, unit->steps) unit->outcome->narrowed |= unit->steps.items[i]->result->notes.narrowed;
    costs_remember(unit);
    sharing_offer_unit(unit);
    finish(unit);
}

// Sources of one name in different folders would overwrite each other's files.
static const char *keep_folder(const UnitBuild *unit) {
    const PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    const char *folder = path_absolute(arena, build->plan->cwd, build->plan->keep_dir),
               *stem = path_stem(arena, unit->name);
    for (const UnitBuild *other = build->units; other < unit; other++)
        if (str_equal(path_stem(arena, other->name), stem))
            return str_format(arena, "%s/%s-%td", folder, stem, unit - build->units);
    return folder;
}

static void keep_intermediates(UnitBuild *unit, Step *step) {
    Arena *arena = unit->build->run->arena;
    const char *folder = keep_folder(unit);
    os_make_folders(arena, folder);
    step->uncached = true;
    if (unit->unit->kind == UNIT_NVCC)
        STRS_ADD(arena, &step->argv, "--keep", "--keep-dir", folder);
    else if (unit->build->plan->abilities.saves_temps)
        STRS_ADD(arena, &step->argv, "-save-temps", "-dumpbase",
                 path_join(arena, folder, path_stem(arena, unit->name)));
}

// Files that come with the object, such as coverage notes, are named after it and must land beside it.
static bool compile_in_place(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    const char *object = LAST(step->argv);
    os_make_folders(scratch, path_parent(scratch, path_join(scratch, step->site->cwd, object)));
    if (!task_spawn(task, step->argv, completed, error)) return false;
    Bytes content = {"", 0};
    os_read_file(scratch, path_join(scratch, step->site->cwd, object), &content);
    return step_write(scratch, step, "unit.o", content, error);
}

// nvcc names its own files after the source, and opens them both with and without a shell.
static bool name_reaches_shell(const UnitBuild *unit) {
    const char *name = path_name(unit->unit->source);
    for (const char *at = name; (at = strchr(at, '$')); at++)
        if (at[1] && !strchr(". ", at[1])) return true;
    return strchr(name, '`');
}

static void start_stock(UnitBuild *unit) {
    PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    Strs command = unit->unit->command;
    Step *step = unit_new_step(unit, STEP_STOCK, path_name(command.items[0]), NULL, command);
    say_why_whole(unit);
    step->uncached = unit->effects.uncached != NULL;
    unit_track_sources(unit, step);
    if (build->plan->keep_dir) keep_intermediates(unit, step);
    bool in_place = step->uncached && unit->unit->object;
    if (in_place) step->perform = compile_in_place;

    if (build->plan->msvc)
        msvc_complete_compile(unit, step);
    else
        STRS_ADD(arena, &step->argv, "-c", unit_path_argument(unit, unit->unit->source), "-o",
                 in_place ? unit->unit->object : unit_path_argument(unit, step_path(arena, step, "unit.o")));
    unit->host_object = graph_add_output(build->graph, step, "unit.o");
    graph_submit(build->graph, step);
}

static void cancel_steps(UnitBuild *unit) {
    EACH(i, unit->steps) graph_cancel(unit->build->graph, unit->steps.items[i]);
    unit->warnings = NULL;
    unit->device_object = unit->core_object = unit->hooks_object = NULL;
    unit->outcome->is_lazy = false;
}

void unit_fall_back(UnitBuild *unit, const char *reason) {
    Run *run = unit->build->run;
    cancel_steps(unit);
    unit->steps = (Steps){0};
    unit->outcome->fallback = str_copy(run->arena, reason);
    if (run->options->verbose)
        emit(run->machine->events, EVENT_VERBOSE,
             str_format(run->arena, "%s goes to the stock command: %s", unit->name, reason));
    start_stock(unit);
}

static const char *first_complaint(Arena *arena, const Step *step) {
    if (step->result->error.code) return step->result->error.message;
    Strs lines = str_split(arena, step->result->output, "\n");
    EACH(i, lines) {
        if (strstr(lines.items[i], "error")) return lines.items[i];
    }
    return lines.count ? lines.items[0] : str_format(arena, "exit status %d", step->result->status);
}

// Python passes on the -g that it was itself built with. Full debug information takes a quarter of the
// compile.
static bool has_only_pythons_debug_flags(const UnitBuild *unit) {
    Flags flags = flags_parse(unit->build->run->arena, unit->effects.words, DIALECT_GCC);
    int count = 0;
    EACH(i, flags) {
        const char *word = flags.items[i].words.items[0];
        if (!str_equal(word, "-g") && (str_starts(word, "-g") || (flags.items[i].traits & TRAIT_DEBUG_INFO)))
            return false;
        count += str_equal(word, "-g");
    }
    return count && count == unit->build->plan->pythons_debug_flags;
}

static void start_host_only(UnitBuild *unit) {
    PlanBuild *build = unit->build;
    Arena *arena = build->run->arena;
    Strs command = unit->unit->command, preprocess = {0};
    bool is_c = unit->unit->kind == UNIT_C;
    unit->host_command = command;
    unit->has_line_tables = has_only_pythons_debug_flags(unit);
    strs_extend(arena, &preprocess, command);
    STRS_ADD(arena, &preprocess, "-E", unit->unit->source);
    Artifact *text = add_preprocess_step(unit, preprocess, build->run->machine->env,
                                         is_c ? STEP_PREPROCESS_C : STEP_PREPROCESS_CXX, NULL);

    // g++ reads a .c file as C++.
    bool as_cxx = !is_c || strstr(path_name(command.items[0]), "++");
    Step *step = unit_new_step(unit, STEP_COMPILE, path_name(command.items[0]), NULL,
                               without_preprocessor_flags(arena, command));
    prepare_host_compile(unit, step);
    if (unit->has_line_tables) strs_add(arena, &step->argv, "-g1");
    STRS_ADD(arena, &step->argv, "-c", "-x", as_cxx ? "c++-cpp-output" : "cpp-output",
             step_argument(arena, step, "unit.ii"), "-o", step_argument(arena, step, "unit.o"));
    graph_add_input(build->graph, step, "unit.ii", text);
    unit->host_object = graph_add_output(build->graph, step, "unit.o");
    graph_submit(build->graph, step);
}

static void compile(UnitBuild *unit) {
    const Plan *plan = unit->build->plan;
    Arena *arena = unit->build->run->arena;
    const char *flag = unit->effects.uncached ? unit->effects.uncached : unit->effects.stock_only;
    if (plan->plain || unit->unit->kind == UNIT_OTHER)
        start_stock(unit);
    else if (plan->keep_dir)
        unit_fall_back(unit, "the stock command's intermediate files are to be kept");
    else if (!plan->abilities.runs_nvcc_steps && unit->unit->kind == UNIT_NVCC)
        unit_fall_back(unit, "toolkits before CUDA 12 are run as plain nvcc");
    else if (flag)
        unit_fall_back(unit, str_format(arena, "the flag %s needs the stock command", flag));
    else if (unit->unit->kind == UNIT_NVCC)
        nvcc_steps_start(unit);
    else if (unit->build->wrapping.preprocesses_otherwise)
        unit_fall_back(unit, "the compiler's wrapper gives other flags when it only preprocesses");
    else if (may_use_precompiled_header(arena, path_absolute(arena, plan->cwd, unit->unit->source),
                                        &unit->effects, plan))
        unit_fall_back(unit, "it has a precompiled header");
    else
        start_host_only(unit);
}

// Once they are cancelled.
static void forget_steps(UnitBuild *unit) {
    EACH(i, unit->steps) graph_join(unit->steps.items[i]);
    unit->steps = (Steps){0};
    unit->host_command = (Strs){0};
    unit->host_object = unit->bodies = unit->binding_core = NULL;
}

static void start_again_whole(UnitBuild *unit, const Step *failed) {
    Arena *arena = unit->build->run->arena;
    const char *complaint = first_complaint(arena, failed);
    unit->outcome->whole = failed->result->error.code ? str_copy(arena, complaint)
                                                      : str_format(arena, "%s failed without the kernels: %s",
                                                                   failed->tool, complaint);
    cancel_steps(unit);
    forget_steps(unit);
    compile(unit);
}

static bool start_again_with_repairs(UnitBuild *unit, const Step *failed) {
    UnitBuilds repaired = repairing_choose(unit, failed);
    EACH(i, repaired) cancel_steps(repaired.items[i]);
    EACH(i, repaired) {
        UnitBuild *each = repaired.items[i];
        forget_steps(each);
        repairing_change_command(each);
        each->effects = build_flag_effects(each->build, each->unit->command, each->unit->kind == UNIT_NVCC);
        // Its command now names files in this cache, which other machines do not have.
        each->share = NULL;
        each->portable = NULL;
        compile(each);
    }
    return repaired.count;
}

static void step_failed(UnitBuild *unit, const Step *step) {
    Arena *arena = unit->build->run->arena;
    ErrorCode code = step->result->error.code;
    if (step->kind == STEP_DOWNLOAD) {
        unit->steps = (Steps){0};
        compile(unit);
    } else if (start_again_with_repairs(unit, step) || repairing_refuse(unit, step)) {
        return;
    } else if ((step->kind == STEP_STAND_INS || step->kind == STEP_RECIPE) && !is_machine_fault(code)) {
        start_again_whole(unit, step);
    } else if (step->kind == STEP_STOCK || step->kind == STEP_HOOKS || is_machine_fault(code) ||
               code == ERR_PACKAGE_NOT_FOUND || is_source_error(unit, step)) {
        // The stock command would only need more memory and more room; and the cluster's errors are the
        // user's.
        build_fail(unit->build, step, ERR_COMPILE_FAILED, str_format(arena, "cannot compile %s", unit->name));
    } else {
        unit_fall_back(unit, str_format(arena, "%s failed on the tuned path: %s", step->tool,
                                        first_complaint(arena, step)));
    }
}

// Adds the steps that follow from one that is done. NULL, or why the unit must leave the tuned path.
static const char *follow_up(UnitBuild *unit, const Step *step) {
    if (step->kind == STEP_DRYRUN) {
        const char *problem = nvcc_steps_add(unit, step);
        if (!problem) say_why_whole(unit);
        return problem;
    }
    if (step->kind == STEP_PREPROCESS_CXX || step->kind == STEP_PREPROCESS_HOST) add_core_step(unit);
    bool is_doubtful =
        step->kind != STEP_STOCK && unit->unit->kind != UNIT_NVCC && has_doubtful_warning(step);
    return is_doubtful ? "it draws a warning that depends on comments or macros" : NULL;
}

static bool has_steps_left(const UnitBuild *unit) {
    EACH(i, unit->steps) {
        if (unit->steps.items[i]->result->state != STEP_DONE) return true;
    }
    return false;
}

void unit_step_finished(Step *step) {
    UnitBuild *unit = step->context;
    const char *obstacle = NULL;
    if (step->result->state == STEP_FAILED) {
        step_failed(unit, step);
    } else if (step->kind == STEP_DOWNLOAD) {
        sharing_take_unit(unit, step);
        finish(unit);
    } else if ((obstacle = follow_up(unit, step))) {
        unit_fall_back(unit, obstacle);
    } else if (!has_steps_left(unit)) {
        complete(unit);
    }
}

static bool writes_over_source(const UnitBuild *unit) {
    Arena *arena = unit->build->run->arena;
    const char *cwd = unit->build->plan->cwd;
    return unit->unit->object && is_same_file(os_file_info(path_join(arena, cwd, unit->unit->object)),
                                              os_file_info(path_join(arena, cwd, unit->unit->source)));
}

void unit_start(UnitBuild *unit) {
    Run *run = unit->build->run;
    if (unit_uses_shell(unit) && name_reaches_shell(unit)) {
        fail(run->error, ERR_UNSUPPORTED, "nvcc cannot compile a file with $ or ` in its name: %s",
             unit->name);
        error_hint(run->error, "rename the file; its folders may have any name");
        graph_abandon(unit->build->graph);
    } else if (writes_over_source(unit)) {
        refuse_to_overwrite(unit->unit->object, run->error);
        graph_abandon(unit->build->graph);
    } else if (!sharing_look_up(unit)) {
        compile(unit);
    }
}
