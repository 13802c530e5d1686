#include "driver/launcher.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "driver/flag_repairs.h"
#include "driver/overwrite.h"
#include "os/files.h"
#include "os/jobserver.h"
#include "plan/plan_tools.h"
#include "repair/repairs.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/toolkit.h"

// As nvcc chooses: the last -ccbin, wherever it comes from, then NVCC_CCBIN, then gcc.
static const char *host_compiler_of_nvcc(Arena *arena, const Machine *machine, Strs command) {
    const char *before = env_get(machine->env, "NVCC_PREPEND_FLAGS"),
               *after = env_get(machine->env, "NVCC_APPEND_FLAGS");
    Strs flags = {0};
    if (before) shell_split(arena, before, &flags);
    strs_extend(arena, &flags, command);
    if (after) shell_split(arena, after, &flags);
    const char *named = flags_value(flags_parse(arena, flags, DIALECT_NVCC), OPTION_HOST_COMPILER);
    if (!named) named = env_get(machine->env, "NVCC_CCBIN");
    return !named ? "gcc" : os_is_folder(named) ? path_join(arena, named, "gcc") : named;
}

bool launcher_identify_tools(Arena *arena, const Machine *machine, const Unit *unit, Toolchain *tools,
                             Error *error) {
    const char *host = unit->command.items[0];
    *tools = (Toolchain){.platform = THIS_PLATFORM};
    if (unit->kind == UNIT_NVCC) {
        tools->toolkit = toolkit_of_nvcc(arena, machine, unit->command.items[0], error);
        if (!tools->toolkit) return false;
        host = host_compiler_of_nvcc(arena, machine, unit->command);
    }
    tools->host = host_compiler_at(arena, machine, host, error);
    return tools->host;
}

// Only a folder that holds one library and nothing else: a prefix's shared include folder does not count.
static bool is_known_library(Arena *arena, const char *folder) {
    const struct {
        const char *ending, *header;
    } libraries[] = {{"/torch/include", "ATen/ATen.h"},
                     {"/libtorch/include", "ATen/ATen.h"},
                     {"/pybind11/include", "pybind11/pybind11.h"},
                     {"/nanobind/include", "nanobind/nanobind.h"}};
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        if (str_ends(folder, libraries[i].ending))
            return os_is_file(path_join(arena, folder, libraries[i].header));
    }
    return str_starts(path_name(folder), "python3") && os_is_file(path_join(arena, folder, "Python.h"));
}

static void add_named_libraries(Arena *arena, const Unit *unit, Plan *plan) {
    Strs folders = unit_include_dirs(arena, unit);
    EACH(i, folders) {
        const char *folder = path_absolute(arena, plan->cwd, folders.items[i]);
        if (is_known_library(arena, folder)) library_dirs_add(arena, &plan->narrowable_dirs, folder);
    }
}

// No source root: every path stays as the compiler would have it.
void launcher_complete_plan(Arena *arena, const Machine *machine, const Toolchain *tools, Plan *plan) {
    plan->plain = env_flag(machine->env, "CUWELD_PLAIN");
    plan->lazy = !plan->plain && !ON_WINDOWS && env_flag(machine->env, LAZY_VARIABLE);
    plan_describe_tools(arena, machine->env, tools, plan);
    EACH(i, plan->units) add_named_libraries(arena, &plan->units.items[i], plan);
}

static bool take_token(void *server) { return os_jobserver_take(server); }

static void return_token(void *server) { os_jobserver_return(server); }

// Make names its jobserver to every recipe but opens it only to some. The others have just their own slot.
static Jobserver *join_jobserver(Arena *arena, Strs env, ExecuteOptions *options) {
    const char *text = env_get(env, "MAKEFLAGS");
    Strs flags = str_split(arena, text ? text : "", " ");
    const char *address = NULL;
    EACH(i, flags) {
        if (str_starts_any(flags.items[i], LIST("--jobserver-auth=", "--jobserver-fds=")))
            address = strchr(flags.items[i], '=') + 1;
    }
    Jobserver *server = address ? os_jobserver_open(arena, address) : NULL;
    if (server) {
        options->take_token = take_token;
        options->return_token = return_token;
        options->token_context = server;
    } else if (address || strs_contain(flags, "-j1")) {
        options->jobs = 1;
    }
    return server;
}

static bool write_depfile(Arena *arena, const Machine *machine, const LauncherJob *job, const Plan *plan,
                          Error *error) {
    Strs system_dirs =
        flags_values(arena, unit_command_flags(arena, &job->call.unit), OPTION_SYSTEM_INCLUDE_DIR);
    strs_extend(arena, &system_dirs, plan->system_include_dirs);
    const char *rule =
        compiler_call_depfile(arena, &job->call, job->outcome.units[0].files_read, system_dirs);
    const char *path = path_join(arena, machine->cwd, job->call.depfile.path);
    if (!check_not_read(arena, plan, &job->outcome, path, error)) return false;
    return os_write_file(path, bytes_of(rule)) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

// Only under `cuweld run` and `cuweld install`. With separate compilation the architectures stay, since the
// device link does not come through here.
static bool repair_unit(Arena *arena, const Machine *machine, Toolchain tools, Plan *plan,
                        FlagRepairs *repairs, Error *error) {
    Unit *unit = plan->units.items;
    if (!env_get(machine->env, USER_ARCHS_VARIABLE)) return true;
    plan->repairs.wanted = repairs_are_wanted(machine->env);
    RequestFlags flags = {0};
    Flags *own = unit->kind == UNIT_NVCC ? &flags.cuda : &flags.host;
    *own = unit_command_flags(arena, unit);
    if (flags_find(*own, OPTION_RDC)) tools.toolkit = NULL;
    if (!repair_flags(arena, machine, &tools, &flags, repairs, error)) return false;
    unit->command = flags_words(arena, *own);
    return true;
}

bool launcher_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    LauncherJob *job = context;
    const Unit *unit = &job->call.unit;
    Toolchain tools = {0};
    if (!launcher_identify_tools(arena, machine, unit, &tools, error)) return false;
    Plan plan = {.name = unit->object, .cwd = machine->cwd};
    PUSH(arena, &plan.units, *unit);
    launcher_complete_plan(arena, machine, &tools, &plan);
    FlagRepairs repairs = {0};
    if (!repair_unit(arena, machine, tools, &plan, &repairs, error)) return false;

    ExecuteOptions options = {.verbose = job->verbose,
                              .notes = repairs.notes,
                              .list_headers = job->call.depfile.wanted,
                              .replay_output = true,
                              .shares_cores = true};
    Jobserver *server = join_jobserver(arena, machine->env, &options);
    bool succeeded = execute(arena, machine, &plan, 1, &options, &job->outcome, error);
    if (server) os_jobserver_close(server);
    return succeeded && (!job->call.depfile.wanted || write_depfile(arena, machine, job, &plan, error));
}
