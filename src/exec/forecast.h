// How long a graph's steps will take, from those of their kind that have run.
#pragma once

#include "exec/step.h"

// `now` is on the monotonic clock. 0 while too few steps have run to tell.
int forecast_seconds_left(Step *const *steps, size_t count, int jobs, int64_t now);
