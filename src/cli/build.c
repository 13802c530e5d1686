#include "cli/cli.h"

#include "base/path.h"
#include "kernels/extensions.h"
#include "project/project.h"

#include <stdio.h>

static const CliOption output_options[] = {
    {"--output", "-o", "DIR", "output_dir", "where the result goes; by default here, or in its package"},
    {"--instance", NULL, "NAME<ARGS>", "instance", "of a bare kernel template, to build with it"},
    {"--lazy", NULL, NULL, "lazy", "compile each kernel when it is first used"},
    {"--keep", "-keep", NULL, "keep", "leave PTX, cubins and the like in the output folder's cuweld-keep"},
    {"--keep-dir", NULL, "DIR", "keep_dir", "leave them in this folder"},
    {"--compile-commands", NULL, NULL, "database", "write compile_commands.json to the output folder"},
    {"--trace", NULL, "FILE", "trace", "write the steps and their times, in Chrome's trace format"},
    {0}};

typedef struct {
    CliCall *call;
    ExtensionsJob job;
} Work;

static bool add_arguments(Work *work, Request *request, Error *error) {
    const CliCall *call = work->call;
    Arena *arena = call->arena;
    const char *folder = cli_value(call, "output_dir") ? cli_value(call, "output_dir") : ".";
    if (cli_value(call, "arch")) request->arch = NULL;
    if (!cli_request(call, request, &work->job.build.options, error)) return false;
    if (!request->output_dir) request->output_dir = ".";
    if (cli_value(call, "keep") && !request->keep_dir)
        request->keep_dir = path_join(arena, folder, "cuweld-keep");
    if (cli_value(call, "database"))
        work->job.build.options.compile_commands = path_join(arena, folder, "compile_commands.json");
    return true;
}

// A project is built in its root, and the user typed these paths somewhere else.
static void make_paths_absolute(CliCall *call, const char *cwd) {
    EACH(i, call->settings) {
        CliSetting *setting = &call->settings.items[i];
        bool names_a_tool = str_in(setting->key, LIST("cuda", "cudnn", "host_compiler", "python"));
        if (str_ends(setting->key, "_dir") || str_equal(setting->key, "trace") ||
            (names_a_tool && setting->value[0] != '~' && path_has_folder(setting->value)))
            setting->value = path_absolute(call->arena, cwd, setting->value);
    }
}

static bool build_project(Arena *arena, const Machine *machine, Work *work, Error *error) {
    const char *path = project_find(arena, machine->cwd);
    if (!path) {
        fail(error, ERR_USAGE, "there is no source file to compile, and no pyproject.toml here or above");
        return error_hint(error, "name the sources, or start a project with `cuweld init`");
    }
    if (cli_value(work->call, "name") || cli_value(work->call, "kind"))
        return fail(error, ERR_USAGE, "--name and --kind go with source files; a project has its own");
    make_paths_absolute(work->call, machine->cwd);
    Project project;
    if (!project_read(arena, machine, cli_value(work->call, "python"), path, &project, error)) return false;
    const Toml *backend = toml_get(toml_get(&project.document, "build-system"), "build-backend");
    if (backend && str_equal(backend->text, "setuptools.build_meta"))
        emit(machine->events, EVENT_WARNING,
             "pip builds these extensions only with build-backend = \"cuweld.build_meta\"");
    Request *requests = NEW_ARRAY(arena, Request, project.extensions.count);
    EACH(i, project.extensions) {
        const Extension *extension = &project.extensions.items[i];
        if (!settings_apply(arena, extension->settings, &requests[i], error) ||
            !add_arguments(work, &requests[i], error))
            return false;
        const char *output = cli_value(work->call, "output_dir");
        requests[i].output_dir =
            output
                ? path_parent(arena, path_join(arena, output, str_replace(arena, extension->name, ".", "/")))
                : extension->folder;
    }
    work->job.build.requests = requests;
    work->job.build.count = project.extensions.count;
    Machine in_root = *machine;
    in_root.cwd = project.root;
    return extensions_job(arena, &in_root, &work->job, error);
}

static bool build(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    if (!work->call->operands.count) return build_project(arena, machine, work, error);
    Request *request = NEW(arena, Request);
    work->job.build.requests = request;
    work->job.build.count = 1;
    return add_arguments(work, request, error) && extensions_job(arena, machine, &work->job, error);
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    Work work = {.call = call};
    if (!cli_run_job(arena, build, &work, error)) return false;
    const ExtensionsJob *job = &work.job;
    if (!call->json)
        for (size_t i = 0; i < job->build.count; i++) puts(job->results[i].path);
    else if (call->operands.count)
        puts(extension_json(arena, job->results));
    else
        puts(extensions_json(arena, job));
    return true;
}

const CliCommand build_command = {
    .name = "build",
    .operands = "[SOURCE...]",
    .summary =
        "Build a Python module, bare kernels, a shared library or a program; without sources, the project",
    .options = CLI_OPTIONS(output_options, cli_request_options, cli_choice_options, cli_json_option),
    .run = run};
