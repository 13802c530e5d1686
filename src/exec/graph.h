// The scheduler. A step starts when its inputs are ready and there is a core and memory for it, longest
// path first. The graph may grow while it runs: a step's `finished` can add and cancel steps.
// A step that is killed for memory, or that the cluster hands back, runs again.
#pragma once

#include "compile/execute.h"
#include "exec/step.h"

typedef struct Graph Graph;
typedef VEC(Step *) Steps;

// Steps get their folders below `folder`. `cluster` may be NULL.
Graph *graph_new(Arena *arena, const Machine *machine, const ExecuteOptions *options, int jobs,
                 Cluster *cluster, const char *folder);
void graph_free(Graph *graph);

// A step to fill in and then submit.
Step *graph_new_step(Graph *graph);
void graph_submit(Graph *graph, Step *step);
void graph_cancel(Graph *graph, Step *step);
// Cancels every step.
void graph_abandon(Graph *graph);

// An artifact that no step makes. It stays unready if the file cannot be written.
Artifact *graph_add_text(Graph *graph, const char *text);
// Makes `artifact` ready, as another name for `made`.
void graph_provide(Graph *graph, Artifact *artifact, const Artifact *made);

// Returns when no step can run any more.
void graph_run(Graph *graph);
Steps graph_steps(const Graph *graph);
