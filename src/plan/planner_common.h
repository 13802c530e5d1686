// What the planners for gcc-like compilers and for MSVC share.
#pragma once

#include "plan/planner.h"

// What every unit of a request is given, before it is spelled for one compiler.
typedef struct {
    Strs defines, include_dirs, system_dirs;
    Strs host_flags;
    const char *standard;
} Common;

// The user's -std for this language, taken out of the flags so that one list can serve C and C++.
Strs without_standard(Arena *arena, Strs flags, bool cxx, const char **standard);
// nvcc and its flags. The host compiler's come between the architectures and the standard.
Strs nvcc_command(const Planning *p, const Common *common);
// nvcc -dlink and its flags. Empty if the plan needs none.
Strs device_link_command(const Planning *p, const Plan *plan);
// Whether the runtime is to be linked, and as the shared one.
bool wants_cuda_runtime(const Planning *p, bool *shared);
// Whether torch's libraries for CUDA, and for Python, are to be linked.
bool wants_torch_cuda(const Planning *p);
bool wants_torch_python(const Planning *p);

// In planner_msvc.c
Strs msvc_host_flags(const Planning *p);
Strs msvc_command(const Planning *p, const Common *common, Strs cflags, bool cxx);
// The user's flags for the host compiler, as cl.exe takes them.
Strs msvc_user_flags(const Planning *p, Strs cflags);
Strs msvc_nvcc_flags(const Planning *p);
void plan_msvc_link(const Planning *p, Plan *plan);
void plan_msvc_environment(const Planning *p, Plan *plan);
