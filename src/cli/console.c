// Progress and Ctrl-C, for every command.
#include "cli/cli.h"

#include "base/env.h"
#include "driver/progress.h"
#include "os/system.h"

#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t caught_signal;

static void catch_signal(int number) { caught_signal = number; }

static bool hear_unless_signalled(void *context, Event event) {
    const Listener *listener = context;
    return listener->hear(listener->context, event) && !caught_signal;
}

// The signal is held back only until the job has removed its scratch files. Dying of it then tells a
// shell or make that they were interrupted too.
bool cli_run_job_with(Arena *arena, Listener listener, JobWork work, void *context, Error *error) {
    const int signals[] = {SIGINT, SIGTERM};
    void (*before[COUNT_OF(signals)])(int);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        before[i] = signal(signals[i], catch_signal);
        if (before[i] == SIG_IGN) (void)signal(signals[i], SIG_IGN);
    }
    bool succeeded = job_run(arena, (Listener){hear_unless_signalled, &listener}, work, context, error);
    for (size_t i = 0; i < COUNT_OF(signals); i++) (void)signal(signals[i], before[i]);
    if (caught_signal) {
        (void)fputs("\n", stderr);
        (void)raise(caught_signal);
    }
    return succeeded;
}

static bool draw(void *context, Event event) {
    (void)fputs(progress_text(context, event), stderr);
    return true;
}

bool cli_run_job(Arena *arena, JobWork work, void *context, Error *error) {
    bool redraws = os_stderr_is_terminal() && !str_equal(env_get(os_environment(arena), "TERM"), "dumb");
    Progress progress = {.out = {.arena = arena_new()}, .width = redraws ? os_terminal_width() : 0};
    bool succeeded = cli_run_job_with(arena, (Listener){draw, &progress}, work, context, error);
    (void)fputs(progress_end(&progress), stderr);
    arena_free(progress.out.arena);
    return succeeded;
}
