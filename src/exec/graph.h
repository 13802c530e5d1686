// The scheduler. A step starts when its inputs are ready and there is a core and memory for it, longest
// path first. A step that is killed for memory, or that the cluster hands back, runs again.
#pragma once

#include "exec/step.h"

typedef VEC(Step *) Steps;

enum { TURN_COUNT = 4 };

// All that the scheduler knows of commands, the cache and the cluster. Tests give it a runner of their own.
typedef struct {
    bool (*run)(StepTask *task); // on the task's thread; whether the outputs are there
    Cluster *cluster;            // or NULL, and then the next two are not called
    int (*cluster_slots)(Cluster *cluster);
    bool (*cluster_suits)(const Step *step);
    // For a shared step whose inputs are ready. Of those with one name, one runs before the others start.
    const char *(*result_name)(Arena *arena, const Step *step);
} StepRunner;

typedef struct {
    StepRunner runner;
    // On the scheduler's thread, for each step that is done or has failed. It may add and cancel steps.
    void (*finished)(Step *step);
    const char *folder; // steps get theirs below it
    int jobs;
    uint64_t memory; // bytes, for the steps that run at once; one alone may exceed it
    // As in ExecuteOptions.
    bool verbose;
    Strs notes;
    bool (*take_token)(void *context);
    void (*return_token)(void *context);
    void *token_context;
    bool shares_cores;   // with processes that it knows nothing of, so none counts as idle
    const char *if_long; // a note for when the forecast passes ten minutes, or NULL
} GraphOptions;

Graph *graph_new(Arena *arena, const Machine *machine, GraphOptions options);
void graph_free(Graph *graph);

// A step to fill in and then submit.
Step *graph_new_step(Graph *graph, StepKind kind);
Artifact *graph_add_output(Graph *graph, Step *step, const char *name);
void graph_add_input(Graph *graph, Step *step, const char *name, Artifact *artifact);
// An artifact that no step makes. It stays unready if the file cannot be written.
Artifact *graph_add_text(Graph *graph, const char *text);
void graph_submit(Graph *graph, Step *step);
void graph_cancel(Graph *graph, Step *step);
// Waits until the thread of a cancelled step has ended, so that what the step points to may change.
void graph_join(Step *step);
// Cancels every step, and any that is submitted later.
void graph_abandon(Graph *graph);

// Returns when no step can run any more.
void graph_run(Graph *graph);
Steps graph_steps(const Graph *graph);

// On a task's thread: its step is about to really run.
void graph_announce(const StepTask *task, const char *why);
// On a task's thread: waits for one of TURN_COUNT turns, which the task keeps to its end. Rewriting a unit's
// whole text takes 100 MB or more inside this process, so only a few steps do it at once.
void graph_take_turn(StepTask *task);

typedef struct {
    int least, most;
    double seconds; // that the step is expected to go on for without them
} CoreWish;

// On a task's thread: takes its share of the cores that no step waits for, with memory for a step like it on
// each. 0 if that is too few. The task has them until it gives them back, or ends.
//
// If the step would hold up the build's end, cores are kept from waiting steps until it asks again.
int graph_borrow_cores(StepTask *task, CoreWish wish);
void graph_return_cores(StepTask *task, int count);
