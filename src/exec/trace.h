// Where a run's time went.
#pragma once

#include "exec/graph.h"

// Chrome's trace format, with one row for each job.
Bytes trace_json(Arena *arena, Steps steps, int64_t began);
// "preprocess 3.1 s, cicc 1.2 s": the time of the steps that ran, by tool, largest first.
const char *trace_summary(Arena *arena, Steps steps);
const char *seconds_text(Arena *arena, int64_t nanoseconds);
