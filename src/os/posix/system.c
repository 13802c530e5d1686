#include "os/system.h"

#include "os/files.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__GLIBC__)
#include <gnu/libc-version.h>
#endif

#ifdef __linux__
#include <link.h>
#include <sys/prctl.h>
#else
extern char **environ;
#endif

enum { TRIAL_LOAD_TIMEOUT_MS = 10000 };

Strs os_environment(Arena *arena) {
    Strs env = {0};
    for (char **entry = environ; entry && *entry; entry++) strs_add(arena, &env, str_copy(arena, *entry));
    return env;
}

static int64_t read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

int64_t os_monotonic_time(void) { return read_clock(CLOCK_MONOTONIC); }

int64_t os_wall_time(void) { return read_clock(CLOCK_REALTIME); }

int64_t os_file_clock(void) {
#ifdef CLOCK_REALTIME_COARSE
    return read_clock(CLOCK_REALTIME_COARSE);
#else
    return os_wall_time();
#endif
}

void os_sleep(int milliseconds) { poll(NULL, 0, milliseconds); }

int os_process_id(void) { return (int)getpid(); }

void os_end_with_parent(void) {
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGTERM);
#endif
}

const char *os_home_folder(Arena *arena) {
    char strings[4096];
    struct passwd entry, *found = NULL;
    getpwuid_r(getuid(), &entry, strings, sizeof strings, &found);
    return found ? str_copy(arena, found->pw_dir) : NULL;
}

const char *os_system_folder(Arena *arena) {
    (void)arena;
    return NULL;
}

bool os_stdin_is_terminal(void) { return isatty(STDIN_FILENO); }

bool os_stderr_is_terminal(void) { return isatty(STDERR_FILENO); }

int os_terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

const char *os_own_binary(Arena *arena) {
    static const char marker = 0;
    Dl_info found;
#ifdef __linux__
    // For the executable dladdr gives argv[0], which need not be a path.
    struct link_map *object = NULL;
    if (!dladdr1(&marker, &found, (void **)&object, RTLD_DL_LINKMAP) || !*object->l_name)
        return os_real_path(arena, "/proc/self/exe");
#else
    if (!dladdr(&marker, &found)) return NULL;
#endif
    return os_real_path(arena, found.dli_fname);
}

_Noreturn static void load_and_exit(const char *library, int output) {
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    signal(SIGABRT, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dlopen(library, RTLD_NOW | RTLD_LOCAL);
    _exit(0);
}

bool os_survives_loading(Arena *arena, const char *library, const char **last_words) {
    int ends[2];
    if (pipe(ends) != 0) return true;
    pid_t child = fork();
    if (child == 0) load_and_exit(library, ends[1]);
    close(ends[1]);
    Buf text = {.arena = arena};
    // The copy can hang on a lock that another thread held at the fork. That proves nothing.
    for (struct pollfd watched = {.fd = ends[0], .events = POLLIN}; child > 0;) {
        int ready = poll(&watched, 1, TRIAL_LOAD_TIMEOUT_MS);
        if (ready < 0 && errno == EINTR) continue;
        if (ready <= 0) kill(child, SIGKILL);
        ssize_t got = ready > 0 ? read(ends[0], buf_reserve(&text, 4096), 4096) : 0;
        if (got <= 0) break;
        text.size += (size_t)got;
    }
    close(ends[0]);
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    *last_words = buf_str(&text);
    return !WIFSIGNALED(status) || WTERMSIG(status) != SIGABRT;
}

const char *os_glibc_version(void) {
#if defined(__GLIBC__)
    return gnu_get_libc_version();
#else
    return NULL;
#endif
}
