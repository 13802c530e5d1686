// Runs plans: through the cache, on the tuned path where it applies, all in one graph.
#pragma once

#include "compile/outcome.h"
#include "host/machine.h"
#include "plan/plan.h"

#define USER_JOBS_VARIABLE "CUWELD_USER_JOBS" // MAX_JOBS as it was before a project's script ran

// Fills one outcome for each plan. The first real error stops all steps; `error->output` then has the
// tool's text, which was not sent as an event.
bool execute(Arena *arena, const Machine *machine, const Plan *plans, size_t count,
             const ExecuteOptions *options, Outcome *outcomes, Error *error);
