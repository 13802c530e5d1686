// What the planners for gcc-like compilers and for MSVC share.
#pragma once

#include "plan/planner.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    const Request *request;
    const Inputs *inputs;
    const Toolchain *toolchain;
    const PlanDisk *disk;
    const BuilderRules *builder;
    FrameworkSettings framework;
} Planning;

// What every unit of a request is given, before it is spelled for one compiler.
typedef struct {
    Strs defines, include_dirs, system_dirs;
    Strs host_flags;
    const char *standard;
} Common;

// The user's -std for this language, since one list of flags serves C and C++; else the common one, or NULL.
static inline const char *standard_for(const Common *common, Flags flags, bool cxx) {
    for (size_t i = flags.count; i--;) {
        const Flag *flag = &flags.items[i];
        if (flag->option == OPTION_STANDARD && (strstr(flag->value, "++") != NULL) == cxx) return flag->value;
    }
    return cxx ? common->standard : NULL;
}

// In planner_link.c
void plan_link(const Planning *p, Plan *plan);
// nvcc -dlink and its flags. Empty if the plan needs none.
Strs device_link_command(const Planning *p, const Plan *plan);
// Whether the runtime is to be linked, and as the shared one.
bool wants_cuda_runtime(const Planning *p, bool *shared);

// In planner_msvc.c
Strs msvc_host_flags(const Planning *p);
Strs msvc_command(const Planning *p, const Common *common, Flags cflags, bool cxx);
// The user's flags for the host compiler, as cl.exe takes them.
Flags msvc_user_flags(const Planning *p, Flags cflags);
void plan_msvc_link(const Planning *p, Plan *plan);
