// nvcc's own commands as steps of the graph, so that they overlap and are cached one by one.
//
// Applies when `nvcc --dryrun` prints only commands that are known here, wired as expected. Otherwise the
// unit goes to plain nvcc. Two things differ from nvcc's order: cuweld writes the module id, so cicc need
// not wait for cudafe++, and the device code is an object of its own, so the host compile need not wait
// for ptxas, nor run again when only a kernel changed.
#pragma once

#include "compile/plan_build.h"

// Adds the dry run.
void nvcc_steps_start(UnitBuild *unit);
// Once that is done. NULL, or why its commands cannot be steps.
const char *nvcc_steps_add(UnitBuild *unit, const Step *dryrun);
