// Preprocesses a unit's preamble (source/preamble.h) as a step of its own. Its result, the text and the
// macros at its end, serves every edit of the rest and every other source that starts the same way.
// Far more sources agree in their first #include alone, so that has a step before, from which gcc goes on.
//
// It applies to gcc and C++. Wherever the rest needs more state than that, or draws any message, the whole
// source is preprocessed as usual.
#pragma once

#include "compile/plan_build.h"

// `step` has the stock -E command without -o. Gives it the preamble as an input, if that applies.
void add_preamble_step(UnitBuild *unit, Step *step, const char *detail);

// What the stock command would write and print. False if it has to run.
bool preprocess_after_preamble(StepTask *task, Bytes *text, Completed *completed);
// Whether a depfile's entry stands for the source.
bool is_part_of_source(const char *file);
