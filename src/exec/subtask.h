// One of several programs that a step runs at once, on cores that it has borrowed (exec/graph.h).
#pragma once

#include "exec/step.h"

#include <stdatomic.h>

typedef struct {
    Step step; // its parent's, but for the folder and the result
    StepResult result;
    StepTask task;
    Strs argv;
    struct Thread *thread;
    atomic_bool ended;
    bool ran; // to its own end; if not, `result.error` says why
    Completed completed;
} Subtask;

// In a folder of that name below the step's, with the step's inputs; or with NULL in the step's own.
Subtask *subtask_new(StepTask *parent, const char *name, Strs argv);
void subtask_start(Subtask *self);
static inline bool subtask_succeeded(Subtask *self) {
    return self->ended && self->ran && !self->completed.status;
}
// Kills it unless it has ended, and adds its time to its parent's. Its output stays until subtask_free.
void subtask_stop(StepTask *parent, Subtask *self);
void subtask_free(Subtask *self);
// A short wait. False if the parent was cancelled.
bool subtask_pause(StepTask *parent);
