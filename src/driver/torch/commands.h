// Runs commands that torch's own builder has made, for projects that have changed that builder.
#pragma once

#include "host/machine.h"
#include "project/request.h"

typedef struct {
    Request request; // its name and Python, and as `flags_dir` the folder in which the commands run
    BuildOptions options;
    Strs lines; // for a shell, with no order among those that compile; if none, the folder's build.ninja
    bool has_ninja;
    bool left_to_ninja; // the result: nothing was run, since ninja does this build better
} CommandsJob;

// A JobWork whose context is a CommandsJob. Compiles go through the engine as one graph; the other commands
// then run one by one.
bool commands_job(Arena *arena, const Machine *machine, void *context, Error *error);
