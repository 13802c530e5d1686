#include "os/process.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "os/files.h"
#include "os/foreground.h"
#include "os/lines.h"
#include "os/system.h"
#include "os/threads.h"
#include "os/win32/wide.h"

#include <stdlib.h>

#ifndef PROC_THREAD_ATTRIBUTE_JOB_LIST
#define PROC_THREAD_ATTRIBUTE_JOB_LIST 0x2000D
#endif

enum { PIPE_SIZE = 1 << 20, POLL_MS = 10, KILLED_STATUS = 137, KILL_SIGNAL = 9 };

// Each program is born into a job object that only this process holds. When that closes, by any death, the
// system ends the program and its children.
typedef struct Running {
    struct Running *next;
    HANDLE job;
} Running;

struct ProcessGroup {
    Monitor *monitor;
    Running *running;
    bool stopped;
};

typedef struct {
    const char *program, *cwd;
    Strs argv, env;
    HANDLE streams[3], job;
    DWORD flags;
} Launch;

static bool is_batch_file(const char *program) {
    return !_stricmp(path_suffix(program), ".bat") || !_stricmp(path_suffix(program), ".cmd");
}

// cmd.exe reads a batch file's command line, and nothing keeps it from acting on these characters.
static const char *batch_command_line(Arena *arena, Strs argv) {
    Strs quoted = {0};
    EACH(i, argv) {
        if (strpbrk(argv.items[i], "\"%\r\n")) return NULL;
        strs_add(arena, &quoted, shell_quote(arena, argv.items[i]));
    }
    return str_format(arena, "cmd.exe /d /v:off /s /c \"%s\"", strs_join(arena, quoted, " "));
}

static int by_name(const void *a, const void *b) {
    return _stricmp(*(const char *const *)a, *(const char *const *)b);
}

static wchar_t *environment_block(Arena *arena, Strs given) {
    Strs env = strs_copy(arena, given);
    if (env.count) qsort((void *)env.items, env.count, sizeof *env.items, by_name);
    Buf block = {.arena = arena};
    EACH(i, env) {
        const wchar_t *entry = wide_text(arena, env.items[i]);
        buf_add(&block, entry, (wcslen(entry) + 1) * sizeof *entry);
    }
    buf_add(&block, L"\0", 2 * sizeof(wchar_t));
    return (wchar_t *)(void *)block.data;
}

static bool end_with_handle(HANDLE job, bool ends) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {0};
    limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_BREAKAWAY_OK;
    if (ends) limits.BasicLimitInformation.LimitFlags |= JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    return SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits);
}

// The child inherits its three streams and nothing else, whatever other threads are starting.
static HANDLE spawn(Arena *arena, Launch *launch) {
    Strs argv = strs_copy(arena, launch->argv);
    const char *program = argv.items[0] = path_native(arena, launch->program),
               *line = shell_join(arena, argv);
    if (is_batch_file(program)) {
        line = batch_command_line(arena, argv);
        program = path_join(arena, os_system_folder(arena), "cmd.exe");
    }
    SetLastError(ERROR_BAD_ARGUMENTS);
    launch->job = line ? CreateJobObjectW(NULL, NULL) : NULL;
    if (!launch->job || !end_with_handle(launch->job, true)) return NULL;

    STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup,
                                              .dwFlags = STARTF_USESTDHANDLES,
                                              .hStdInput = launch->streams[0],
                                              .hStdOutput = launch->streams[1],
                                              .hStdError = launch->streams[2]}};
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(NULL, 2, 0, &size);
    startup.lpAttributeList = arena_alloc(arena, size);
    if (!InitializeProcThreadAttributeList(startup.lpAttributeList, 2, 0, &size)) return NULL;
    PROCESS_INFORMATION started = {0};
    wchar_t *file = wide_path(program);
    if (UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                  (void *)launch->streams, sizeof launch->streams, NULL, NULL) &&
        UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_JOB_LIST,
                                  (void *)&launch->job, sizeof launch->job, NULL, NULL))
        CreateProcessW(file, wide_text(arena, line), NULL, NULL, TRUE,
                       launch->flags | EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT,
                       environment_block(arena, launch->env),
                       launch->cwd ? wide_text(arena, path_native(arena, launch->cwd)) : NULL,
                       &startup.StartupInfo, &started);
    DWORD cause = GetLastError();
    DeleteProcThreadAttributeList(startup.lpAttributeList);
    wide_free(file);
    close_handle(started.hThread);
    SetLastError(cause);
    return started.hProcess;
}

ProcessGroup *os_group_new(void) {
    ProcessGroup *group = calloc(1, sizeof *group);
    if (!group) abort();
    group->monitor = os_monitor_new();
    return group;
}

void os_group_stop(ProcessGroup *group) {
    os_monitor_enter(group->monitor);
    group->stopped = true;
    for (Running *each = group->running; each; each = each->next)
        TerminateJobObject(each->job, KILLED_STATUS);
    os_monitor_leave(group->monitor);
}

bool os_group_stopped(ProcessGroup *group) { return os_was_killed(group, &(KillSwitch){0}); }

void os_group_free(ProcessGroup *group) {
    os_monitor_free(group->monitor);
    free(group);
}

void os_kill(ProcessGroup *group, KillSwitch *kill_switch) {
    os_monitor_enter(group->monitor);
    kill_switch->killed = true;
    if (kill_switch->process) TerminateJobObject((HANDLE)kill_switch->process, KILLED_STATUS);
    os_monitor_leave(group->monitor);
}

bool os_was_killed(ProcessGroup *group, const KillSwitch *kill_switch) {
    os_monitor_enter(group->monitor);
    bool killed = group->stopped || kill_switch->killed;
    os_monitor_leave(group->monitor);
    return killed;
}

static HANDLE open_nothing(void) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    return CreateFileW(L"NUL", GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited,
                       OPEN_EXISTING, 0, NULL);
}

static bool open_pipe(HANDLE *ours, HANDLE *theirs) {
    return CreatePipe(ours, theirs, NULL, PIPE_SIZE) &&
           SetHandleInformation(*theirs, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
}

static bool read_waiting(HANDLE pipe, Buf *text) {
    DWORD waiting = 0, got = 0;
    if (PeekNamedPipe(pipe, NULL, 0, NULL, &waiting, NULL) && waiting)
        ReadFile(pipe, buf_reserve(text, waiting), waiting, &got, NULL);
    text->size += got;
    return got != 0;
}

// The program's end counts, not the pipes': cl.exe leaves helpers behind that hold them open.
static void drain(ProcessGroup *group, const Command *command, KillSwitch *kill_switch, HANDLE process,
                  const HANDLE pipes[2], Buf text[2]) {
    int64_t deadline = os_monotonic_time() + (int64_t)command->timeout_ms * 1000000;
    size_t reported = 0;
    for (bool ended = false, flowing = false; !ended;) {
        ended = WaitForSingleObject(process, flowing ? 0 : POLL_MS) != WAIT_TIMEOUT;
        if (!ended && command->timeout_ms && os_monotonic_time() > deadline) os_kill(group, kill_switch);
        flowing = read_waiting(pipes[0], &text[0]);
        flowing |= read_waiting(pipes[1], &text[1]);
        command_report_lines(command, &text[0], &reported);
    }
}

static void reap(ProcessGroup *group, KillSwitch *kill_switch, Running *running, HANDLE process,
                 Completed *completed) {
    os_monitor_enter(group->monitor);
    Running **link = &group->running;
    while (*link != running) link = &(*link)->next;
    *link = running->next;
    kill_switch->process = 0;
    os_monitor_leave(group->monitor);

    DWORD status = 1;
    GetExitCodeProcess(process, &status);
    // A crash or Ctrl-C gives a status with the top bit set; the rest of it says which.
    completed->status = (int)(status & 0x7fffffff ? status & 0x7fffffff : status >> 31);
    completed->signal = status == KILLED_STATUS && os_was_killed(group, kill_switch) ? KILL_SIGNAL : 0;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION memory = {0};
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION times = {0};
    QueryInformationJobObject(running->job, JobObjectExtendedLimitInformation, &memory, sizeof memory, NULL);
    QueryInformationJobObject(running->job, JobObjectBasicAccountingInformation, &times, sizeof times, NULL);
    completed->peak_memory = memory.PeakProcessMemoryUsed;
    completed->cpu_time = (times.TotalUserTime.QuadPart + times.TotalKernelTime.QuadPart) * 100;
}

static HANDLE start(Arena *arena, ProcessGroup *group, Launch *launch, KillSwitch *kill_switch,
                    Running *running) {
    os_monitor_enter(group->monitor);
    SetLastError(ERROR_CANCELLED);
    HANDLE process = group->stopped || kill_switch->killed ? NULL : spawn(arena, launch);
    if (process) {
        *running = (Running){group->running, launch->job};
        group->running = running;
        kill_switch->process = (intptr_t)launch->job;
    }
    os_monitor_leave(group->monitor);
    return process;
}

bool os_run(Arena *arena, ProcessGroup *group, const Command *command, Completed *completed, Error *error) {
    const char *name = command->argv.items[0];
    KillSwitch own_switch = {0}, *kill_switch = command->kill_switch ? command->kill_switch : &own_switch;
    // With a hidden console of its own, a tool takes no Ctrl-C and prints in the system's code page.
    Launch launch = {.program = os_find_program(arena, command->env, name),
                     .cwd = command->cwd,
                     .argv = command->argv,
                     .env = command->env,
                     .streams = {open_nothing()},
                     .flags = CREATE_NO_WINDOW};
    HANDLE pipes[2] = {0}, process = NULL;
    Running running = {0};
    SetLastError(ERROR_FILE_NOT_FOUND);
    if (launch.program && open_pipe(&pipes[0], &launch.streams[1]) &&
        open_pipe(&pipes[1], &launch.streams[2]))
        process = start(arena, group, &launch, kill_switch, &running);
    DWORD failure = GetLastError();
    for (int i = 0; i < 3; i++) close_handle(launch.streams[i]);

    Buf text[2] = {{.arena = arena}, {.arena = arena}};
    *completed = (Completed){.status = -1};
    if (process) {
        drain(group, command, kill_switch, process, pipes, text);
        reap(group, kill_switch, &running, process, completed);
    }
    HANDLE used[] = {process, launch.job, pipes[0], pipes[1]};
    for (size_t i = 0; i < COUNT_OF(used); i++) close_handle(used[i]);
    completed->out = buf_bytes(&text[0]);
    completed->err = buf_bytes(&text[1]);
    if (os_group_stopped(group)) return fail(error, ERR_INTERRUPTED, "interrupted");
    return process || fail(error, ERR_TOOL_FAILED, "cannot run %s: %s", name, error_message(arena, failure));
}

static const char *with_program_suffix(Arena *arena, const char *path) {
    for (const char *const *suffix = LIST("", ".exe", ".com", ".bat", ".cmd"); *suffix; suffix++) {
        const char *whole = str_format(arena, "%s%s", path, *suffix);
        if (os_file_info(whole).executable)
            return path_absolute(arena, path_is_absolute(whole) ? "/" : os_current_folder(arena), whole);
    }
    return NULL;
}

// Unlike the system's own search, this leaves out the current folder.
const char *os_find_program(Arena *arena, Strs env, const char *name) {
    if (path_has_folder(name)) return with_program_suffix(arena, name);
    const char *search = env_get(env, "PATH"), *found = NULL;
    Strs folders = str_split(arena, search ? str_replace(arena, search, "\"", "") : NULL, ";");
    for (size_t i = 0; i < folders.count && !found; i++)
        found = with_program_suffix(arena, path_join(arena, folders.items[i], name));
    return found;
}

static BOOL WINAPI leave_to_child(DWORD event) { return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT; }

static HANDLE open_log(const char *path) {
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    wchar_t *name = wide_path(path);
    HANDLE log = CreateFileW(name, FILE_APPEND_DATA, FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited,
                             OPEN_ALWAYS, 0, NULL);
    wide_free(name);
    return log;
}

bool os_run_in_foreground(Arena *arena, const Foreground *command, Completed *completed) {
    static const DWORD streams[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
    Launch launch = {.program = os_find_program(arena, command->env, command->argv.items[0]),
                     .argv = command->argv,
                     .env = command->env};
    SetLastError(ERROR_FILE_NOT_FOUND);
    if (!launch.program) return false;
    for (int i = 0; i < 3; i++) {
        if (i && command->log)
            launch.streams[i] = open_log(command->log);
        else if (!DuplicateHandle(GetCurrentProcess(), GetStdHandle(streams[i]), GetCurrentProcess(),
                                  &launch.streams[i], 0, TRUE, DUPLICATE_SAME_ACCESS))
            launch.streams[i] = open_nothing();
    }
    if (!command->log) console_restore();
    SetConsoleCtrlHandler(leave_to_child, TRUE);
    HANDLE process = spawn(arena, &launch);
    if (!process) return false;
    while (WaitForSingleObject(process, FOREGROUND_TICK_MS) == WAIT_TIMEOUT)
        if (command->tick) command->tick(command->context);
    DWORD status = 1;
    GetExitCodeProcess(process, &status);
    *completed = (Completed){.status = (int)status};
    end_with_handle(launch.job, false); // what it left running on purpose stays
    HANDLE used[] = {process, launch.job, launch.streams[0], launch.streams[1], launch.streams[2]};
    for (size_t i = 0; i < COUNT_OF(used); i++) close_handle(used[i]);
    SetConsoleCtrlHandler(leave_to_child, FALSE);
    return true;
}

void os_end_like(const Completed *completed) { ExitProcess((DWORD)completed->status); }

// Windows has no exec, so this process waits and then ends as the program did.
void os_exec(Arena *arena, Strs argv, Strs env) {
    Completed completed;
    if (os_run_in_foreground(arena, &(Foreground){.argv = argv, .env = env}, &completed))
        os_end_like(&completed);
}
