// One request, and all that its build has made of it.
#pragma once

#include "compile/execute.h"
#include "plan/aged_flags.h"

typedef struct {
    Request request; // with what its framework and its features add
    Inputs inputs;
    Toolchain toolchain;
    FlagRepairs flag_repairs;
    Plan plan; // once it is built, with its units' repairs
    Outcome outcome;
    const char *path; // in the request's output folder if it has one, else the outcome's binary
} Built;
