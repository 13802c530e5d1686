// Runs work on a thread of its own while the caller's thread hands its events to a front end. The front
// end can so stop a job at any time, with no signal handler in the library.
//
// Retries are decided here alone: work that failed because a source changed, the cache went under it or its
// compilers proved unfit runs again from its start, four times in all. So it must be safe to repeat, and has
// no such loop of its own.
#pragma once

#include "host/machine.h"

// Called on the caller's thread, also with EVENT_TICK about 20 times a second. False stops the job.
typedef struct {
    bool (*hear)(void *context, Event event);
    void *context;
} Listener;

typedef bool (*JobWork)(Arena *arena, const Machine *machine, void *context, Error *error);

// The machine is this process's environment, folder and cache. The work owns `arena` until this returns,
// so the listener must not use it. A job that was stopped fails with ERR_INTERRUPTED.
bool job_run(Arena *arena, Listener listener, JobWork work, void *context, Error *error);
