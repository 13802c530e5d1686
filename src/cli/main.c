#include "cli/cli.h"

#include "os/locale.h"

#include <stdio.h>

static const CliCommand *const commands[] = {
    &install_command, &prepare_build_command, &build_command,          &run_command,
    &compile_command, &verify_command,        &init_command,           &configure_command,
    &inspect_command, &doctor_command,        &toolchain_command,      &explain_command,
    &cache_command,   &query_driver_command,  &compile_kernel_command,
};

static void print_overview(FILE *stream) {
    (void)fputs("cuweld builds CUDA extensions, fast.\n\nusage: cuweld COMMAND [OPTIONS]\n\n", stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!commands[i]->hidden)
            (void)fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    (void)fputs(
        "\n`cuweld COMMAND --help` lists a command's options; `cuweld --version` prints the version.\n",
        stream);
}

static bool run_named(const char *name, Strs words, bool wants_help, CliCall *call, Error *error) {
    const CliCommand *command = NULL;
    Strs names = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (str_equal(name, commands[i]->name)) command = commands[i];
        if (!commands[i]->hidden) strs_add(call->arena, &names, commands[i]->name);
    }
    if (!command) {
        const char *nearest = str_nearest(name, names);
        fail(error, ERR_USAGE, "'%s' is not a command", name);
        if (nearest) return error_hint(error, "did you mean `cuweld %s`?", nearest);
        return error_hint(error, "the commands are %s", strs_join(call->arena, names, ", "));
    }
    if (!cli_parse(command, words, call, error)) return false;
    if (wants_help || cli_value(call, "help")) {
        (void)fputs(cli_help(call->arena, command), stdout);
        return true;
    }
    if (!*command->operands && call->operands.count)
        return fail(error, ERR_USAGE, "`cuweld %s` takes only options, not '%s'", name,
                    call->operands.items[0]);
    return command->run(call, error);
}

static int dispatch(Arena *arena, Strs words) {
    bool wants_help = words.count && str_in(words.items[0], LIST("help", "--help", "-h"));
    if (words.count == (size_t)wants_help) {
        print_overview(wants_help ? stdout : stderr);
        return wants_help ? EXIT_FINE : EXIT_USAGE;
    }
    if (str_in(words.items[0], LIST("--version", "-V", "version"))) {
        puts("cuweld " CUWELD_VERSION);
        return EXIT_FINE;
    }
    Error error = {.arena = arena};
    CliCall call = {.arena = arena};
    Strs rest = {.items = words.items + 1, .count = wants_help ? 0 : words.count - 1};
    if (run_named(words.items[wants_help], rest, wants_help, &call, &error)) return call.status;
    (void)fprintf(stderr, "%s\n", error_text(&error));
    Json json = report_begin(arena);
    json_error(&json, "error", &error);
    if (call.json) puts(report_end(&json));
    return call.status ? call.status : error.code == ERR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

int main(int count, char **argv) {
    Arena *arena = arena_new();
    int status = dispatch(arena, os_program_arguments(arena, count, argv));
    arena_free(arena);
    if (fflush(stdout) == 0 && !ferror(stdout)) return status;
    perror("error[io]: cannot write to standard output");
    return EXIT_FAILED;
}
