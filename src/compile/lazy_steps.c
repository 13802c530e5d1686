#include "compile/lazy_steps.h"

#include "base/path.h"
#include "cache/tool_digests.h"
#include "compile/stub.h"
#include "compile/unit_step.h"
#include "exec/runner.h"
#include "host/tools.h"
#include "lazy/chunked_text.h"
#include "lazy/compilers.h"
#include "lazy/device_text.h"
#include "lazy/embedding.h"
#include "lazy/lone_ptx.h"
#include "lazy/symbols.h"
#include "os/files.h"

struct LazyBuild {
    Recipe recipe; // without what the steps find out
    const char *symbol;
};

// Such a file may be gone by the time of a launch.
static const char *file_among_flags(Arena *arena, const char *cwd, Strs argv) {
    for (size_t i = 1; i < argv.count; i++) {
        const char *word = argv.items[i], *value = strchr(word, '=') ? strchr(word, '=') + 1 : word;
        if (!str_starts(argv.items[i - 1], "--orig_src_") && os_is_file(path_join(arena, cwd, value)))
            return value;
    }
    return NULL;
}

const char *lazy_obstacle(const UnitBuild *unit, const Dryrun *dryrun) {
    Arena *arena = unit->build->run->arena;
    const Plan *plan = unit->build->plan;
    if (unit->outcome->repairs.count) return "it is aged code, and its kernels may need repairs too";
    if (unit->effects.lto) return "its host code is optimised at link time";
    if (!own_executable(arena)) return "the cuweld executable is not beside this library";
    if (!compiler_among(plan->programs, "fatbinary"))
        return "nvcc's own compilers are not where cuweld looks";
    EACH(i, dryrun->commands) {
        NvccCommand command = dryrun->commands.items[i];
        const char *file = command.kind == STEP_CICC || command.kind == STEP_PTXAS
                               ? file_among_flags(arena, plan->cwd, command.argv)
                               : NULL;
        if (file) return str_format(arena, "its device compilers read the file %s", file);
        if (command.kind != STEP_CICC) continue;
        if (strs_contain(command.argv, "--device-c")) return "its device code is compiled separately (-rdc)";
        if (strs_contain(command.argv, "-lto") || strs_contain(command.argv, "-olto"))
            return "its device code is optimised at link time";
        if (strs_contain(command.argv, "-g")) return "it has debug information for the device (-G)";
        if (!cicc_has_if_constexpr(command.argv)) return "it is in a standard before C++17";
    }
    return NULL;
}

static bool refuse(Error *error, const char *reason) { return fail(error, ERR_UNSUPPORTED, "%s", reason); }

static bool write_stand_ins(Arena *arena, const Step *step, Map *harmless, Arena *kept, Error *error) {
    const UnitBuild *unit = step->context;
    Bytes chunked;
    TextChunks chunks = {0};
    Buf whole = {.arena = arena};
    KernelBodies bodies;
    if (!step_read(arena, step, CHUNKS_NAME, &chunked, error)) return false;
    bool understood = chunks_list(arena, chunked, &chunks);
    EACH(i, chunks) understood = understood && chunk_unpack(chunks.items[i], &whole);
    if (!understood || !device_text_read(arena, &unit->lazy->recipe, buf_bytes(&whole), true, &bodies))
        return refuse(error, "cuweld cannot tell its kernels apart");
    if (bodies.ties.reason) return refuse(error, bodies.ties.reason);
    EACH(i, bodies.ties.harmless) map_add(kept, harmless, str_copy(kept, bodies.ties.harmless.items[i]));
    return step_write(arena, step, RECIPE_TEXT, kernel_bodies_single(arena, &bodies, NO_SELECTOR), error);
}

static bool run_with_stand_ins(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *arena = task->scratch, *scratch = arena_new();
    Map harmless = {0};
    bool written = write_stand_ins(scratch, step, &harmless, arena, error);
    arena_free(scratch);
    if (!written || !task_spawn(task, step->argv, completed, error)) return false;
    os_remove_tree(arena, step_path(arena, step, RECIPE_TEXT));
    Bytes stub, ptx;
    if (completed->status) return true;
    if (!step_read(arena, step, STUB_NAME, &stub, error) || !step_read(arena, step, RECIPE_PTX, &ptx, error))
        return false;
    // The compiler's own list, in case a declaration was misread.
    Strs variables = stub_variables(arena, stub);
    EACH(i, variables) {
        if (!map_get(&harmless, variables.items[i]))
            return fail(error, ERR_UNSUPPORTED, SHARED_VARIABLE_WORDS " %s", variables.items[i]);
    }
    return !ptx_has_function_pointers(arena, ptx) ||
           refuse(error, "device code takes the address of a function");
}

static const char *chunks_name(Arena *arena, size_t text) {
    return str_format(arena, "text%zu.chunks", text);
}

static bool run_embedding(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *arena = task->scratch;
    const LazyBuild *lazy = ((const UnitBuild *)step->context)->lazy;
    Bytes stub, ptx;
    if (!step_read(arena, step, STUB_NAME, &stub, error) || !step_read(arena, step, RECIPE_PTX, &ptx, error))
        return false;
    CudaCalls calls = cuda_calls_of(arena, step_path(arena, step, "host.o"));
    if (calls.unknown)
        return fail(error, ERR_UNSUPPORTED,
                    "it calls %s, and cuweld does not know whether that takes a kernel", calls.unknown);
    if (calls.by_symbol && stub_variables(arena, stub).count)
        return fail(error, ERR_UNSUPPORTED, "it has device variables, and calls %s", calls.by_symbol);
    Recipe recipe = lazy->recipe;
    recipe.kernels = ptx_kernels(arena, ptx);
    recipe.tool_digests.items = (Digest *)tool_digests(arena, &task->machine->cache, recipe.tools);
    recipe.tool_digests.count = recipe.tools.count;
    ChunkFile *texts = NEW_ARRAY(arena, ChunkFile, recipe.texts.count);
    EACH(i, recipe.texts) {
        texts[i] = (ChunkFile){chunks_name(arena, i), {"", 0}};
        if (recipe.kernels.count && !step_read(arena, step, texts[i].name, &texts[i].content, error))
            return false;
    }
    Embedding embedding = embed_recipe(arena, recipe, texts, lazy->symbol);
    return step_write(arena, step, EMBEDDED_RECIPE_NAME, embedding.recipe, error) &&
           step_write(arena, step, "embed.cpp", embedding.source, error) &&
           task_spawn(task, step->argv, completed, error);
}

static Artifact *input_of(const Step *step, const char *name) {
    const Port *port = port_named(step->inputs.items, step->inputs.count, name);
    return port ? port->artifact : NULL;
}

static Step *maker_of(Steps steps, const Artifact *artifact) {
    EACH(i, steps) {
        EACH(j, steps.items[i]->outputs) {
            if (steps.items[i]->outputs.items[j].artifact == artifact) return steps.items[i];
        }
    }
    return NULL;
}

// Stand-ins leave parameters unused, and nobody would read a warning at a launch.
static Strs without_warnings(Arena *arena, Strs cicc) {
    Strs quiet = {0};
    EACH(i, cicc) {
        if (i == 1) strs_add(arena, &quiet, "-w");
        if (!str_in(cicc.items[i], LIST("-w", "--promote_warnings"))) strs_add(arena, &quiet, cicc.items[i]);
    }
    return quiet;
}

// `front_ends` are the runs of cicc, in the order of the recipe's texts.
static bool add_image(Arena *arena, Recipe *recipe, Steps steps, Steps front_ends, const Step *fatbinary,
                      const char *word) {
    const char *file = strstr(word, "file=") + strlen("file="), *arch = strstr(word, "sm=");
    const Step *maker = maker_of(steps, input_of(fatbinary, file));
    RecipeImage image = {.flag = str_slice(arena, word, (size_t)(file - word))};
    if (maker && maker->kind == STEP_PTXAS) {
        image.ptxas = maker->argv;
        maker = maker_of(steps, input_of(maker, RECIPE_PTX));
    }
    while (image.text < front_ends.count && front_ends.items[image.text] != maker) image.text++;
    if (!arch || image.text == front_ends.count) return false;
    image.arch = leading_number(arch + strlen("sm="), &arch);
    if (*arch != ',') image.suffix = *arch;
    PUSH(arena, &recipe->images, image);
    return true;
}

static bool describe_commands(Arena *arena, Recipe *recipe, Steps steps, Steps *front_ends) {
    EACH(i, steps) {
        Step *step = steps.items[i];
        if (step->kind == STEP_CICC) {
            if (!input_of(step, RECIPE_TEXT) || !strs_contain(step->argv, RECIPE_PTX)) return false;
            PUSH(arena, front_ends, step);
            PUSH(arena, &recipe->texts, (RecipeText){.cicc = without_warnings(arena, step->argv)});
        }
        for (size_t j = 0; step->kind == STEP_FATBINARY && j < step->argv.count; j++) {
            const char *word = step->argv.items[j];
            if (str_starts(word, "--image") && strstr(word, "file=")) {
                if (!add_image(arena, recipe, steps, *front_ends, step, word)) return false;
            } else if (!str_starts_any(word, LIST("--create=", "--embedded-fatbin="))) {
                strs_add(arena, &recipe->fatbinary, word);
            }
        }
    }
    return recipe->images.count;
}

// As the text names them.
static LibraryDirs libraries_as_named(const UnitBuild *unit) {
    Arena *arena = unit->build->run->arena;
    const Plan *plan = unit->build->plan;
    LibraryDirs named = {0};
    EACH(i, plan->narrowable_dirs) {
        LibraryDir dir = plan->narrowable_dirs.items[i];
        dir.folder = path_absolute(arena, plan->cwd, relocated_name(arena, unit, dir.folder));
        PUSH(arena, &named, dir);
    }
    return named;
}

static Digest digest_of_recipe(Arena *arena, const Recipe *recipe) {
    Buf written = {.arena = arena};
    recipe_write(&written, recipe);
    return digest_of(buf_bytes(&written));
}

// It makes the same outputs, so the host compile reads its stub.
static Step *stand_in_step(UnitBuild *unit, const Step *cicc) {
    Arena *arena = unit->build->run->arena;
    Step *step =
        unit_new_step(unit, STEP_STAND_INS, "cicc", "stand-ins", without_warnings(arena, cicc->argv));
    step->env = cicc->env;
    step->perform = run_with_stand_ins;
    step->outputs = cicc->outputs;
    Hasher settings = hash_begin();
    hash_strs(&settings, "libraries", unit->lazy->recipe.library_dirs);
    step->settings = hash_end(&settings);
    graph_add_input(unit->build->graph, step, RECIPE_MODULE_ID, input_of(cicc, RECIPE_MODULE_ID));
    graph_add_input(unit->build->graph, step, CHUNKS_NAME, input_of(cicc, RECIPE_TEXT));
    return step;
}

static Steps without_device_steps(Arena *arena, Steps steps) {
    Steps kept = {0};
    EACH(i, steps) {
        StepKind kind = steps.items[i]->kind;
        if (kind != STEP_CICC && kind != STEP_PTXAS && kind != STEP_FATBINARY)
            PUSH(arena, &kept, steps.items[i]);
    }
    return kept;
}

const char *lazy_steps_replace(UnitBuild *unit, Steps *steps, Artifact *stub, Step *embed,
                               const char *symbol) {
    Arena *arena = unit->build->run->arena;
    const Plan *plan = unit->build->plan;
    Graph *graph = unit->build->graph;
    unit->lazy = NEW(arena, LazyBuild);
    *unit->lazy = (LazyBuild){
        {path_name(unit->name), unit->module_id, version_text(arena, plan->repairs.cuda),
         10 * plan->repairs.cuda.major + plan->repairs.cuda.minor, device_compilers(arena, plan->programs),
         .cwd = plan->cwd, .library_dirs = recipe_library_dirs(arena, libraries_as_named(unit))},
        symbol};
    Steps front_ends = {0};
    const Step *cicc = maker_of(*steps, stub);
    if (!describe_commands(arena, &unit->lazy->recipe, *steps, &front_ends))
        return "nvcc packs device code in a way that cuweld does not know";
    Step *stand_ins = stand_in_step(unit, cicc);
    embed->perform = run_embedding;
    embed->settings = digest_of_recipe(arena, &unit->lazy->recipe);
    graph_add_input(graph, embed, "host.o", unit->host_object);
    EACH(i, stand_ins->outputs)
        graph_add_input(graph, embed, cicc->outputs.items[i].name, cicc->outputs.items[i].artifact);
    EACH(i, front_ends)
        graph_add_input(graph, embed, chunks_name(arena, i), input_of(front_ends.items[i], RECIPE_TEXT));
    unit->steps = without_device_steps(arena, unit->steps);
    *steps = without_device_steps(arena, *steps);
    PUSH(arena, steps, stand_ins);
    return NULL;
}

// The macro of CUDA 13.0 has a second argument, which is 0 for all but tile kernels.
const char *lazy_launch_macro(const UnitBuild *unit) {
    return str_format(
        unit->build->run->arena,
        "static __attribute__((noinline)) void cuweld_launch(const void *kernel, void **values) {\n"
        "    dim3 grid, block; size_t shared; cudaStream_t stream;\n"
        "    if (__cudaPopCallConfiguration(&grid, &block, &shared, &stream) != cudaSuccess) return;\n"
        "#if %d >= 13 && !defined(__NV_LEGACY_LAUNCH)\n"
        "    (void)__cudaLaunchKernel_helper((cudaKernel_t)kernel, grid, block, values, shared, stream);\n"
        "#else\n"
        "    (void)cudaLaunchKernel(kernel, grid, block, values, shared, stream);\n"
        "#endif\n"
        "}\n"
        "#undef __cudaLaunch\n"
        "#define __cudaLaunch(kernel, ...) static_assert(!(__VA_ARGS__ + 0)); cuweld_launch(kernel, "
        "__args_arr)\n",
        unit->build->plan->repairs.cuda.major);
}
