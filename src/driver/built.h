// One request, and all that its build has made of it.
#pragma once

#include "compile/execute.h"
#include "plan/inputs.h"

typedef struct {
    Request request; // with what its framework and its features add
    Inputs inputs;
    Toolchain toolchain;
    Plan plan;
    Outcome outcome;
    const char *path; // in the request's output folder if it has one, else the outcome's binary
} Built;
