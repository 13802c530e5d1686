#include "cli/cli.h"

#include "base/path.h"
#include "driver/launcher.h"
#include "os/files.h"
#include "os/system.h"

#include <stdio.h>

static const CliOption options[] = {
    {"--verbose", "-v", NULL, "verbose", "say why each step ran, and how many did"}, {0}};

static bool print_compiler_text(void *context, Event event) {
    (void)context;
    if (event.kind == EVENT_OUTPUT || event.kind == EVENT_VERBOSE)
        (void)fprintf(stderr, "%s%s", event.text, str_ends(event.text, "\n") ? "" : "\n");
    if (event.kind == EVENT_NOTE) (void)fprintf(stderr, "cuweld: note: %s\n", event.text);
    if (event.kind == EVENT_WARNING) (void)fprintf(stderr, "cuweld: warning: %s\n", event.text);
    return true;
}

static bool become_compiler(const CliCall *call, const char *reason, Error *error) {
    Arena *arena = call->arena;
    if (cli_value(call, "verbose")) (void)fprintf(stderr, "cuweld: left to the compiler: %s\n", reason);
    os_exec(arena, call->operands, os_environment(arena));
    return fail(error, ERR_TOOL_FAILED, "cannot run %s: %s", call->operands.items[0], os_last_error(arena));
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    Strs words = call->operands;
    if (!words.count) {
        fail(error, ERR_USAGE, "`cuweld compile` needs a compiler and its arguments");
        return error_hint(error, "for example: cuweld compile nvcc -c kernel.cu -o kernel.o");
    }
    const char *cwd = os_current_folder(arena),
               *compiler = os_find_program(arena, os_environment(arena), words.items[0]);
    LauncherJob job = {.verbose = cli_value(call, "verbose")};
    if (ON_WINDOWS) return become_compiler(call, "on Windows, single compiler calls are not cached", error);
    if (!compiler || !compiler_call_parse(arena, cwd, path_absolute(arena, cwd, compiler),
                                          (Strs){words.items + 1, words.count - 1, 0}, &job.call))
        return become_compiler(call, "this is not one source compiled to one object", error);

    if (cli_run_job_with(arena, (Listener){print_compiler_text, NULL}, launcher_job, &job, error)) {
        if (job.verbose)
            (void)fprintf(stderr, "cuweld: %s: %d steps ran\n", job.call.unit.source, job.outcome.steps_run);
        return true;
    }
    if (error->code == ERR_OUTPUT_IS_INPUT) return false;
    // Whatever else went wrong is cuweld's trouble, and must not fail someone's build.
    if (!job.outcome.failed_status || !error->output) return become_compiler(call, error->message, error);
    (void)fputs(error->output, stderr);
    call->status = job.outcome.failed_status;
    return true;
}

const CliCommand compile_command = {
    .name = "compile",
    .operands = "COMPILER ARGUMENT...",
    .summary = "Run one compiler call, sped up and cached: a launcher for CMake, Meson and Make",
    .options = CLI_OPTIONS(options),
    .runs_a_command = true,
    .run = run};
