// The first step on the tuned path: the stock preprocessor, then narrowing of what it printed.
#pragma once

#include "compile/plan_build.h"

#define WHOLE_TEXT_NAME "whole.ii"
#define BODIES_NAME "bodies"

typedef enum { VIEW_C, VIEW_CXX, VIEW_CUDA_HOST, VIEW_CUDA_DEVICE } View;

// `argv` has -E and the source, but no -o. Returns the text that later steps compile.
Artifact *add_preprocess_step(UnitBuild *unit, Strs argv, Strs env, View view, const char *detail);
// Of any finished step of a unit. source/narrow/narrow.h says what a lost name is.
bool step_narrowed(const Step *step);
bool step_lost_name(Arena *arena, const Step *step, const char *name);

// How cached text names a file: below ROOT_ALIAS if it moves with the sources.
const char *relocated_name(Arena *arena, const UnitBuild *unit, const char *file);
// The command without the flags that name or define what only the preprocessor reads.
Strs without_preprocessor_flags(Arena *arena, Strs argv);
// Adds what a host compile of such text needs to give the stock command's object from a step's folder.
void prepare_host_compile(UnitBuild *unit, Step *step);
