#include "compile/dryrun.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"

static bool identify(Strs argv, NvccTool *tool) {
    const char *program = path_name(argv.items[0]);
    if (str_equal(program, "cudafe++"))
        *tool = NVCC_CUDAFE;
    else if (str_equal(program, "cicc"))
        *tool = NVCC_CICC;
    else if (str_equal(program, "ptxas"))
        *tool = NVCC_PTXAS;
    else if (str_equal(program, "fatbinary"))
        *tool = NVCC_FATBINARY;
    else if (strs_contain(argv, "-E"))
        *tool = NVCC_PREPROCESS;
    else if (strs_contain(argv, "-c"))
        *tool = NVCC_HOST_COMPILE;
    else
        return false;
    return true;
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
        if (!identify(command.argv, &command.tool))
            return str_format(arena, "nvcc runs %s, which cuweld does not know", command.argv.items[0]);
        PUSH(arena, &dryrun->commands, command);
    }
    dryrun->messages = buf_str(&messages);
    return NULL;
}
