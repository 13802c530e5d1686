#include "compile/dryrun.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "flags/options.h"

// STEP_STOCK if it is not known.
static StepKind kind_of(Arena *arena, Strs argv) {
    const char *program = path_name(argv.items[0]);
    if (str_equal(program, "cudafe++")) return STEP_CUDAFE;
    if (str_equal(program, "cicc")) return STEP_CICC;
    if (str_equal(program, "ptxas")) return STEP_PTXAS;
    if (str_equal(program, "fatbinary")) return STEP_FATBINARY;
    Flags flags = flags_parse(arena, argv, DIALECT_GCC);
    if (flags_find(flags, OPTION_PREPROCESS)) return STEP_PREPROCESS_HOST;
    return flags_find(flags, OPTION_COMPILE) ? STEP_COMPILE_HOST : STEP_STOCK;
}

const char *dryrun_parse(Arena *arena, const char *text, Strs env, Dryrun *dryrun) {
    *dryrun = (Dryrun){.env = env};
    Buf messages = {.arena = arena};
    Strs lines = str_split(arena, text, "\r\n"), variables = {0};
    EACH(i, lines) {
        const char *line = str_after(lines.items[i], "#$ "), *end = line;
        if (!line) {
            buf_format(&messages, "%s\n", lines.items[i]);
            continue;
        }
        while (is_word_char(*end)) end++;
        if (*end == '=' && end != line) {
            const char *name = str_slice(arena, line, (size_t)(end - line));
            variables = env_with(arena, variables, name, end + 1);
            dryrun->env = env_with(arena, dryrun->env, name, end + 1);
            continue;
        }
        NvccCommand command = {0};
        if (!shell_split_command(arena, line, variables, &command.argv) || !command.argv.count)
            return "one of nvcc's commands needs a shell";
        if (str_equal(command.argv.items[0], "rm")) continue;
        command.kind = kind_of(arena, command.argv);
        if (command.kind == STEP_STOCK)
            return str_format(arena, "nvcc runs %s, which cuweld does not know", command.argv.items[0]);
        PUSH(arena, &dryrun->commands, command);
    }
    dryrun->messages = buf_str(&messages);
    return NULL;
}

bool cicc_has_if_constexpr(Strs argv) {
    EACH(i, argv) {
        if (str_starts_any(argv.items[i], LIST("--c++17", "--c++2"))) return true;
    }
    return false;
}
