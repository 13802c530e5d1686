// Progress and Ctrl-C, for every command.
#include "cli/cli.h"

#include "base/env.h"
#include "driver/progress.h"
#include "os/system.h"

#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t caught_signal;
static int held_signal;

static void catch_signal(int number) { caught_signal = number; }

static bool hear_unless_signalled(void *context, Event event) {
    const Listener *listener = context;
    return listener->hear(listener->context, event) && !caught_signal;
}

bool cli_run_job_until_signal(Arena *arena, Listener listener, JobWork work, void *context, Error *error) {
    const int signals[] = {SIGINT, SIGTERM};
    void (*before[COUNT_OF(signals)])(int);
    caught_signal = 0;
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        before[i] = signal(signals[i], catch_signal);
        if (before[i] == SIG_IGN) (void)signal(signals[i], SIG_IGN);
    }
    bool succeeded = job_run(arena, (Listener){hear_unless_signalled, &listener}, work, context, error);
    for (size_t i = 0; i < COUNT_OF(signals); i++) (void)signal(signals[i], before[i]);
    if (caught_signal) held_signal = caught_signal;
    return caught_signal ? fail(error, ERR_INTERRUPTED, "interrupted") : succeeded;
}

// Dying of the signal tells a shell or make that they were interrupted too.
void cli_die_if_signalled(void) {
    if (!held_signal) return;
    (void)fputs("\n", stderr);
    (void)raise(held_signal);
}

// The signal is held back only until the job has removed its scratch files.
bool cli_run_job_with(Arena *arena, Listener listener, JobWork work, void *context, Error *error) {
    bool succeeded = cli_run_job_until_signal(arena, listener, work, context, error);
    cli_die_if_signalled();
    return succeeded;
}

Progress cli_progress(void) {
    Arena *arena = arena_new();
    bool redraws = os_stderr_is_terminal() && !str_equal(env_get(os_environment(arena), "TERM"), "dumb");
    return (Progress){.out = {.arena = arena}, .width = redraws ? os_terminal_width() : 0};
}

static bool draw(void *context, Event event) {
    (void)fputs(progress_text(context, event), stderr);
    return true;
}

bool cli_run_job(Arena *arena, JobWork work, void *context, Error *error) {
    Progress progress = cli_progress();
    bool succeeded = cli_run_job_with(arena, (Listener){draw, &progress}, work, context, error);
    (void)fputs(progress_end(&progress), stderr);
    arena_free(progress.out.arena);
    return succeeded;
}
