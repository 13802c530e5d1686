// Runs compile steps on the Ray cluster of CUWELD_CLUSTER. Ray places them and repeats those of a lost
// worker.
//
// Only steps whose inputs are all declared travel, so a worker needs no sources and no packages: just the
// same compilers at the same paths, which it checks by digest. Any step that does not succeed there runs
// here.
#pragma once

#include "exec/step.h"

// `*cluster` is NULL if none is set. Nothing is contacted yet. `folder` is for its own files.
bool cluster_open(Arena *arena, const Machine *machine, const char *folder, Cluster **cluster, Error *error);
void cluster_close(Cluster *cluster);
// Connecting takes seconds, so it can start before any step is ready to go.
void cluster_prepare(Cluster *cluster);

// How many steps it can take at once: a guess until it is connected, and 0 once it has been given up.
int cluster_slots(Cluster *cluster);
bool cluster_suits(const Step *step);

// As task_spawn. False without an error if the step has to run here.
bool cluster_run(StepTask *task, Strs argv, Completed *completed, Error *error);
