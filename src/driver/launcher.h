// Runs one compiler call of another build system through the tuned path and the cache.
#pragma once

#include "compile/execute.h"
#include "plan/compiler_call.h"
#include "toolchain/toolchain.h"

typedef struct {
    CompilerCall call;
    bool verbose;
    Outcome outcome;
} LauncherJob;

// A JobWork whose context is a LauncherJob. It writes the object and the depfile.
bool launcher_job(Arena *arena, const Machine *machine, void *context, Error *error);

// Its parts: the compilers that a unit's command names, and the rest of a plan whose units have those.
bool launcher_identify_tools(Arena *arena, const Machine *machine, const Unit *unit, Toolchain *tools,
                             Error *error);
void launcher_complete_plan(Arena *arena, const Machine *machine, const Toolchain *tools, Plan *plan);
