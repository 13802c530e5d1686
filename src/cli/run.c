#include "cli/cli.h"

#include "base/env.h"
#include "base/path.h"
#include "cache/recording.h"
#include "host/journal.h"
#include "install/hook.h"
#include "install/project_tree.h"
#include "os/files.h"
#include "os/foreground.h"
#include "os/system.h"

#include <stdio.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

// The flag that the command lacks, if it builds in an environment of its own. `sh -c '...'` counts too.
// uv keeps PYTHONPATH, and so cuweld, in such a build.
static const char *missing_isolation_flag(Arena *arena, Strs command, Strs env) {
    const char *line = strs_join(arena, command, " ");
    if (strstr(line, "--no-build-isolation") || env_get(env, "PIP_NO_BUILD_ISOLATION")) return NULL;
    Strs words = str_split(arena, line, " \t\n;&|");
    bool installer = false;
    EACH(i, words) {
        const char *word = words.items[i], *program = path_name(word);
        if (installer && str_in(word, LIST("install", "wheel"))) return "--no-build-isolation";
        bool of_uv = i && str_in(path_name(words.items[i - 1]), LIST("uv", "uv" EXE));
        installer |= !of_uv && (str_in(program, LIST("pip", "pip" EXE)) || str_starts(program, "pip3"));
        bool is_build = i && str_equal(words.items[i - 1], "-m") && str_equal(word, "build");
        if (is_build && !strs_contain(words, "--no-isolation") && !strs_contain(words, "-n"))
            return "--no-isolation";
    }
    return NULL;
}

static bool builds_this_folder(Arena *arena, Strs command) {
    Strs words = str_split(arena, strs_join(arena, command, " "), " \t\n;&|");
    EACH(i, words) {
        if (str_in(words.items[i], LIST("setup.py", "./setup.py", ".", "./")) ||
            str_starts(words.items[i], ".["))
            return true;
    }
    return false;
}

static void remark(Arena *arena, Strs command, Facts journal, int status) {
    const char *cwd = builds_this_folder(arena, command) ? os_current_folder(arena) : NULL;
    const char *empty = cwd && status ? project_empty_submodules(arena, cwd) : NULL;
    if (empty) (void)fprintf(stderr, "hint: %s\n", empty);
    if (status) return;
    const char *unbuilt = cwd && !fact_get(journal, "cuda-source") ? project_cuda_source(arena, cwd) : NULL;
    if (unbuilt)
        (void)fprintf(stderr,
                      "warning: this project has CUDA sources, such as %s, and compiled none through cuweld\n"
                      "hint: its script may wait for torch.cuda.is_available(); `cuweld install --arch LIST "
                      ".` builds them without a GPU\n",
                      unbuilt);
    else if (!fact_get(journal, "built"))
        (void)fputs("note: the command compiled nothing through cuweld\n", stderr);
}

// An image that lacks a module must not seem to have been built well.
static bool check_recorded(Arena *arena, Facts journal, Error *error) {
    Strs missing = fact_all(arena, journal, "unrecorded");
    if (!missing.count) return true;
    fail(error, ERR_UNSUPPORTED, "the recording lacks something that the command loaded");
    EACH(i, missing) strs_add_new(arena, &error->causes, missing.items[i]);
    return error_hint(error, "build that ahead of time, as a wheel or with `cuweld build`");
}

static bool run_command_in(CliCall *call, Strs env, Completed *done, Error *error) {
    const char *program = call->operands.items[0];
    if (os_run_in_foreground(call->arena, &(Foreground){.argv = call->operands, .env = env}, done))
        return true;
    fail(error, ERR_TOOL_FAILED, "cannot run %s: %s", program, os_last_error(call->arena));
    call->status = os_is_file(program) && path_has_folder(program) ? EXIT_CANNOT_RUN : EXIT_NOT_FOUND;
    return false;
}

// Folders become absolute, since the command may change directory.
static bool apply_options(const CliCall *call, Strs *env, Error *error) {
    Arena *arena = call->arena;
    const char *cwd = os_current_folder(arena), *record = cli_value(call, "record");
    const char *prebuilt = env_get(*env, PREBUILT_VARIABLE);
    if (!cwd) cwd = "/";
    if (cli_value(call, "lazy")) *env = env_with(arena, *env, LAZY_VARIABLE, "1");
    if (prebuilt && *prebuilt != '~')
        *env = env_with(arena, *env, PREBUILT_VARIABLE, path_absolute(arena, cwd, prebuilt));
    if (!record) return true;
    if (!*record) return fail(error, ERR_USAGE, "--record needs a folder");
    *env = env_with(arena, *env, RECORD_VARIABLE, path_absolute(arena, cwd, record));
    return recording_start(arena, *env, error);
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    Strs env = os_environment(arena), command = call->operands;
    if (!command.count) {
        fail(error, ERR_USAGE, "`cuweld run` needs a command");
        return error_hint(error, "for example: cuweld run -- python train.py");
    }
    if (!apply_options(call, &env, error)) return false;
    const char *flag = missing_isolation_flag(arena, command, env);
    if (flag)
        (void)fprintf(
            stderr,
            "warning: build isolation hides the installed torch, and cuweld, from a package's build\n"
            "hint: add %s, or use `cuweld install`\n",
            flag);
    // Without a journal the command still runs. One inside another keeps to the outer one's.
    const char *folder =
        env_get(env, JOURNAL_VARIABLE) ? NULL : hook_temporary_folder(arena, env, &(Error){.arena = arena});
    const char *journal = folder ? path_join(arena, folder, "journal") : NULL;
    Completed done;
    bool ran = hook_environment(arena, journal, &env, error) && run_command_in(call, env, &done, error);
    Facts facts = journal ? journal_read(arena, journal, &(size_t){0}) : (Facts){0};
    if (ran && journal) remark(arena, command, facts, done.status);
    if (folder) os_remove_tree(arena, folder);
    if (ran && done.signal) os_end_like(&done);
    if (ran) call->status = done.status;
    return ran && (done.status || check_recorded(arena, facts, error));
}

static const CliOption options[] = {
    {"--lazy", NULL, NULL, "lazy", "compile each kernel when it is first used"},
    {"--record", NULL, "DIR", "record", "save what the command loads, for CUWELD_PREBUILT=DIR"},
    {0}};

const CliCommand run_command = {.name = "run",
                                .operands = "-- COMMAND...",
                                .summary =
                                    "Run a command whose builds, by torch, CMake or Meson, go through cuweld",
                                .options = CLI_OPTIONS(options),
                                .runs_a_command = true,
                                .run = run};
