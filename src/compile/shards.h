// Shards: runs of cicc that each compile some of a unit's kernels, with stand-ins for the rest. Their PTX is
// joined, so all later steps are the same as after one run.
#pragma once

#include "exec/subtask.h"
#include "plan/plan.h"
#include "source/narrow/kernel_bodies.h"

// For one try at a cicc step. Start with the first two.
typedef struct {
    StepTask *task;
    const Plan *plan;
    bool is_read, is_possible;
    KernelBodies kernels;
} Shards;

// Runs one on each of the borrowed cores, and gives those back. If they end before the stock command and can
// be joined, it stops that command and writes the step's outputs.
bool shards_race(Shards *self, Subtask *stock, int cores);

// After an edit to some kernels' bodies alone: compiles those, and takes the others from the last build.
bool shards_reuse(Shards *self, Completed *completed);
// Once the step's outputs are there.
void shards_remember(Shards *self);
