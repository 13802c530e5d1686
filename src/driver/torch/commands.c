#include "driver/torch/commands.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "diagnose/explain/diagnose.h"
#include "driver/build.h"
#include "driver/flag_repairs.h"
#include "driver/launcher.h"
#include "driver/torch/conventions.h"
#include "driver/torch/ninja.h"
#include "flags/effects.h"
#include "host/tools.h"
#include "os/files.h"
#include "plan/plan_disk.h"
#include "repair/repairs.h"
#include "toolchain/choose/choose.h"

typedef struct {
    Edge edge;
    Strs argv; // empty if only a shell can run it
    bool done;
} Task;

typedef struct {
    Arena *arena;
    const Machine *machine;
    const CommandsJob *job;
    const char *cwd;
    Error *error;
    VEC(Task) tasks;
    Map makers; // the task behind each output
    Needs needs;
    Toolchain chosen; // what cuweld would build with; all zero if nothing suits
    FlagRepairs repairs;
    VEC(Plan) plans; // one for each pair of compilers
    VEC(Toolchain) tools;
} Runner;

static bool runs_nvcc(const Task *task) {
    return task->argv.count && str_equal(path_name(task->argv.items[0]), "nvcc");
}

static Flags flags_of(Arena *arena, const Task *task) {
    return flags_parse(arena, task->argv, runs_nvcc(task) ? DIALECT_NVCC : DIALECT_GCC);
}

static bool add_task(Runner *self, Edge edge) {
    Arena *arena = self->arena;
    Task task = {.edge = edge};
    Strs words = {0};
    if (!shell_read(arena, edge.command).has_operators &&
        !torch_shell_words(arena, self->machine, self->cwd, edge.command, &words, self->error))
        return false;
    size_t first = 0;
    while (first + 1 < words.count && is_launcher(words.items[first])) first++;
    const char *name = words.count ? words.items[first] : NULL;
    if (name && path_has_folder(name)) name = path_absolute(arena, self->cwd, name);
    const char *program = name ? find_tool(arena, self->machine, name) : NULL;
    if (program) strs_add(arena, &task.argv, program);
    while (program && ++first < words.count) strs_add(arena, &task.argv, words.items[first]);
    EACH(i, edge.outputs)
        os_make_folders(arena, path_parent(arena, path_absolute(arena, self->cwd, edge.outputs.items[i])));
    PUSH(arena, &self->tasks, task);
    return true;
}

static void choose_tools(Runner *self) {
    Needs *needs = &self->needs;
    *needs = request_choices(&self->job->request);
    needs->uses_torch = needs->arch_in_flags = true;
    EACH(i, self->tasks) {
        const Task *task = &self->tasks.items[i];
        needs->uses_cuda |=
            strs_contain(flags_values(self->arena, flags_of(self->arena, task), OPTION_LIBRARY), "cudart");
        if (needs->compiles_cuda || !runs_nvcc(task)) continue;
        needs->uses_cuda = needs->compiles_cuda = true;
        needs->cuda = task->argv.items[0];
        needs->cuda_flags = task->argv;
    }
    if (!toolchain_choose(self->arena, self->machine, needs, &self->chosen, &(Error){.arena = self->arena}))
        self->chosen = (Toolchain){0};
}

static Strs with_versioned_libraries(const Runner *self, Flags flags) {
    Arena *arena = self->arena;
    Strs folders = flags_values(arena, flags, OPTION_LIBRARY_DIR), argv = {0};
    EACH(i, folders) folders.items[i] = path_absolute(arena, self->cwd, folders.items[i]);
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        const char *file = flag->option == OPTION_LIBRARY
                               ? library_to_name(arena, real_disk(), &self->chosen, folders, flag->value)
                               : NULL;
        strs_extend(arena, &argv, file ? (Strs){&file, 1, 0} : flag->words);
    }
    return argv;
}

// What cuweld does for its own commands: a host compiler that nvcc accepts, and flags that have not aged.
static bool adapt(Runner *self, Task *task) {
    if (!self->chosen.torch || !task->argv.count) return true;
    bool nvcc = runs_nvcc(task), is_chosen = nvcc && str_equal(task->argv.items[0], self->needs.cuda);
    RequestFlags flags = {0};
    *(nvcc ? &flags.cuda : &flags.host) = flags_of(self->arena, task);
    if (!repair_flags(self->arena, self->machine, &self->chosen, &flags, &self->repairs, self->error))
        return false;
    task->argv = nvcc ? flags_words(self->arena, flags.cuda) : with_versioned_libraries(self, flags.host);
    if (is_chosen && !flags_find(flags.cuda, OPTION_HOST_COMPILER))
        STRS_ADD(self->arena, &task->argv, "-ccbin", self->chosen.cuda_host->cxx);
    return true;
}

static bool is_ready(const Runner *self, const Task *task) {
    EACH(i, task->edge.inputs) {
        const Task *maker = map_get(&self->makers, task->edge.inputs.items[i]);
        if (maker && !maker->done) return false;
    }
    return true;
}

// False if it is no compile that the engine knows.
static bool add_to_plans(Runner *self, const Task *task) {
    Arena *arena = self->arena;
    CompilerCall call;
    Toolchain tools = {0};
    if (!task->argv.count ||
        !compiler_call_parse(arena, self->cwd, task->argv.items[0],
                             (Strs){task->argv.items + 1, task->argv.count - 1, 0}, &call) ||
        call.unit.kind == UNIT_OTHER ||
        !launcher_identify_tools(arena, self->machine, &call.unit, &tools, &(Error){.arena = arena}))
        return false;
    size_t at = 0;
    while (at < self->plans.count &&
           !(str_equal(self->plans.items[at].units.items[0].command.items[0], task->argv.items[0]) &&
             str_equal(self->tools.items[at].host->cxx, tools.host->cxx)))
        at++;
    if (at == self->plans.count) {
        PUSH(arena, &self->plans, (Plan){.name = self->job->request.name, .cwd = self->cwd});
        PUSH(arena, &self->tools, tools);
    }
    PUSH(arena, &self->plans.items[at].units, call.unit);
    return true;
}

static bool write_report(const Runner *self, const Outcome *outcomes) {
    Arena *arena = self->arena;
    Built built = {.request = self->job->request,
                   .inputs.needs = self->needs,
                   .flag_repairs = self->repairs,
                   .toolchain = self->chosen.host ? self->chosen : self->tools.items[0],
                   .plan.name = self->job->request.name};
    VEC(UnitOutcome) units = {0};
    Strs cuda_words = {0};
    EACH(i, self->plans) {
        built.outcome.steps_run += outcomes[i].steps_run;
        EACH(j, self->plans.items[i].units) {
            Unit unit = self->plans.items[i].units.items[j];
            PUSH(arena, &built.plan.units, unit);
            PUSH(arena, &units, outcomes[i].units[j]);
            if (unit.kind == UNIT_NVCC) strs_extend(arena, &cuda_words, unit.command);
        }
    }
    built.outcome.units = units.items;
    built.inputs.flags.cuda = flags_parse(arena, cuda_words, DIALECT_NVCC);
    return build_write_reports(arena, self->machine, &built, 1, self->error);
}

static bool compile(Runner *self) {
    const Machine *machine = self->machine;
    if (!self->plans.count) return true;
    if (env_flag(machine->env, "CUWELD_VERIFY"))
        emit(machine->events, EVENT_WARNING,
             str_format(self->arena, "%s is not verified, since its project changes torch's builder",
                        self->job->request.name));
    EACH(i, self->plans) {
        Plan *plan = &self->plans.items[i];
        launcher_complete_plan(self->arena, machine, &self->tools.items[i], plan);
        plan->repairs.wanted = repairs_are_wanted(machine->env);
        if (self->chosen.torch) plan->repairs.torch = self->chosen.torch->version;
    }
    ExecuteOptions options = {.jobs = self->job->options.jobs,
                              .verbose = self->job->options.verbose,
                              .notes = self->repairs.notes,
                              .trace_file = env_get(machine->env, "CUWELD_TRACE")};
    Outcome *outcomes = NEW_ARRAY(self->arena, Outcome, self->plans.count);
    return execute(self->arena, machine, self->plans.items, self->plans.count, &options, outcomes,
                   self->error) &&
           write_report(self, outcomes);
}

// The engine writes its objects anew each time, so inputs count by their content.
static Digest state_of(const Runner *self, const Task *task) {
    Arena *arena = self->arena;
    Hasher hasher = cache_key("ninja edge");
    hash_strs(&hasher, self->cwd, task->argv);
    hash_digest(&hasher, "environment", environment_digest(self->machine->env));
    hash_stamp(&hasher, task->argv.items[0]);
    Strs inputs = {0};
    EACH(i, task->edge.inputs) {
        Digest digest = {0};
        strs_add(arena, &inputs, path_absolute(arena, self->cwd, task->edge.inputs.items[i]));
        digest_of_file(inputs.items[i], &digest, &(uint64_t){0});
        hash_digest(&hasher, "input", digest);
    }
    FlagEffects effects =
        flag_effects(arena, task->argv, runs_nvcc(task), (Strs){0}, self->machine->env, self->cwd);
    EACH(i, effects.named_files) {
        if (!strs_contain(inputs, effects.named_files.items[i]))
            hash_stamp(&hasher, effects.named_files.items[i]);
    }
    EACH(i, effects.library_dirs) {
        EACH(j, effects.libraries)
            hash_stamp(&hasher, path_join(arena, effects.library_dirs.items[i], effects.libraries.items[j]));
    }
    EACH(i, task->edge.outputs)
        hash_stamp(&hasher, path_absolute(arena, self->cwd, task->edge.outputs.items[i]));
    return hash_end(&hasher);
}

// A link that is current must not run again: another process may be loading its result.
static bool run_task(const Runner *self, const Task *task) {
    Arena *arena = self->arena;
    const Machine *machine = self->machine;
    bool known = task->argv.count && task->edge.outputs.count && !task->edge.reads_headers &&
                 !flags_find(flags_of(arena, task), OPTION_COMPILE);
    if (known && cache_get_record(arena, &machine->cache, state_of(self, task), &(Bytes){0})) return true;
    Command command = {.argv = task->argv, .env = machine->env, .cwd = self->cwd};
    if (!command.argv.count) STRS_ADD(arena, &command.argv, "/bin/sh", "-c", task->edge.command);
    if (self->job->options.verbose) emit(machine->events, EVENT_VERBOSE, shell_join(arena, command.argv));
    Completed done;
    if (!os_run(arena, machine->processes, &command, &done, self->error)) return false;
    const char *output = str_format(arena, "%s%s", done.out.data, done.err.data);
    if (done.status) {
        bool compiles = task->edge.reads_headers || strstr(task->edge.command, " -c ");
        fail(self->error, compiles ? ERR_COMPILE_FAILED : ERR_LINK_FAILED, "a command ended with status %d",
             done.status);
        self->error->output = output;
        return error_cause(self->error, "%s", task->edge.command);
    }
    if (*output) emit(machine->events, EVENT_OUTPUT, output);
    if (known) cache_put_record(arena, &machine->cache, state_of(self, task), bytes_of(""));
    return true;
}

static bool run_the_rest(Runner *self) {
    for (bool advanced = true; advanced;) {
        advanced = false;
        EACH(i, self->tasks) {
            Task *task = &self->tasks.items[i];
            if (task->done || !is_ready(self, task)) continue;
            if (!run_task(self, task)) return false;
            advanced = task->done = true;
        }
    }
    EACH(i, self->tasks) {
        if (!self->tasks.items[i].done)
            return fail(self->error, ERR_USAGE, "%s/build.ninja has a cycle at %s", self->cwd,
                        self->tasks.items[i].edge.outputs.items[0]);
    }
    return true;
}

// False if a compile is left over, which ninja would run in parallel and only when it must.
static bool plan_compiles(Runner *self) {
    bool all = true;
    VEC(Task *) planned = {0};
    EACH(i, self->tasks) {
        Task *task = &self->tasks.items[i];
        bool first = is_ready(self, task);
        if (first && add_to_plans(self, task))
            PUSH(self->arena, &planned, task);
        else
            all &= !first && !task->edge.reads_headers;
    }
    EACH(i, planned) planned.items[i]->done = true;
    return all;
}

static bool read_edges(Runner *self, Edges *edges) {
    EACH(i, self->job->lines) PUSH(self->arena, edges, (Edge){.command = self->job->lines.items[i]});
    if (edges->count) return true;
    const char *path = path_join(self->arena, self->cwd, "build.ninja");
    Bytes text;
    if (os_read_file(self->arena, path, &text) && ninja_read(self->arena, text.data, edges)) return true;
    fail(self->error, ERR_NINJA_NOT_FOUND, "cuweld cannot read %s, and there is no ninja on PATH", path);
    return error_hint(self->error, "pip install ninja");
}

bool commands_job(Arena *arena, const Machine *given, void *context, Error *error) {
    CommandsJob *job = context;
    Machine machine = torch_machine(arena, given);
    Runner self = {.arena = arena,
                   .machine = &machine,
                   .job = job,
                   .cwd = path_absolute(arena, machine.cwd, job->request.flags_dir),
                   .error = error};
    Edges edges = {0};
    if (!read_edges(&self, &edges)) return job->left_to_ninja = job->has_ninja;
    EACH(i, edges) {
        if (!add_task(&self, edges.items[i])) return false;
    }
    EACH(i, edges) {
        EACH(j, edges.items[i].outputs)
            map_put(arena, &self.makers, edges.items[i].outputs.items[j], &self.tasks.items[i]);
    }
    choose_tools(&self);
    EACH(i, self.tasks) {
        if (!adapt(&self, &self.tasks.items[i])) return false;
    }
    job->left_to_ninja = !plan_compiles(&self) && job->has_ninja;
    if (job->left_to_ninja) return true;
    // Ninja would take our files for those that its log describes.
    if (!job->lines.count) os_remove_tree(arena, path_join(arena, self.cwd, ".ninja_log"));
    if (compile(&self) && run_the_rest(&self)) return true;
    if (self.chosen.host && !error->hint) diagnose_build(arena, &machine, &self.needs, &self.chosen, error);
    return false;
}
