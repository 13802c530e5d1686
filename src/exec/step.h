// A step is one command with declared inputs and outputs. It runs in a folder of its own, where those
// have fixed names, so that its key and results do not depend on where or with what else it runs.
#pragma once

#include "exec/cached_result.h"
#include "exec/manifest_write.h"
#include "exec/step_kind.h"
#include "flags/effects.h"
#include "host/machine.h"

// In commands and preprocessed text this stands for the source root; in a step's folder it links there.
#define ROOT_ALIAS "cuweld-source"
#define DEPFILE_NAME "unit.d"
#define PORTABLE_MANIFEST_NAME "portable-manifest" // empty if the result is not to be shared

typedef struct Step Step;
typedef struct Graph Graph;
typedef struct Sharing Sharing;
typedef struct Cluster Cluster;

typedef struct {
    const char *path;
    Digest digest;
    uint64_t size;
    bool ready;
    VEC(Step *) readers;
} Artifact;

typedef struct {
    const char *name; // in the step's folder
    Artifact *artifact;
} Port;

typedef enum { STEP_WAITING, STEP_RUNNING, STEP_DONE, STEP_FAILED, STEP_CANCELLED } StepState;

// While the step runs, the first fields are the scheduler's and the others its own thread's.
typedef struct {
    StepState state;
    int64_t began, ended;
    int lane;

    Arena *arena; // of the strings here
    Digest key;
    bool ran;           // and did not come from the cache
    bool uncached;      // as the step says, or as it turned out
    const char *worker; // of the cluster that ran it, or NULL
    const char *method; // "shards", "threads", "reuse" or "resumed", if not one plain run of the tool
    int status;
    const char *output; // what the tool printed
    StepNotes notes;
    Error error; // set if it could not be run
    Bytes manifest;
    ManifestQuality quality;
    const char *quality_detail;
    uint64_t bytes_stored, peak_memory;
    int64_t cpu_time;
} StepResult;

// One try at a step, on a thread of its own.
typedef struct {
    const Step *step;
    Graph *graph;
    const Machine *machine;
    Arena *scratch;
    KillSwitch kill_switch;
    Cluster *cluster; // or NULL
    bool travels;     // it is to run there
    bool handed_back; // by the cluster
    int borrowed;     // cores; see graph_borrow_cores
    bool has_turn;    // see graph_take_turn
    bool shows_root;  // as the step says, or as `perform` finds
} StepTask;

// What to run. Nothing changes it once it is submitted.
struct Step {
    StepKind kind;
    const StepTraits *traits;
    StepResult *result;
    const char *tool, *subject; // only for people: "cicc", "add.cu (sm_90)"
    const char *owner;          // the plan's name
    void *context;

    Strs argv, env;
    const char *folder;
    bool in_cwd; // runs in the site's cwd, and names its own files by absolute path
    VEC(Port) inputs, outputs;
    // Runs it in place of task_spawn, to rewrite what it reads or writes.
    bool (*perform)(StepTask *task, Completed *completed, Error *error);

    // For its key and its manifest.
    const Site *site;
    Digest tools;
    const FlagEffects *effects; // of the flags that it takes from the user, or NULL
    const char *source;         // with READS_SOURCES; NULL if it starts from an input
    Strs search_dirs;           // besides those of the flags
    Strs looked_for;            // the names that its input includes
    Digest settings;            // what else its outputs depend on
    bool relocatable; // the source root's place and the sources' comments do not show in the outputs
    bool shows_root;  // the outputs hold the root's place after all
    bool uncached;
    bool shared; // other units and processes are likely to want it too: one runs it, the rest wait

    Priority priority;
    Cost cost;

    // For other machines.
    Strs programs;                 // the files behind `tools`
    const Digest *program_digests; // of their content
    bool stays_here;
    // When the local cache lacks it: may put a result and its outputs in place.
    bool (*fetch)(StepTask *task);
    Sharing *share;                // for `fetch`
    const PortablePaths *portable; // if set, it writes PORTABLE_MANIFEST_NAME
};

const Port *port_named(const Port *ports, size_t count, const char *name); // or NULL
const char *step_path(Arena *arena, const Step *step, const char *name);
// Its cost on one core. An input that is not there yet counts as narrowed text of the usual size.
double step_seconds(const Step *step);
// How the step's command names one of its own files.
const char *step_argument(Arena *arena, const Step *step, const char *name);
bool step_read(Arena *arena, const Step *step, const char *name, Bytes *content, Error *error);
bool step_write(Arena *arena, const Step *step, const char *name, Bytes content, Error *error);
bool step_fail_to_read(Arena *arena, const Step *step, const char *name, Error *error);
void step_remove_outputs(Arena *arena, const Step *step);
