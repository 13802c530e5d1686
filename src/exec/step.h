// A step is one command with declared inputs and outputs. It runs in a folder of its own, where those
// have fixed names, so that its key and results do not depend on where or with what else it runs.
#pragma once

#include "exec/cached_result.h"
#include "exec/manifest.h"
#include "flags/effects.h"
#include "host/machine.h"
#include "os/threads.h"

// In commands and preprocessed text this stands for the source root; in a step's folder it links there.
#define ROOT_ALIAS "cuweld-source"
#define DEPFILE_NAME "unit.d"
#define PORTABLE_MANIFEST_NAME "portable-manifest" // empty if the result is not to be shared

typedef struct Step Step;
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

typedef enum {
    READS_INPUTS,   // and the tools' own files
    READS_SOURCES,  // lists them in DEPFILE_NAME
    READS_LIBRARIES // lists them on standard output
} Reads;

// Where a step stands on the longest path: higher ranks start first.
typedef enum {
    RANK_LAST,
    RANK_HOST,
    RANK_HOST_SOURCE,
    RANK_CXX,
    RANK_DEVICE,
    RANK_DEVICE_SOURCE,
    RANK_FIRST
} Rank;

// Rewriting a unit's whole text takes 100 MB or more inside this process, so only a few steps do it at once.
typedef struct {
    Monitor *monitor;
    int free;
} Turns;

typedef enum { STEP_WAITING, STEP_RUNNING, STEP_DONE, STEP_FAILED, STEP_CANCELLED } StepState;

struct Step {
    // Set by whoever adds the step.
    const char *tool, *subject; // "cicc", "add.cu (sm_90)"
    const char *owner;          // the plan's name
    Strs argv, env;
    const char *folder;
    bool in_cwd; // runs in the site's cwd, and names its own files by absolute path
    VEC(Port) inputs, outputs;
    const Site *site;
    Digest tools;
    Strs programs;                 // the files behind `tools`
    const Digest *program_digests; // of their content, where another machine is involved
    const FlagEffects *effects;    // of the flags that it takes from the user, or NULL
    Reads reads;
    const char *source; // with READS_SOURCES; NULL if it starts from an input
    Strs search_dirs;   // besides those of the flags
    Strs looked_for;    // the names that its input includes
    Digest settings;    // what else its outputs depend on
    bool relocatable;   // the source root's place and the sources' comments do not show in the outputs
    bool assembles;     // from the sources, so any of them can make it read a file that is not listed
    bool uncached;
    bool shared;        // other units and processes are likely to want it too: one runs it, the rest wait
    bool auxiliary;     // neither compiles nor links: not counted or shown
    bool keeps_failure; // a failure only leads to the stock command, so it is worth caching
    bool compiles;      // reads only its inputs, and takes long enough to be worth another machine
    bool in_process;    // `perform` is all of it, and needs no links to its inputs
    Rank rank;
    uint64_t weight; // breaks ties of rank, in place of the inputs' size
    uint64_t memory; // bytes; 0 to judge by the inputs' size
    // On the step's thread: runs it in place of os_run, to rewrite what it reads or writes.
    bool (*perform)(Arena *scratch, Step *step, const Machine *machine, Completed *completed, Error *error);
    // On the scheduler's thread, once it is done or has failed.
    void (*finished)(Step *step);
    void *context;
    int variant; // for `perform`
    // On the step's thread, when the local cache lacks it: may put a result and its outputs in place.
    bool (*fetch)(Arena *scratch, Step *step, const Machine *machine);
    bool only_fetches;             // it has no command, and fails where `fetch` does
    Sharing *share;                // for `fetch`
    const PortablePaths *portable; // if set, it writes PORTABLE_MANIFEST_NAME

    // Set by the scheduler and step_run. Strings live in `arena`.
    Arena *arena;
    StepState state;
    size_t inputs_missing;
    KillSwitch kill_switch;
    Turns *turns;
    bool has_turn;
    Cluster *cluster;   // if it is to run there
    const char *worker; // that ran it, or NULL
    bool stays_here;    // the cluster has handed it back
    int memory_kills;
    bool runs_alone; // on this machine
    Digest key;
    bool ran; // and did not come from the cache
    int status;
    const char *output; // what the tool printed
    const char *note;   // left by `perform`, and cached with the outputs
    bool shows_root;    // the outputs hold the root's place after all; `perform` may set it
    Error error;        // set if it could not be run
    Bytes manifest;
    ManifestQuality quality;
    const char *quality_detail;
    uint64_t bytes_stored, peak_memory;
    int64_t began, ended, cpu_time;
    int lane;
};

typedef struct {
    void (*announce)(void *context, const Step *step, const char *why); // it is about to really run
    void *context;
} Announcer;

// Takes the outputs from the cache, or runs the step and stores them. Returns whether they are there.
bool step_run(Step *step, const Machine *machine, Announcer announcer);

// Runs the step's command, or another in its place and environment.
bool step_spawn(Arena *scratch, Step *step, const Machine *machine, Strs argv, Completed *completed,
                Error *error);
// For `fetch`.
void step_take_result(Arena *scratch, Step *step, StepResult result);
void step_remove_outputs(Arena *scratch, const Step *step);
// Waits for one of the Turns, which the step keeps to its end.
void step_take_turn(Step *step);
const char *step_path(Arena *arena, const Step *step, const char *name);
// How the step's command names one of its own files.
const char *step_argument(Arena *arena, const Step *step, const char *name);
bool step_read(Arena *arena, const Step *step, const char *name, Bytes *content, Error *error);
bool step_write(Arena *arena, const Step *step, const char *name, Bytes content, Error *error);
