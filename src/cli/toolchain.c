#include "cli/cli.h"

#include "diagnose/doctor/checkup.h"
#include "toolchain/find/search.h"
#include "toolchain/install/install.h"

#include <stdio.h>

enum { REPORT_VERSION = 1 };

static const CliOption install_options[] = {
    {"--gcc", NULL, "VERSION", "gcc", "install: this gcc"},
    {"--library", NULL, "NAME", "library", "install: a library such as cublas or cudnn; may be repeated"},
    {"--dry-run", NULL, NULL, "dry_run", "install: only say what would be downloaded"},
    {0}};

Needs cli_needs(const CliArguments *arguments) {
    return (Needs){.cuda = cli_value(arguments, "cuda"),
                   .cudnn = cli_value(arguments, "cudnn"),
                   .host_compiler = cli_value(arguments, "host_compiler"),
                   .python = cli_value(arguments, "python"),
                   .arch = cli_value(arguments, "arch"),
                   .compiler = cli_value(arguments, "compiler")};
}

typedef struct {
    const CliArguments *arguments;
    Checkup checkup;
    Installation installation;
} Work;

static bool list(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    Needs needs = checkup_needs(cli_needs(work->arguments));
    return checkup_run(arena, machine, &needs, &work->checkup, error);
}

static bool read_order(const CliArguments *arguments, Order *order, Error *error) {
    Arena *arena = arguments->arena;
    const char *cuda = cli_value(arguments, "cuda"), *gcc = cli_value(arguments, "gcc");
    if (cuda) order->cuda.version_parts = cuda_version_read(arena, cuda, &order->cuda.version);
    if (cuda && !order->cuda.version_parts)
        return fail(error, ERR_USAGE, "to install, --cuda takes a version such as 13 or 12.4, not '%s'",
                    cuda);
    if (gcc) order->gcc = leading_number(gcc + strspn(gcc, "gc+-= "), NULL);
    if (gcc && !order->gcc) return fail(error, ERR_USAGE, "--gcc takes a version such as 13, not '%s'", gcc);
    EACH(i, arguments->settings) {
        if (!str_equal(arguments->settings.items[i].key, "library")) continue;
        Strs names = str_split(arena, str_lower(arena, arguments->settings.items[i].value), ", ");
        EACH(k, names)
            strs_add_new(arena, &order->libraries,
                         names.items[k] + (str_starts(names.items[k], "lib") ? 3 : 0));
    }
    strs_sort(&order->libraries);
    return true;
}

static bool install(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    Order order = {0};
    work->installation.dry_run = cli_value(work->arguments, "dry_run");
    return read_order(work->arguments, &order, error) &&
           install_order(arena, machine, cli_needs(work->arguments), &order, &work->installation, error);
}

static void print_installation(Arena *arena, const Installation *installation) {
    if (!installation->bundles.count) puts("nothing to install");
    EACH(i, installation->bundles) {
        const Bundle *bundle = &installation->bundles.items[i];
        printf("%s %s in %s (%s)\n", installation->dry_run ? "would install" : "installed", bundle->title,
               bundle->folder, strs_join(arena, bundle->packages, " "));
    }
}

static int run(const CliArguments *arguments) {
    Arena *arena = arguments->arena;
    Error error = {.arena = arena};
    const char *action = arguments->operands.count ? arguments->operands.items[0] : "list";
    bool installs = str_equal(action, "install");
    if ((!installs && !str_equal(action, "list")) || arguments->operands.count > 1) {
        fail(&error, ERR_USAGE, "`cuweld toolchain` takes list or install, not '%s'",
             strs_join(arena, arguments->operands, " "));
        error_hint(&error, "versions are options: `cuweld toolchain install --cuda 12.4 --gcc 13`");
        return cli_fail(arguments, &error);
    }
    Work work = {.arguments = arguments};
    if (!cli_run_job(arena, installs ? install : list, &work, &error)) return cli_fail(arguments, &error);
    if (cli_value(arguments, "json")) {
        Json json = {.out = {.arena = arena}};
        json_begin_object(&json, NULL);
        json_int(&json, "version", REPORT_VERSION);
        if (installs)
            installation_json(&json, &work.installation);
        else
            checkup_items_json(&json, &work.checkup);
        json_end_object(&json);
        puts(buf_str(&json.out));
    } else if (installs) {
        print_installation(arena, &work.installation);
    } else {
        (void)fputs(checkup_items_text(arena, &work.checkup), stdout);
    }
    return EXIT_FINE;
}

const CliCommand toolchain_command = {.name = "toolchain",
                                      .operands = "list | install",
                                      .summary = "List the toolchains found, or install one without root",
                                      .options =
                                          CLI_OPTIONS(install_options, cli_choice_options, cli_json_option),
                                      .run = run};
