// The main job: requests to linked files, all in one graph.
#pragma once

#include "compile/execute.h"
#include "plan/inputs.h"

typedef struct {
    Request request; // with aged flags adjusted
    Inputs inputs;
    Toolchain toolchain;
    Plan plan;
    Outcome outcome;
    const char *path; // in the request's output folder if it has one, else the outcome's binary
} Built;

typedef struct {
    const Request *requests;
    size_t count;
    BuildOptions options;
    Built *built; // the results, one for each request
} BuildJob;

// A JobWork whose context is a BuildJob.
bool build_job(Arena *arena, const Machine *machine, void *context, Error *error);
// To CUWELD_REPORT_DIR, if that is set.
bool build_write_reports(Arena *arena, const Machine *machine, const Built *built, size_t count,
                         Error *error);
