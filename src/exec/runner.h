// The runner of real builds. It takes a step's outputs from the cache, or runs the step and stores them.
#pragma once

#include "exec/graph.h"

// `cluster` may be NULL.
StepRunner command_runner(Cluster *cluster);

// For `perform`: runs the step's command, or another in its place and environment.
bool task_spawn(StepTask *task, Strs argv, Completed *completed, Error *error);
// For `fetch`.
void task_take_result(StepTask *task, CachedResult cached);
