#include "cli/cli.h"

#include "diagnose/inspect/inspection.h"

#include <stdio.h>

static const CliOption options[] = {
    {"--arch", "-arch", "LIST", "arch", "judge for these GPUs, such as 8.6, in place of this machine's"},
    {"--glibc", NULL, "VERSION", "glibc", "judge for a system with this glibc, such as 2.28"},
    {"--python", NULL, "PROGRAM", "python", "the Python that would import it"},
    {0}};

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    if (call->operands.count != 1)
        return fail(error, ERR_USAGE, "`cuweld inspect` takes one file: a .so, a .pyd or a .whl");
    Inspection inspection = {
        .file = call->operands.items[0], .needs = cli_needs(call), .glibc = cli_value(call, "glibc")};
    if (!cli_run_job(arena, inspection_job, &inspection, error)) return false;
    if (call->json)
        puts(inspection_json(arena, &inspection));
    else
        (void)fputs(inspection_text(arena, &inspection), stdout);
    if (inspection.problems.count) call->status = EXIT_FAILED;
    return true;
}

const CliCommand inspect_command = {
    .name = "inspect",
    .operands = "FILE",
    .summary = "Say whether a binary or wheel installs, imports and runs here, and why not",
    .options = CLI_OPTIONS(options, cli_json_option),
    .run = run};
