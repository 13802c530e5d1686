// Compiles the part of pybind11 that narrowing parts from a unit (source/narrow/binding_core.h).
//
// It applies to gcc, but not with debug information or LTO, or without a link to join. If it or the link
// fails, the stock command runs.
#pragma once

#include "compile/plan_build.h"

// For the preprocess step of a unit's host code: gives it the core's text as an output, if that applies.
void expect_binding_core(UnitBuild *unit, Step *step);
bool write_binding_core(Arena *scratch, const Step *step, Bytes text, Error *error);
// Once that step is done.
void add_core_step(UnitBuild *unit);
