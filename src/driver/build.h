// The main job: requests to linked files, all in one graph.
#pragma once

#include "driver/built.h"
#include "verify/verify.h"

typedef struct {
    const Request *requests;
    size_t count;
    BuildOptions options;
    Built *built; // the results, one for each request
} BuildJob;

// A JobWork whose context is a BuildJob.
bool build_job(Arena *arena, const Machine *machine, void *context, Error *error);
// Writes the job's compile_commands.json, and builds nothing.
bool build_describe_only(Arena *arena, const Machine *machine, const BuildJob *job, Error *error);
// One of its results, as verification takes it.
Delivered build_delivered(const BuildJob *job, size_t index);
// To CUWELD_REPORT_DIR, if that is set.
bool build_write_reports(Arena *arena, const Machine *machine, const Built *built, size_t count,
                         Error *error);
