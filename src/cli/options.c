#include "cli/cli.h"

const CliOption cli_json_option[] = {{"--json", NULL, NULL, "json", "print the result as JSON"}, {0}};

const CliOption cli_choice_options[] = {
    {"--arch", "-arch", "LIST", "arch", "GPU architectures, such as 8.6 or sm_80,sm_90+PTX"},
    {"--cuda", NULL, "VERSION|PATH", "cuda", "the CUDA toolkit"},
    {"--cudnn", NULL, "VERSION|PATH", "cudnn", "the cuDNN"},
    {"--host-compiler", "-ccbin", "PROGRAM", "host_compiler", "the C++ compiler"},
    {"--compiler", NULL, "nvcc|clang", "compiler", "what compiles CUDA"},
    {"--python", NULL, "PROGRAM", "python", "the Python to build for"},
    {0}};

const CliOption cli_request_options[] = {
    {"--name", NULL, "NAME", "name", "the module's name; by default the one in its sources"},
    {"--kind", NULL, "KIND", "kind", "module (the default), shared or exe"},
    {"--include-dir", "-I", "DIR", "include_dir", "a folder of headers"},
    {"--define", "-D", "NAME[=VALUE]", "define", "a macro"},
    {"--library", "-l", "NAME", "library", "a library to link, such as cublas"},
    {"--library-dir", "-L", "DIR", "library_dir", "a folder of libraries, searched at run time too"},
    {"--cflags", NULL, "FLAGS", "cflags", "flags for all host code"},
    {"--cuda-flags", NULL, "FLAGS", "cuda_flags", "flags for nvcc"},
    {"--ptxas-flags", "-Xptxas", "FLAGS", "ptxas", "flags for ptxas, such as -v"},
    {"--ldflags", NULL, "FLAGS", "ldflags", "flags for the linker"},
    {"--rdc", "-rdc", NULL, "rdc", "compile device code separately, and link it"},
    {"--debug", "-g", NULL, "debug", "no optimisation; debug information for host and device"},
    {"--lineinfo", "-lineinfo", NULL, "lineinfo", "line tables in device code, for profilers"},
    {"--with", NULL, "FEATURE", "with", "switch a feature on, for this build"},
    {"--without", NULL, "FEATURE", "without", "switch one off"},
    {"--config", NULL, "PRESET", "config", "opt, debug, portable, monolithic, mkl or the project's own"},
    {"--jobs", "-j", "N", "jobs", "how many compilers run at once"},
    {"--verbose", "-v", NULL, "verbose", "say why each step ran, and its command"},
    {0}};

static const CliOption help_option = {"--help", "-h", NULL, "help", "show this text"};

// Sets `attached` if the word holds the value too, as in --name=VALUE and -IVALUE.
static bool spells(const char *word, const char *name, const CliOption *option, const char **attached) {
    const char *rest = name ? str_after(word, name) : NULL;
    if (!rest || (*rest && *rest != '=' && !(option->value && strlen(name) == 2))) return false;
    *attached = *rest ? rest + (*rest == '=') : NULL;
    return true;
}

static const CliOption *find_option(const CliCommand *command, const char *word, const char **attached) {
    if (str_in(word, LIST(help_option.name, help_option.alias))) return &help_option;
    const CliOption *short_match = NULL;
    const char *short_value = NULL;
    for (const CliOption *const *group = command->options; group && *group; group++) {
        for (const CliOption *option = *group; option->name; option++) {
            if (spells(word, option->name, option, attached)) return option;
            if (!spells(word, option->alias, option, attached)) continue;
            if (strlen(option->alias) > 2) return option; // -lineinfo is not -l ineinfo
            short_match = option;
            short_value = *attached;
        }
    }
    *attached = short_value;
    return short_match;
}

static bool unknown_option(const CliCommand *command, const char *word, Error *error) {
    Strs names = {0};
    for (const CliOption *const *group = command->options; group && *group; group++)
        for (const CliOption *option = *group; option->name; option++)
            strs_add(error->arena, &names, option->name);
    const char *nearest = str_nearest(str_slice(error->arena, word, strcspn(word, "=")), names);
    fail(error, ERR_USAGE, "`cuweld %s` has no option %s", command->name, word);
    if (nearest) return error_hint(error, "did you mean %s?", nearest);
    if (strs_contain(names, "--cuda-flags"))
        return error_hint(
            error, "a compiler's own flags go in --cuda-flags or --cflags, as in --cuda-flags='%s'", word);
    return error_hint(error, "see `cuweld %s --help`", command->name);
}

bool cli_parse(const CliCommand *command, Strs words, CliCall *call, Error *error) {
    Arena *arena = call->arena;
    bool only_operands = false;
    EACH(i, words) {
        const char *word = words.items[i], *value = NULL;
        if (!only_operands && str_equal(word, "--")) {
            only_operands = true;
        } else if (only_operands || word[0] != '-' || !word[1]) {
            strs_add(arena, &call->operands, word);
            only_operands |= command->runs_a_command;
        } else {
            const CliOption *option = find_option(command, word, &value);
            if (!option) return unknown_option(command, word, error);
            if (!option->value && value && !str_in(value, LIST("true", "false")))
                return fail(error, ERR_USAGE, "%s takes no value", option->name);
            bool is_given = option->value && (value || *option->value != '[');
            if (!is_given) {
                if (str_equal(value, "false")) continue;
                value = "1";
            } else if (!value) {
                if (++i == words.count)
                    return fail(error, ERR_USAGE, "%s needs a value: %s", word, option->value);
                value = words.items[i];
            }
            PUSH(arena, &call->settings, (CliSetting){option->key, value, is_given, call->operands.count});
            call->json |= option == cli_json_option;
        }
    }
    return true;
}

Strs cli_values(const CliCall *call, const char *key) {
    Strs values = {0};
    EACH(i, call->settings) {
        if (str_equal(call->settings.items[i].key, key))
            strs_add(call->arena, &values, call->settings.items[i].value);
    }
    return values;
}

const char *cli_value(const CliCall *call, const char *key) {
    Strs values = cli_values(call, key);
    return values.count ? LAST(values) : NULL;
}

static void describe_option(Buf *text, const CliOption *option) {
    bool has_letter = option->alias && strlen(option->alias) == 2;
    const char *usage =
        str_format(text->arena, "%s%s%s %s", has_letter ? option->alias : "  ", has_letter ? ", " : "  ",
                   option->name, option->value ? option->value : "");
    buf_format(text, "  %-30s %s\n", usage, option->help);
}

const char *cli_help(Arena *arena, const CliCommand *command) {
    Buf text = {.arena = arena};
    buf_format(&text, "%s\n\nusage: cuweld %s [OPTIONS] %s\n\n", command->summary, command->name,
               command->operands);
    for (const CliOption *const *group = command->options; group && *group; group++)
        for (const CliOption *option = *group; option->name; option++) describe_option(&text, option);
    describe_option(&text, &help_option);
    return buf_str(&text);
}

Needs cli_needs(const CliCall *call) {
    return (Needs){.cuda = cli_value(call, "cuda"),
                   .cudnn = cli_value(call, "cudnn"),
                   .host_compiler = cli_value(call, "host_compiler"),
                   .python = cli_value(call, "python"),
                   .arch = cli_value(call, "arch"),
                   .compiler = cli_value(call, "compiler")};
}

bool cli_request(const CliCall *call, Request *request, BuildOptions *options, Error *error) {
    Arena *arena = call->arena;
    strs_extend(arena, &request->sources, call->operands);
    EACH(i, call->settings) {
        CliSetting setting = call->settings.items[i];
        if (str_in(setting.key, LIST("jobs", "verbose", "trace"))) {
            if (!build_options_set(arena, options, setting.key, setting.value, error)) return false;
        } else if (str_equal(setting.key, "ptxas")) {
            STRS_ADD(arena, &request->cuda_flags, "-Xptxas", setting.value);
        } else if (!str_in(setting.key, LIST("json", "keep", "database"))) {
            if (!request_set(arena, request, setting.key, setting.value, error)) return false;
        }
    }
    return true;
}
