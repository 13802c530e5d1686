// Steps that run cl.exe, link.exe, or nvcc with them. They are stock commands, and only the cache speeds them
// up.
#pragma once

#include "compile/plan_build.h"

// Each adds the last arguments of a step. A compile then writes unit.o, and lists its headers in
// DEPFILE_NAME.
void msvc_complete_compile(UnitBuild *unit, Step *step);
void msvc_complete_link(PlanBuild *build, Step *step);
// Puts the link's import library and debug information, if it has any, beside the binary in the cache.
void msvc_publish_sidecar_files(PlanBuild *build, const Step *link);
