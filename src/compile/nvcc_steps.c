#include "compile/nvcc_steps.h"

#include "base/env.h"
#include "base/path.h"
#include "compile/dryrun.h"
#include "compile/hook_steps.h"
#include "compile/host_source.h"
#include "compile/lazy_steps.h"
#include "compile/preprocess.h"
#include "compile/spread.h"
#include "compile/unit_step.h"
#include "exec/runner.h"
#include "exec/step_key.h"
#include "os/files.h"
#include "source/narrow/narrow.h"

// In the dry run every intermediate file lies in this folder, which tells them from all other words.
#define KEEP_DIR "/."
#define KEPT KEEP_DIR "/"

typedef struct {
    UnitBuild *unit;
    Graph *graph;
    Arena *arena;
    Dryrun dryrun;
    Map made; // nvcc's name for a file, without the folder, to its artifact
    Artifact *module_id, *host_source, *fatbin, *fatbin_data;
    bool relocatable_device_code;
    const char *stub_name; // of the one that the host source includes
    Steps pending;
    const char *problem;
} Wiring;

static size_t index_of(Strs argv, const char *word) {
    size_t at = 0;
    while (at < argv.count && !str_equal(argv.items[at], word)) at++;
    return at;
}

static const char *value_of(Strs argv, const char *flag) {
    size_t at = index_of(argv, flag) + 1;
    return at < argv.count ? argv.items[at] : NULL;
}

// Returns the old value's file name.
static const char *replace_value(Wiring *wiring, Step *step, const char *flag, const char *value) {
    const char *old = value_of(step->argv, flag);
    if (old)
        step->argv.items[index_of(step->argv, flag) + 1] = value;
    else
        wiring->problem = str_format(wiring->arena, "nvcc runs %s without %s", step->tool, flag);
    return old ? path_name(old) : "";
}

static void remove_words(Strs *argv, const char *first, size_t count) {
    size_t at = index_of(*argv, first);
    if (at + count > argv->count) return;
    argv->count -= count;
    for (; at < argv->count; at++) argv->items[at] = argv->items[at + count];
}

static Step *new_step(Wiring *wiring, StepKind kind, const char *tool, const char *detail, Strs argv) {
    Step *step = unit_new_step(wiring->unit, kind, tool, detail, argv);
    step->env = wiring->dryrun.env;
    step->effects = &wiring->unit->effects;
    PUSH(wiring->arena, &wiring->pending, step);
    return step;
}

static Artifact *declare_output(Wiring *wiring, Step *step, const char *flag, const char *name) {
    Artifact *artifact = graph_add_output(wiring->graph, step, name);
    map_put(wiring->arena, &wiring->made,
            replace_value(wiring, step, flag, step_argument(wiring->arena, step, name)), artifact);
    return artifact;
}

// Every intermediate file that is still named, wherever it stands, must be one that an earlier step made.
// nvcc's names vary with the list of architectures, so the step gets names that do not.
static void declare_inputs(Wiring *wiring, Step *step, const char *stem) {
    EACH(i, step->argv) {
        const char *word = step->argv.items[i], *listed = strstr(word, "file=" KEPT);
        const char *file = listed ? listed + strlen("file=") : str_starts(word, KEPT) ? word : NULL;
        if (!file) continue;
        Artifact *artifact = map_get(&wiring->made, path_name(file));
        if (!artifact) {
            wiring->problem = str_format(wiring->arena, "%s uses %s, which cuweld does not know", step->tool,
                                         path_name(file));
            return;
        }
        const char *name = listed ? str_format(wiring->arena, "%s%zu%s", stem, i, path_suffix(file))
                                  : str_format(wiring->arena, "%s%s", stem, path_suffix(file));
        graph_add_input(wiring->graph, step, name, artifact);
        step->argv.items[i] = str_format(wiring->arena, "%.*s%s", (int)(file - word), word,
                                         step_argument(wiring->arena, step, name));
    }
}

static void add_preprocess(Wiring *wiring, Strs argv) {
    const char *output = value_of(argv, "-o"), *detail = NULL;
    if (!output) {
        wiring->problem = "nvcc preprocesses to no file";
        return;
    }
    EACH(i, argv) {
        const char *arch = str_after(argv.items[i], "-D__CUDA_ARCH__=");
        if (arch && *arch) detail = str_format(wiring->arena, "compute_%.*s", (int)strlen(arch) - 1, arch);
    }
    remove_words(&argv, "-o", 2);
    Artifact *text =
        add_preprocess_step(wiring->unit, argv, wiring->dryrun.env,
                            detail ? STEP_PREPROCESS_DEVICE : STEP_PREPROCESS_HOST, detail ? detail : "host");
    map_put(wiring->arena, &wiring->made, path_name(output), text);
}

// cudafe++ and cicc are the same front end, and take the same flags.
static Step *new_front_end(Wiring *wiring, StepKind kind, const char *tool, const char *detail, Strs argv) {
    Step *step = new_step(wiring, kind, tool, detail, argv);
    remove_words(&step->argv, "--gen_module_id_file", 1);
    replace_value(wiring, step, "--module_id_file_name", "unit.module_id");
    graph_add_input(wiring->graph, step, "unit.module_id", wiring->module_id);
    for (const char *const *flag = LIST("--orig_src_file_name", "--orig_src_path_name"); *flag; flag++) {
        const char *source = value_of(argv, *flag);
        if (source && wiring->unit->relocatable)
            replace_value(wiring, step, *flag, alias_root(wiring->arena, step->site, source));
    }
    return step;
}

static bool run_cudafe(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    Bytes source, bodies;
    if (!task_spawn(task, step->argv, completed, error)) return false;
    if (completed->status) return true;
    if (!step_read(scratch, step, "unit.cudafe1.cpp", &source, error) ||
        !step_read(scratch, step, BODIES_NAME, &bodies, error))
        return false;
    if (!host_source_rewrite(scratch, source, &source) ||
        !host_source_restore_bodies(scratch, source, bodies, &source))
        return fail(error, ERR_UNSUPPORTED, "cuweld does not know this form of cudafe++'s output");
    if (bytes_find(source, DEVICE_BODY_MARK))
        return fail(error, ERR_UNSUPPORTED, "a function that was taken for device code is host code too");
    return step_write(scratch, step, "unit.cudafe1.cpp", source, error);
}

static void add_cudafe(Wiring *wiring, Strs argv) {
    Step *step = new_front_end(wiring, STEP_CUDAFE, "cudafe++", NULL, argv);
    step->perform = run_cudafe;
    wiring->host_source = declare_output(wiring, step, "--gen_c_file_name", "unit.cudafe1.cpp");
    wiring->stub_name = replace_value(wiring, step, "--stub_file_name", "unit.stub.c");
    declare_inputs(wiring, step, "host");
    if (wiring->unit->bodies) graph_add_input(wiring->graph, step, BODIES_NAME, wiring->unit->bodies);
}

static void add_cicc(Wiring *wiring, Strs argv) {
    Step *step = new_front_end(wiring, STEP_CICC, "cicc", value_of(argv, "-arch"), argv);
    step->perform = spread_cicc;
    replace_value(wiring, step, "--include_file_name", "unit.fatbin.c");
    replace_value(wiring, step, "--gen_c_file_name", "unit.cudafe1.c");
    replace_value(wiring, step, "--gen_device_file_name", "unit.cudafe1.gpu");
    declare_output(wiring, step, "--stub_file_name", "unit.stub.c");
    if (value_of(argv, "-olto")) declare_output(wiring, step, "-olto", "unit.ltoir");
    const char *output = value_of(argv, "-o");
    if (output) declare_output(wiring, step, "-o", str_format(wiring->arena, "unit%s", path_suffix(output)));
    declare_inputs(wiring, step, "device");
}

static void add_ptxas(Wiring *wiring, Strs argv) {
    const char *arch = NULL;
    EACH(i, argv) {
        if (!arch) arch = str_after(argv.items[i], "-arch=");
    }
    Step *step = new_step(wiring, STEP_PTXAS, "ptxas", arch, argv);
    step->perform = spread_ptxas;
    if (wiring->unit->build->plan->is_reproducible) step->settings = digest_of(bytes_of("one thread"));
    // For PTX alone, ptxas only checks it.
    if (value_of(argv, "-o")) declare_output(wiring, step, "-o", "unit.cubin");
    declare_inputs(wiring, step, "unit");
}

// fatbinary spells the device code out in numbers, which takes a compiler a second for each 3 MB.
static bool run_fatbinary(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    Bytes text;
    if (!task_spawn(task, step->argv, completed, error)) return false;
    if (completed->status) return true;
    if (!step_read(scratch, step, "unit.fatbin.c", &text, error)) return false;
    const char *numbers = strstr(text.data, "\n\".quad "), *after = numbers;
    while (after && str_starts(after, "\n\".quad ")) after = strchr(after + 1, '\n');
    if (!after || strstr(after, ".quad ") || os_file_info(step_path(scratch, step, "unit.fatbin")).size % 8)
        return true;
    return step_write(scratch, step, "unit.fatbin.c",
                      bytes_of(str_format(scratch, "%.*s\n\".incbin \\\"unit.fatbin\\\"\\n\"%s",
                                          (int)(numbers - text.data), text.data, after)),
                      error);
}

// nvlink wants relocatable device code in the object itself, and a partial link would end LTO early.
static bool has_device_object(const Wiring *wiring) {
    return !wiring->relocatable_device_code && !wiring->unit->effects.lto;
}

static void add_fatbinary(Wiring *wiring, Strs argv) {
    Step *step = new_step(wiring, STEP_FATBINARY, "fatbinary", NULL, argv);
    EACH(i, argv) {
        const char **word = &step->argv.items[i];
        if (str_starts(*word, "--create=")) *word = "--create=unit.fatbin";
        if (str_starts(*word, "--create=") && has_device_object(wiring)) {
            wiring->fatbin_data = graph_add_output(wiring->graph, step, "unit.fatbin");
            step->perform = run_fatbinary;
        }
        if (str_starts(*word, "--ident=") && wiring->unit->relocatable)
            *word = str_format(wiring->arena, "--ident=%s", wiring->unit->name);
        if (!str_starts(*word, "--embedded-fatbin=")) continue;
        *word = "--embedded-fatbin=unit.fatbin.c";
        wiring->fatbin = graph_add_output(wiring->graph, step, "unit.fatbin.c");
    }
    declare_inputs(wiring, step, "image");
}

static Artifact *add_text(Wiring *wiring, const char *text) {
    Artifact *artifact = graph_add_text(wiring->graph, text);
    if (!artifact->ready) wiring->problem = str_format(wiring->arena, "cannot write %s", artifact->path);
    return artifact;
}

// The stub needs only the toolkit's headers, and the user's folders would tie the step to their place.
static Strs without_user_folders(Wiring *wiring, Strs argv) {
    Flags flags = flags_parse(wiring->arena, argv, DIALECT_GCC);
    Strs kept = {0};
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        if (!(flag->traits & TRAIT_INCLUDE_DIR) ||
            site_is_installed(&wiring->unit->build->site, flag->value) ||
            os_is_file(path_join(wiring->arena, flag->value, "fatbinary_section.h")))
            strs_extend(wiring->arena, &kept, flag->words);
    }
    return kept;
}

static void add_device_object(Wiring *wiring, Strs host_argv, Artifact *stub, const char *symbol) {
    Arena *arena = wiring->arena;
    UnitBuild *unit = wiring->unit;
    Step *step = new_step(wiring, unit->outcome->is_lazy ? STEP_RECIPE : STEP_PACK, "embed", NULL, host_argv);
    EACH(i, step->argv) {
        if (str_starts(step->argv.items[i], KEPT)) step->argv.items[i] = "embed.cpp";
    }
    STRS_ADD(arena, &step->argv, "-w", "-g0");
    unit->device_object = declare_output(wiring, step, "-o", "device.o");
    if (unit->outcome->is_lazy) {
        if (!wiring->problem)
            wiring->problem = lazy_steps_replace(unit, &wiring->pending, stub, step, symbol);
        if (!unit->unit->object) add_hooks_step(unit);
        return;
    }
    const char *text = str_format(arena,
                                  "#include \"fatbinary_section.h\"\n"
                                  "#define static extern __attribute__((visibility(\"hidden\")))\n"
                                  "#define __fatDeviceText %s\n"
                                  "#include \"unit.fatbin.c\"\n",
                                  symbol);
    graph_add_input(wiring->graph, step, "embed.cpp", add_text(wiring, text));
    graph_add_input(wiring->graph, step, "unit.fatbin.c", wiring->fatbin);
    if (wiring->fatbin_data) graph_add_input(wiring->graph, step, "unit.fatbin", wiring->fatbin_data);
}

static void add_merge(Wiring *wiring, Strs host_argv) {
    UnitBuild *unit = wiring->unit;
    Step *step = new_step(wiring, STEP_PACK, "merge", NULL, with_only_target_flags(wiring->arena, host_argv));
    STRS_ADD(wiring->arena, &step->argv, "-r", "-nostdlib", "host.o", "device.o", "-o", "unit.o");
    graph_add_input(wiring->graph, step, "host.o", unit->host_object);
    graph_add_input(wiring->graph, step, "device.o", unit->device_object);
    unit->host_object = graph_add_output(wiring->graph, step, "unit.o");
    unit->device_object = NULL;
}

static void add_host_compile(Wiring *wiring, Strs argv) {
    UnitBuild *unit = wiring->unit;
    Arena *arena = wiring->arena;
    Artifact *stub = wiring->stub_name ? map_get(&wiring->made, wiring->stub_name) : NULL;
    if (!stub || !wiring->fatbin || unit->host_object) {
        wiring->problem = "nvcc's commands are in an order that cuweld does not know";
        return;
    }
    const char *compiler = path_name(argv.items[0]);
    argv = without_user_folders(wiring, argv);
    Flags flags = flags_parse(arena, argv, DIALECT_GCC);
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        if (!str_starts(flag->name, KEPT) && flag->option != OPTION_COMPILE && flag->option != OPTION_OUTPUT)
            strs_extend(arena, &unit->host_command, flag->words);
    }
    Step *step = new_step(wiring, STEP_COMPILE_HOST, compiler, "host", argv);
    prepare_host_compile(unit, step);
    unit->host_object = declare_output(wiring, step, "-o", "unit.o");
    declare_inputs(wiring, step, "unit.cudafe1");
    graph_add_input(wiring->graph, step, "unit.stub.c", stub);
    if (!has_device_object(wiring)) {
        graph_add_input(wiring->graph, step, "unit.fatbin.c", wiring->fatbin);
        return;
    }
    const char *symbol = str_format(arena, "__cuweld_fatbin%s", unit->module_id);
    const char *declaration =
        str_format(arena,
                   "#include \"fatbinary_section.h\"\n"
                   "extern \"C\" __attribute__((visibility(\"hidden\"))) const __fatBinC_Wrapper_t %s;\n"
                   "#define __fatDeviceText %s\n%s",
                   symbol, symbol, unit->outcome->is_lazy ? lazy_launch_macro(unit) : "");
    graph_add_input(wiring->graph, step, "unit.fatbin.c", add_text(wiring, declaration));
    add_device_object(wiring, argv, stub, symbol);
    if (unit->unit->object) add_merge(wiring, argv);
}

static void wire(Wiring *wiring) {
    wiring->module_id = add_text(wiring, wiring->unit->module_id);
    for (size_t i = 0; i < wiring->dryrun.commands.count && !wiring->problem; i++) {
        Strs argv = wiring->dryrun.commands.items[i].argv;
        wiring->relocatable_device_code |= strs_contain(argv, "--device-c");
        switch (wiring->dryrun.commands.items[i].kind) {
        case STEP_PREPROCESS_HOST: add_preprocess(wiring, argv); break;
        case STEP_CUDAFE: add_cudafe(wiring, argv); break;
        case STEP_CICC: add_cicc(wiring, argv); break;
        case STEP_PTXAS: add_ptxas(wiring, argv); break;
        case STEP_FATBINARY: add_fatbinary(wiring, argv); break;
        default: add_host_compile(wiring, argv); break;
        }
    }
    if (!wiring->problem && !wiring->unit->host_object) wiring->problem = "nvcc would not compile host code";
}

const char *nvcc_steps_add(UnitBuild *unit, const Step *dryrun) {
    Run *run = unit->build->run;
    Wiring wiring = {.unit = unit, .graph = unit->build->graph, .arena = run->arena};
    wiring.problem = dryrun_parse(run->arena, dryrun->result->output, run->machine->env, &wiring.dryrun);
    unit->warnings = wiring.dryrun.messages;
    UnitOutcome *outcome = unit->outcome;
    if (unit->build->plan->lazy && !wiring.problem && !outcome->whole)
        outcome->is_lazy = !(outcome->whole = lazy_obstacle(unit, &wiring.dryrun));
    if (!wiring.problem) wire(&wiring);
    if (!wiring.problem)
        EACH(i, wiring.pending) graph_submit(wiring.graph, wiring.pending.items[i]);
    return wiring.problem;
}

void nvcc_steps_start(UnitBuild *unit) {
    Run *run = unit->build->run;
    Arena *arena = run->arena;
    // The graph does the work of --threads, which also breaks the dry run before CUDA 12.9.
    Strs command = flags_without(arena, unit_command_flags(arena, unit->unit), OPTION_THREADS);
    Step *step = unit_new_step(unit, STEP_DRYRUN, "nvcc --dryrun", NULL, command);
    STRS_ADD(arena, &step->argv, "--dryrun", "--keep", "--keep-dir", KEEP_DIR, "-c",
             unit_path_argument(unit, unit->unit->source), "-o", "unit.o");
    step->in_cwd = true;
    step->effects = &unit->effects;
    // It prints these.
    Hasher settings = hash_begin();
    hash_str(&settings, "cwd", step->site->cwd);
    hash_str(&settings, "PATH", env_get(step->env, "PATH"));
    hash_str(&settings, "LD_LIBRARY_PATH", env_get(step->env, "LD_LIBRARY_PATH"));
    step->settings = hash_end(&settings);
    graph_submit(unit->build->graph, step);
}
