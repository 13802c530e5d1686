#include "exec/remote/helper.h"

#include "host/interpreter.h"
#include "host/settings.h"
#include "os/files.h"
#include "os/system.h"
#include "os/threads.h"

#include <stdlib.h>

enum { POLL_MS = 50, FEWEST_FIELDS = 3 };

struct Helper {
    const Machine *machine;
    Script script;
    const char *folder;
    Strs env;
    KillSwitch kill_switch;
    Thread *thread;

    Monitor *monitor; // guards the rest
    Arena *arena;
    bool started;
    Strs answers;     // by number; NULL until it comes
    const char *gone; // why
};

Helper *helper_new(Arena *arena, const Machine *machine, Script script, const char *folder, Strs env) {
    Helper *helper = NEW(arena, Helper);
    *helper = (Helper){.machine = machine,
                       .script = script,
                       .folder = folder,
                       .env = env,
                       .monitor = os_monitor_new(),
                       .arena = arena_new()};
    return helper;
}

static void take_answer(void *context, const char *line) {
    Helper *helper = context;
    char *rest;
    size_t number = strtoul(line, &rest, 10);
    os_monitor_enter(helper->monitor);
    if (rest != line && *rest == '\t' && number < helper->answers.count)
        helper->answers.items[number] = str_copy(helper->arena, rest + 1);
    os_monitor_wake(helper->monitor);
    os_monitor_leave(helper->monitor);
}

static void run_script(void *context) {
    Helper *helper = context;
    const Machine *machine = helper->machine;
    Arena *arena = arena_new();
    Error error = {.arena = arena};
    Completed completed;
    const char *python = python_find(arena, machine, NULL, NULL, &error);
    Command command = {.argv = python_script_command(arena, python, helper->script),
                       .env = helper->env,
                       .cwd = machine->cwd,
                       .kill_switch = &helper->kill_switch,
                       .on_line = take_answer,
                       .context = helper};
    strs_add(arena, &command.argv, helper->folder);
    if (python && os_run(arena, machine->processes, &command, &completed, &error)) {
        Strs lines = str_split(arena, completed.err.data, "\r\n");
        fail(&error, ERR_TOOL_FAILED, "%s ended with status %d%s%s", python, completed.status,
             lines.count ? ": " : "", lines.count ? LAST(lines) : "");
    }
    os_monitor_enter(helper->monitor);
    helper->gone = str_copy(helper->arena, error.message);
    os_monitor_wake(helper->monitor);
    os_monitor_leave(helper->monitor);
    arena_free(arena);
}

void helper_start(Helper *helper) {
    os_monitor_enter(helper->monitor);
    if (!helper->started && os_make_folders(helper->arena, helper->folder))
        helper->thread = os_thread_start(run_script, helper);
    if (!helper->started && !helper->thread) helper->gone = os_last_error(helper->arena);
    helper->started = true;
    os_monitor_leave(helper->monitor);
}

void helper_free(Helper *helper) {
    os_kill(helper->machine->processes, &helper->kill_switch);
    os_thread_join(helper->thread);
    os_monitor_free(helper->monitor);
    arena_free(helper->arena);
}

Strs helper_ask(Arena *arena, Helper *helper, Strs request, int64_t timeout, const KillSwitch *kill_switch) {
    helper_start(helper);
    Buf words = {.arena = arena};
    EACH(i, request) buf_add(&words, request.items[i], strlen(request.items[i]) + 1);
    int64_t deadline = os_monotonic_time() + timeout;
    os_monitor_enter(helper->monitor);
    size_t number = helper->answers.count;
    strs_add(helper->arena, &helper->answers, NULL);
    const char *path = str_format(arena, "%s/%zu", helper->folder, number), *answer = NULL;
    if (!helper->gone && !os_replace_file(arena, path, buf_bytes(&words), false))
        helper->gone = os_last_error(helper->arena);
    while (!(answer = helper->answers.items[number])) {
        answer = os_was_killed(helper->machine->processes, kill_switch) ? "stopped"
                 : helper->gone                   ? str_format(arena, "gone\t%s", helper->gone)
                 : os_monotonic_time() > deadline ? "late"
                                                  : NULL;
        if (answer) break;
        os_monitor_wait(helper->monitor, POLL_MS);
    }
    Strs fields = str_split(arena, answer, "\t\r");
    os_monitor_leave(helper->monitor);
    while (fields.count < FEWEST_FIELDS) strs_add(arena, &fields, "");
    return fields;
}

bool read_timeout(Arena *arena, const Machine *machine, const char *variable, int64_t *timeout,
                  Error *error) {
    enum { MOST_SECONDS = 1000000 };
    const char *text = setting_get(arena, machine, variable);
    if (!text) return true;
    char *end;
    long seconds = strtol(text, &end, 10);
    if (seconds > 0 && str_in(str_trim(arena, end), LIST("", "s"))) {
        *timeout = (int64_t)(seconds < MOST_SECONDS ? seconds : MOST_SECONDS) * NANOSECONDS_PER_SECOND;
        return true;
    }
    fail(error, ERR_USAGE, "%s is '%s', which is not a whole number of seconds", variable, text);
    return error_hint(error, "write it like 30");
}
