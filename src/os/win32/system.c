#include "os/system.h"

#include "os/files.h"
#include "os/library.h"
#include "os/win32/wide.h"

Strs os_environment(Arena *arena) {
    Strs env = {0};
    wchar_t *block = GetEnvironmentStringsW();
    // Names that start with '=' are cmd.exe's notes on each drive.
    for (const wchar_t *entry = block; entry && *entry; entry += wcslen(entry) + 1)
        if (*entry != L'=') strs_add(arena, &env, narrow_text(arena, entry));
    if (block) FreeEnvironmentStringsW(block);
    return env;
}

int64_t os_monotonic_time(void) {
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return count.QuadPart / rate.QuadPart * NANOSECONDS_PER_SECOND +
           count.QuadPart % rate.QuadPart * NANOSECONDS_PER_SECOND / rate.QuadPart;
}

static int64_t read_clock(void(WINAPI *clock)(FILETIME *)) {
    FILETIME now;
    clock(&now);
    return nanoseconds_of((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
}

int64_t os_wall_time(void) { return read_clock(GetSystemTimePreciseAsFileTime); }

int64_t os_file_clock(void) { return read_clock(GetSystemTimeAsFileTime); }

void os_sleep(int milliseconds) { Sleep((DWORD)milliseconds); }

int os_process_id(void) { return (int)GetCurrentProcessId(); }

void os_end_with_parent(void) {}

const char *os_glibc_version(void) { return NULL; }

const char *os_home_folder(Arena *arena) {
    wchar_t path[MAX_PATH];
    DWORD size = GetEnvironmentVariableW(L"USERPROFILE", path, MAX_PATH);
    return size && size < MAX_PATH ? narrow_path(arena, path) : NULL;
}

const char *os_system_folder(Arena *arena) {
    wchar_t path[MAX_PATH] = L"";
    GetSystemDirectoryW(path, MAX_PATH);
    return narrow_path(arena, path);
}

bool os_stdin_is_terminal(void) {
    DWORD mode;
    return GetConsoleMode(GetStdHandle(STD_INPUT_HANDLE), &mode);
}

// A console that would print escape sequences as text counts as a log.
bool os_stderr_is_terminal(void) {
    DWORD mode;
    return GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode) &&
           (mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

int os_terminal_width(void) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    if (!os_stderr_is_terminal() || !GetConsoleScreenBufferInfo(GetStdHandle(STD_ERROR_HANDLE), &screen))
        return 0;
    return screen.srWindow.Right - screen.srWindow.Left + 1;
}

int os_usable_cores(Arena *arena, const char *root) {
    (void)arena, (void)root;
    DWORD_PTR own, all;
    int cores = 0;
    // A mask covers one group of 64, so it counts only where someone has narrowed it.
    if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != all)
        for (; own; own &= own - 1) cores++;
    if (!cores) cores = (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    return cores > 0 ? cores : 1;
}

// Windows promises no more than its page file backs, and a container's limit is that of its job object.
uint64_t os_available_memory(Arena *arena, const char *root) {
    (void)arena, (void)root;
    MEMORYSTATUSEX memory = {.dwLength = sizeof memory};
    GlobalMemoryStatusEx(&memory);
    uint64_t available =
        memory.ullAvailPhys < memory.ullAvailPageFile ? memory.ullAvailPhys : memory.ullAvailPageFile;
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = {0};
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
    bool limited = job.BasicLimitInformation.LimitFlags & JOB_OBJECT_LIMIT_JOB_MEMORY;
    return limited && job.JobMemoryLimit < available ? job.JobMemoryLimit : available;
}

const char *os_own_binary(Arena *arena) {
    const char *path = os_path_of_function((AnyFunction)os_own_binary);
    return path ? os_real_path(arena, path) : NULL;
}

// There is no fork, and no need of one: the loader catches what an initialiser throws, and fails the load.
bool os_survives_loading(Arena *arena, const char *library, const char **last_words) {
    if (os_load_library(library) || GetLastError() != ERROR_DLL_INIT_FAILED) return true;
    *last_words = os_last_error(arena);
    return false;
}
