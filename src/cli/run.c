#include "cli/cli.h"

#include "base/env.h"
#include "base/path.h"
#include "os/files.h"
#include "os/system.h"

#include <stdio.h>

#define PYTHON (ON_WINDOWS ? "python.exe" : "python3")

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char *hook_in(Arena *arena, const char *package) {
    const char *folder = path_join(arena, package, "_run");
    return os_is_file(path_join(arena, folder, "sitecustomize.py")) ? folder : NULL;
}

static const char *package_of(Arena *arena, const char *python, Strs env) {
    Command command = {.env = env, .cwd = "/"};
    STRS_ADD(arena, &command.argv, python, "-c",
             "import cuweld, os, sys; sys.stdout.flush(); os.write(1, os.fsencode(cuweld.__path__[0]))");
    Completed completed;
    ProcessGroup *group = os_group_new();
    bool ran = os_run(arena, group, &command, &completed, &(Error){.arena = arena}) && completed.status == 0;
    os_group_free(group);
    if (!ran) return NULL;
    const char *last_line = strrchr(completed.out.data, '\n');
    return last_line ? last_line + 1 : completed.out.data;
}

// This executable lies either in the package or among its environment's scripts.
static const char *find_hook_folder(Arena *arena, Strs env) {
    const char *self = os_own_binary(arena), *own_folder = path_parent(arena, self ? self : "");
    const char *folder = hook_in(arena, path_parent(arena, own_folder));
    if (folder) return folder;
    const char *beside = path_join(arena, own_folder, PYTHON);
    // Outside a virtual environment, Windows keeps the interpreter above the scripts.
    if (ON_WINDOWS && !os_is_file(beside)) beside = path_join(arena, path_parent(arena, own_folder), PYTHON);
    const char *package = package_of(arena, os_is_file(beside) ? beside : PYTHON, env);
    return package ? hook_in(arena, package) : NULL;
}

// The flag that the command lacks, if it builds in an environment of its own. `sh -c '...'` counts too.
static const char *missing_isolation_flag(Arena *arena, Strs command, Strs env) {
    const char *line = strs_join(arena, command, " ");
    if (strstr(line, "--no-build-isolation") || env_get(env, "PIP_NO_BUILD_ISOLATION") ||
        env_flag(env, "UV_NO_BUILD_ISOLATION"))
        return NULL;
    Strs words = str_split(arena, line, " \t\n;&|");
    bool installer = false;
    EACH(i, words) {
        const char *word = words.items[i], *program = path_name(word);
        if (installer && str_in(word, LIST("install", "wheel", "sync", "build")))
            return "--no-build-isolation";
        installer |= str_in(program, LIST("pip", "uv", "pip" EXE, "uv" EXE)) || str_starts(program, "pip3");
        bool is_build = i && str_equal(words.items[i - 1], "-m") && str_equal(word, "build");
        if (is_build && !strs_contain(words, "--no-isolation") && !strs_contain(words, "-n"))
            return "--no-isolation";
    }
    return NULL;
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    Strs env = os_environment(arena), command = call->operands;
    if (!command.count) {
        fail(error, ERR_USAGE, "`cuweld run` needs a command");
        return error_hint(error, "for example: cuweld run -- python train.py");
    }
    const char *hook = find_hook_folder(arena, env);
    if (!hook) {
        fail(error, ERR_PACKAGE_NOT_FOUND, "cuweld's Python package was not found from this executable");
        return error_hint(error, "run the cuweld that pip installed, not a copy of it");
    }
    const char *flag = missing_isolation_flag(arena, command, env);
    if (flag)
        (void)fprintf(
            stderr,
            "warning: build isolation hides the installed torch, and cuweld, from a package's build\n"
            "hint: add %s\n",
            flag);
    const char *search_path = env_get(env, "PYTHONPATH");
    if (!search_path)
        search_path = hook;
    else if (!strs_contain(str_split(arena, search_path, PATH_LIST_SEPARATOR), hook))
        search_path = str_format(arena, "%s" PATH_LIST_SEPARATOR "%s", hook, search_path);
    os_exec(arena, command, env_with(arena, env, "PYTHONPATH", search_path));

    fail(error, ERR_TOOL_FAILED, "cannot run %s: %s", command.items[0], os_last_error(arena));
    bool found = os_is_file(command.items[0]) && path_has_folder(command.items[0]);
    call->status = found ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND;
    return false;
}

const CliCommand run_command = {.name = "run",
                                .operands = "-- COMMAND...",
                                .summary = "Run a command with torch's extension builder replaced by cuweld",
                                .runs_a_command = true,
                                .run = run};
