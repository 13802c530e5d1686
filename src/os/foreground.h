// Running a program in the user's terminal. For the executable only, since it handles signals meanwhile.
#pragma once

#include "os/process.h"

enum { FOREGROUND_TICK_MS = 100 };

typedef struct {
    Strs argv, env;
    const char *log;             // a file that takes the place of its standard output and error, or NULL
    void (*tick)(void *context); // called while it runs, if set
    void *context;
} Foreground;

// The program gets the signals that were meant for this process, and ends if this process is killed.
// False if it could not start; os_last_error() says why.
bool os_run_in_foreground(Arena *arena, const Foreground *command, Completed *completed);
// Ends this process as the program ended.
_Noreturn void os_end_like(const Completed *completed);
