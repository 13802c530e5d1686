// One plan, and each of its units, while the graph runs.
#pragma once

#include "compile/outcome.h"
#include "compile/wrappers.h"
#include "exec/graph.h"
#include "exec/remote/remote_cache.h"
#include "repair/signs.h"

typedef struct PlanBuild PlanBuild;
typedef struct LazyBuild LazyBuild;

// What the plans of one run share.
typedef struct {
    Arena *arena;
    const Machine *machine;
    const ExecuteOptions *options;
    RemoteCache *remote;     // or NULL
    Error *error;            // the first failure
    Map shown;               // the messages already passed on
    VEC(PlanBuild *) builds; // those in the graph
    // For compile/repairing.h.
    RepairSet proven;
    Map signs; // by file
    bool has_scout;
} Run;

typedef struct {
    PlanBuild *build;
    const Unit *unit;
    UnitOutcome *outcome;
    const char *name; // for messages
    FlagEffects effects;
    const char *module_id;
    bool relocatable;
    struct {
        Strs earlier;                  // STEP=MILLISECONDS
        double of_source, of_bindings; // seconds
        bool is_optimised;
    } costs;
    bool has_line_tables; // in place of debug information that only Python's flags ask for
    RepairSet repairs;    // `unit` has their flags
    Signs *signs;
    bool is_scout; // its front end runs before all other steps
    // With a shared cache.
    Sharing *share;
    const PortablePaths *portable;

    Steps steps;          // of the path that it is on
    const char *warnings; // from nvcc itself
    Artifact *bodies;     // that the host pass of narrowing set aside
    // The text that narrowing parted from the unit, which may be empty; and how to compile it.
    Artifact *binding_core;
    Strs host_command;
    LazyBuild *lazy;
    // What the path makes. The device code is an object of its own where that spares the host compile.
    Artifact *host_object, *device_object, *core_object, *hooks_object;
    bool done;
} UnitBuild;

struct PlanBuild {
    Run *run;
    Graph *graph;
    const Plan *plan;
    Outcome *outcome;
    Site site;
    Wrapping wrapping;
    UnitBuild *units;
    size_t units_done;
    Steps link_steps;
    Artifact *linked;
    const Digest *program_digests; // with a shared cache or a cluster
    bool done, failed;
};

// The identities of its compilers, and of what their wrappers run.
Digest build_tools(const PlanBuild *build);
// A step of this build, with the fields that all have in common.
Step *build_new_step(PlanBuild *build, StepKind kind, const char *tool, const char *subject, Strs argv);
FlagEffects build_flag_effects(const PlanBuild *build, Strs command, bool is_nvcc);
// Makes a step that reads sources or libraries leave its portable manifest, if the shared cache takes it.
void build_track_portably(PlanBuild *build, Step *step, const PortablePaths *portable);

// Passes on what the steps printed, each message once.
void build_show_output(PlanBuild *build, Steps steps, const char *more);
const char *build_all_messages(Arena *arena, Steps steps, const char *more);
// Makes the step's failure that of the run, and stops all other steps.
void build_fail(PlanBuild *build, const Step *step, ErrorCode code, const char *message);
