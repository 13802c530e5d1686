// `cuweld install`: has pip or uv install packages, with their builds going through cuweld, and checks the
// result.
#pragma once

#include "host/job.h"
#include "host/probe.h"
#include "install/check.h"
#include "install/prepare_build.h"
#include "install/targets.h"
#include "os/foreground.h"

// The front end's part, since it alone may handle signals.
typedef struct {
    bool (*run_job)(void *context, JobWork work, void *job, Error *error);
    bool (*run_installer)(Arena *arena, const Foreground *command, Completed *completed);
    Events events;
} InstallFront;

typedef struct {
    // What is asked.
    InstallTargets targets;
    Needs needs;       // the Python, and as `arch` the GPUs
    BuildTerms terms;  // with the installer's options
    Strs more_options; // for the installer, of this install alone
    bool lazy, no_deps, reinstall, no_check, verbose;

    // What came of it.
    Packages changed;
    VEC(Checked) checked;
    Completed installer; // how it last ended

    Arena *arena;
    InstallFront front;
    const char *cwd, *folder;
    Strs env;
    InstallTargets lines; // with the requirements files opened
    const char *archs;    // to check for; NULL for this machine's GPUs
    Packages before;
    Facts journal;
    int64_t began;
    Error *failure;
} Install;

// If it fails, the environment is as it was, or the error says what is not.
bool install_run(Arena *arena, Install *self, InstallFront front, Error *error);
