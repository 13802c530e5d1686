// Runs gcc's preprocessor from the state that an earlier run left (compile/preamble_result.h).
#pragma once

#include "compile/preamble_result.h"

// Files in the step's folder.
#define BODY_NAME "cuweld-body.cpp"
#define EMPTY_HEADER_NAME "cuweld-empty.h"
#define OUTPUT_NAME "preamble.ii"

// What follows a preamble, so that the output shows how often it has counted.
#define SEAM "cuweld_end_of_preamble"
#define ENDING "\n" SEAM " __COUNTER__\n"

// Takes that off the output.
bool read_ending(Bytes *output, uint64_t *counter);

// Both are false if the text could differ from that of a single run.
// Reads the whole preamble, in which the first #include then gives nothing. Fills in the macros and the
// counter.
bool resume_preamble(StepTask *task, const Preamble *preamble, const PreambleResult *first,
                     PreambleResult *result);
// Reads the rest of the source.
bool resume_source(StepTask *task, const Preamble *preamble, const PreambleResult *result, Bytes *body);
