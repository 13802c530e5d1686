// The steps of a lazy unit, whose kernels are compiled at their first use:
//
//   preprocess (host) ── cudafe++ ─────────────────┬── g++ ──┬── recipe ── link, with compile/hook_steps.h
//   preprocess (device) ── cicc, with stand-ins ───┘         │
//   preprocess (other architectures) ────────────────────────┘
//
// cicc runs only for the stub and the kernels' names; the stand-ins reach no binary. If one of these two
// steps fails, the unit is built whole.
#pragma once

#include "compile/dryrun.h"
#include "compile/plan_build.h"

// NULL, or why a unit with these commands must be built whole.
const char *lazy_obstacle(const UnitBuild *unit, const Dryrun *dryrun);
// Takes the steps that a whole build would submit, and leaves those to submit instead. `embed` has only its
// command and output, and is to define `symbol`. NULL, or what was not understood.
const char *lazy_steps_replace(UnitBuild *unit, Steps *steps, Artifact *stub, Step *embed,
                               const char *symbol);
// Replaces the stub's macro for a launch. nvcc's asks for a kernel's handle only once, so one failure would
// last; and with its code in each kernel's stub, the host compile takes three times as long.
const char *lazy_launch_macro(const UnitBuild *unit);
