#include "os/foreground.h"

#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

static const int PASSED_ON[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2};
static volatile sig_atomic_t child, last_signal;

// What the terminal sends has reached the child already.
static void pass_on(int number, siginfo_t *origin, void *unused) {
    (void)unused;
    int before = errno;
    last_signal = number;
    if (origin->si_pid) kill(child, number);
    errno = before;
}

static _Noreturn void become(Arena *arena, const Foreground *command, const sigset_t *mask, int report) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    sigprocmask(SIG_SETMASK, mask, NULL);
    int log =
        command->log ? open(command->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666) : 0;
    if (!command->log || (log >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0))
        os_exec(arena, command->argv, command->env);
    int cause = errno;
    _exit(write(report, &cause, sizeof cause) < 0 ? 2 : 1);
}

static int wait_for_child(const Foreground *command) {
    int status = 0;
    for (pid_t ended; (ended = waitpid(child, &status, command->tick ? WNOHANG : 0)) != child;) {
        if (ended < 0 && errno != EINTR) break;
        if (!command->tick) continue;
        command->tick(command->context);
        os_sleep(FOREGROUND_TICK_MS);
    }
    return status;
}

bool os_run_in_foreground(Arena *arena, const Foreground *command, Completed *completed) {
    int report[2], cause = 0;
    if (pipe(report) != 0) return false;
    for (int i = 0; i < 2; i++) fcntl(report[i], F_SETFD, FD_CLOEXEC);
    sigset_t all, mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    (void)signal(SIGCHLD, SIG_DFL);
    last_signal = 0;
    child = fork();
    if (!child) become(arena, command, &mask, report[1]);
    if (child < 0) cause = errno;
    struct sigaction before[COUNT_OF(PASSED_ON)],
        action = {.sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (size_t i = 0; !cause && i < COUNT_OF(PASSED_ON); i++) {
        sigaction(PASSED_ON[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN) sigaction(PASSED_ON[i], &action, NULL);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    close(report[1]);
    if (!cause) {
        if (read(report[0], &cause, sizeof cause) != sizeof cause) cause = 0;
        int status = wait_for_child(command), number = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        *completed = (Completed){.status = number ? 128 + number : WEXITSTATUS(status), .signal = number};
        // A program that is only watched counts as interrupted even if it caught the signal.
        if (command->log && completed->status && !number) completed->signal = last_signal;
        for (size_t i = 0; i < COUNT_OF(PASSED_ON); i++) sigaction(PASSED_ON[i], &before[i], NULL);
    }
    close(report[0]);
    errno = cause;
    return !cause;
}

void os_end_like(const Completed *completed) {
    if (completed->signal) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        (void)signal(completed->signal, SIG_DFL);
        (void)raise(completed->signal);
    }
    exit(completed->status);
}
