#include "cli/cli.h"

#include "diagnose/doctor/checkup.h"
#include "toolchain/find/search.h"
#include "toolchain/install/install.h"

#include <stdio.h>

static const CliOption install_options[] = {
    {"--gcc", NULL, "VERSION", "gcc", "install: this gcc"},
    {"--library", NULL, "NAME", "library", "install: a library such as cublas or cudnn; may be repeated"},
    {"--dry-run", NULL, NULL, "dry_run", "install: only say what would be downloaded"},
    {0}};

typedef struct {
    const CliCall *call;
    Checkup checkup;
    Installation installation;
} Work;

static bool list(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    Needs needs = checkup_needs(cli_needs(work->call));
    return checkup_run(arena, machine, &needs, &work->checkup, error);
}

static bool read_order(const CliCall *call, Order *order, Error *error) {
    Arena *arena = call->arena;
    const char *cuda = cli_value(call, "cuda"), *gcc = cli_value(call, "gcc");
    if (cuda) order->cuda.version_parts = cuda_version_read(arena, cuda, &order->cuda.version);
    if (cuda && !order->cuda.version_parts)
        return fail(error, ERR_USAGE, "to install, --cuda takes a version such as 13 or 12.4, not '%s'",
                    cuda);
    if (gcc) order->gcc = leading_number(gcc + strspn(gcc, "gc+-= "), NULL);
    if (gcc && !order->gcc) return fail(error, ERR_USAGE, "--gcc takes a version such as 13, not '%s'", gcc);
    Strs names = str_split(arena, str_lower(arena, strs_join(arena, cli_values(call, "library"), ",")), ", ");
    EACH(i, names)
        strs_add_new(arena, &order->libraries, names.items[i] + (str_starts(names.items[i], "lib") ? 3 : 0));
    strs_sort(&order->libraries);
    return true;
}

static bool install(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    Order order = {0};
    work->installation.dry_run = cli_value(work->call, "dry_run");
    return read_order(work->call, &order, error) &&
           install_order(arena, machine, cli_needs(work->call), &order, &work->installation, error);
}

static void print_installation(Arena *arena, const Installation *installation) {
    if (!installation->bundles.count) puts("nothing to install");
    EACH(i, installation->bundles) {
        const Bundle *bundle = &installation->bundles.items[i];
        printf("%s %s in %s (%s)\n", installation->dry_run ? "would install" : "installed", bundle->title,
               bundle->folder, strs_join(arena, bundle->packages, " "));
    }
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    const char *action = call->operands.count ? call->operands.items[0] : "list";
    bool installs = str_equal(action, "install");
    if ((!installs && !str_equal(action, "list")) || call->operands.count > 1) {
        fail(error, ERR_USAGE, "`cuweld toolchain` takes list or install, not '%s'",
             strs_join(arena, call->operands, " "));
        return error_hint(error, "versions are options: `cuweld toolchain install --cuda 12.4 --gcc 13`");
    }
    Work work = {.call = call};
    if (!cli_run_job(arena, installs ? install : list, &work, error)) return false;
    if (call->json) {
        Json json = report_begin(arena);
        if (installs)
            installation_json(&json, &work.installation);
        else
            checkup_items_json(&json, &work.checkup);
        puts(report_end(&json));
    } else if (installs) {
        print_installation(arena, &work.installation);
    } else {
        (void)fputs(checkup_items_text(arena, &work.checkup), stdout);
    }
    return true;
}

const CliCommand toolchain_command = {.name = "toolchain",
                                      .operands = "list | install",
                                      .summary = "List the toolchains found, or install one without root",
                                      .options =
                                          CLI_OPTIONS(install_options, cli_choice_options, cli_json_option),
                                      .run = run};
