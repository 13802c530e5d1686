// Spreads one file's kernels over the cores that the scheduler lends, in cicc and in ptxas.
//
// Nothing tells beforehand how long they take. So the stock command always starts, and only once it proves
// slow does a second way start beside it: shards (compile/shards.h), or else the tool's own threads.
// Whichever ends first gives the result, and any failure of the second way leaves it to the first.
#pragma once

#include "exec/step.h"

// Each is a step's `perform`.
bool spread_cicc(StepTask *task, Completed *completed, Error *error);
bool spread_ptxas(StepTask *task, Completed *completed, Error *error);
