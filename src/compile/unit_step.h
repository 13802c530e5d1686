// What the steps of a unit have in common.
#pragma once

#include "compile/plan_build.h"

#define WHOLE_TEXT_NAME "whole.ii" // preprocessed, and not yet narrowed

Step *unit_new_step(UnitBuild *unit, StepKind kind, const char *tool, const char *detail, Strs argv);
// Makes the step report the sources that it reads.
void unit_track_sources(UnitBuild *unit, Step *step);
// nvcc hands its paths to a POSIX shell, in double quotes.
bool unit_uses_shell(const UnitBuild *unit);
// A path for the unit's own command.
const char *unit_path_argument(const UnitBuild *unit, const char *path);

// How cached text names a file: below ROOT_ALIAS if it moves with the sources.
const char *relocated_name(Arena *arena, const UnitBuild *unit, const char *file);
// The command without the flags that name or define what only the preprocessor reads.
Strs without_preprocessor_flags(Arena *arena, Strs argv);
// The compiler, and the flags that choose what it compiles for.
Strs with_only_target_flags(Arena *arena, Strs argv);
// Adds what a host compile of such text needs to give the stock command's object from a step's folder.
void prepare_host_compile(UnitBuild *unit, Step *step);
