// A wrapper stands in for a compiler and runs it, as mpicxx and ccache's links do. What it adds to a command
// may depend on any variable or file, so it is asked at each build what it would run.
#pragma once

#include "host/machine.h"
#include "plan/plan.h"

typedef struct {
    Digest commands; // that they would run, without anything that differs between machines; or all zero
    Digest local;    // the programs in those, and the variables that the scripts name
    Strs flags;      // that they give to the host compiler
    bool preprocesses_otherwise; // -E gets other flags than -c, as from mpicxx
    bool unknown;                // one would not say
} Wrapping;

Wrapping wrappers_ask(Arena *arena, const Machine *machine, const Plan *plan);
