// One record that answers a whole plan: the outcome, and the manifests of all steps behind it.
// It is what makes a warm load take milliseconds. When it does not hold, the steps decide one by one.
#pragma once

#include "compile/plan_build.h"

Digest shortcut_key(Arena *arena, const PlanBuild *build);
// Fills in the outcome if the record holds.
bool shortcut_take(PlanBuild *build, Digest key);

// Checks a finished build's manifests once more. Returns the file that changed under it, or else NULL,
// after leaving a record if every step could be cached.
const char *shortcut_leave(PlanBuild *build, Digest key);
