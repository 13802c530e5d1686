// This machine and this process.
#pragma once

#include "base/text.h"

enum { NANOSECONDS_PER_MS = 1000000, NANOSECONDS_PER_SECOND = 1000000000 };

Strs os_environment(Arena *arena);
int64_t os_monotonic_time(void); // nanoseconds
int64_t os_wall_time(void);
// The clock that stamps files, which may lag the wall clock by a tick.
int64_t os_file_clock(void);
void os_sleep(int milliseconds);
int os_process_id(void);
void os_end_with_parent(void);              // by SIGTERM; on Linux only
const char *os_glibc_version(void);         // "2.36", or NULL with another C library
const char *os_home_folder(Arena *arena);   // from the user database; NULL if it has none
const char *os_system_folder(Arena *arena); // Windows' System32; NULL elsewhere
bool os_stdin_is_terminal(void);
bool os_stderr_is_terminal(void);
int os_terminal_width(void);

static inline bool os_has_cuda(void) {
#ifdef __APPLE__
    return false;
#else
    return true;
#endif
}

// As in a target triple.
static inline const char *os_cpu_name(void) {
#if defined(__aarch64__) || defined(_M_ARM64)
    return "aarch64";
#elif defined(__powerpc64__)
    return "powerpc64le";
#else
    return "x86_64";
#endif
}

// Both honour cgroup limits. `root` is "" but in tests, which give a folder with their own /proc and /sys.
int os_usable_cores(Arena *arena, const char *root);
uint64_t os_available_memory(Arena *arena, const char *root);

// The executable or shared library that holds this code.
const char *os_own_binary(Arena *arena);
// Loads a shared library in a copy of this process and reports whether that copy lived.
// If not, `last_words` is what it printed.
bool os_survives_loading(Arena *arena, const char *library, const char **last_words);
