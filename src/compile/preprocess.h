// The first step on the tuned path: the stock preprocessor, then narrowing of what it printed.
#pragma once

#include "compile/plan_build.h"

#define BODIES_NAME "bodies"

// `argv` has -E and the source, but no -o. Returns the text that later steps compile.
Artifact *add_preprocess_step(UnitBuild *unit, Strs argv, Strs env, StepKind kind, const char *detail);
