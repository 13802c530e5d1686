#include "exec/graph.h"

#include "base/shell.h"
#include "exec/remote/cluster.h"
#include "os/files.h"
#include "os/system.h"
#include "os/threads.h"

enum {
    MEGABYTE = 1024 * 1024,
    BASE_MEMORY = 200 * MEGABYTE,
    MEMORY_PER_INPUT_BYTE = 130,
    POLL_MS = 20,
    TURNS = 4
};

typedef struct {
    Graph *graph;
    Step *step; // NULL while the lane is free
    Thread *thread;
    bool ended, succeeded; // under the monitor
} Lane;

struct Graph {
    Arena *arena;
    const Machine *machine;
    const ExecuteOptions *options;
    const char *folder;
    Steps steps, ready;
    Cluster *cluster;
    Lane *lanes;
    int lanes_used;
    int jobs, running; // on this machine
    int away;          // steps on the cluster
    int tokens, texts;
    uint64_t memory_limit, memory_in_use;
    bool abandoned;
    Turns turns;

    Monitor *monitor; // guards what follows, which steps' threads read
    int done, total;
    bool announced;
};

Graph *graph_new(Arena *arena, const Machine *machine, const ExecuteOptions *options, int jobs,
                 Cluster *cluster, const char *folder) {
    Graph *graph = NEW(arena, Graph);
    *graph = (Graph){.arena = arena,
                     .machine = machine,
                     .options = options,
                     .folder = folder,
                     .cluster = cluster,
                     .lanes = NEW_ARRAY(arena, Lane, (size_t)jobs + (cluster ? MOST_CLUSTER_SLOTS : 0)),
                     .jobs = jobs,
                     .memory_limit = os_available_memory(arena, ""),
                     .turns = {os_monitor_new(), TURNS},
                     .monitor = os_monitor_new()};
    return graph;
}

void graph_free(Graph *graph) {
    EACH(i, graph->steps) arena_free(graph->steps.items[i]->arena);
    os_monitor_free(graph->turns.monitor);
    os_monitor_free(graph->monitor);
}

Steps graph_steps(const Graph *graph) { return graph->steps; }

Step *graph_new_step(Graph *graph) {
    Step *step = NEW(graph->arena, Step);
    // Of one length: gcc resolves a link if that shortens the path, and then includes from the other folder.
    step->folder = str_format(graph->arena, "%s/step%06zu.tmp", graph->folder, graph->steps.count);
    step->env = graph->machine->env;
    step->turns = &graph->turns;
    step->output = "";
    step->state = STEP_CANCELLED; // until it is submitted
    PUSH(graph->arena, &graph->steps, step);
    return step;
}

static void count(Graph *graph, const Step *step, int done, int total) {
    if (step->auxiliary) return;
    os_monitor_enter(graph->monitor);
    graph->done += done;
    graph->total += total;
    os_monitor_leave(graph->monitor);
}

static void queue_if_ready(Graph *graph, Step *step) {
    if (--step->inputs_missing || step->state != STEP_WAITING) return;
    uint64_t size = 0;
    EACH(i, step->inputs) size += step->inputs.items[i].artifact->size;
    if (!step->weight) step->weight = size;
    if (!step->memory)
        step->memory = BASE_MEMORY + (step->rank == RANK_LAST ? 4 : MEMORY_PER_INPUT_BYTE) * size;
    if (graph->cluster && !cluster_suits(step)) step->stays_here = true;
    PUSH(graph->arena, &graph->ready, step);
}

void graph_submit(Graph *graph, Step *step) {
    if (graph->abandoned) return;
    step->state = STEP_WAITING;
    count(graph, step, 0, 1);
    step->inputs_missing = 1;
    EACH(i, step->inputs) {
        Artifact *input = step->inputs.items[i].artifact;
        if (input->ready) continue;
        step->inputs_missing++;
        PUSH(graph->arena, &input->readers, step);
    }
    queue_if_ready(graph, step);
}

static void mark_ready(Graph *graph, Artifact *artifact) {
    artifact->ready = true;
    EACH(i, artifact->readers) queue_if_ready(graph, artifact->readers.items[i]);
}

void graph_provide(Graph *graph, Artifact *artifact, const Artifact *made) {
    artifact->path = made->path;
    artifact->digest = made->digest;
    artifact->size = made->size;
    mark_ready(graph, artifact);
}

Artifact *graph_add_text(Graph *graph, const char *text) {
    Artifact *artifact = NEW(graph->arena, Artifact);
    artifact->path = str_format(graph->arena, "%s/text%d", graph->folder, graph->texts++);
    artifact->digest = digest_of(bytes_of(text));
    artifact->ready = os_write_file(artifact->path, bytes_of(text));
    return artifact;
}

void graph_cancel(Graph *graph, Step *step) {
    if (step->state == STEP_RUNNING) os_kill(graph->machine->processes, &step->kill_switch);
    if (step->state != STEP_RUNNING && step->state != STEP_WAITING) return;
    step->state = STEP_CANCELLED;
    count(graph, step, 0, -1);
}

void graph_abandon(Graph *graph) {
    graph->abandoned = true;
    EACH(i, graph->steps) graph_cancel(graph, graph->steps.items[i]);
}

static void announce(void *context, const Step *step, const char *why) {
    Graph *graph = context;
    Events events = graph->machine->events;
    cluster_prepare(graph->cluster);
    if (!events.send) return;
    const char *label = str_format(step->arena, "%s %s", step->tool, step->subject);
    os_monitor_enter(graph->monitor);
    if (!graph->announced)
        EACH(i, graph->options->notes) emit(events, EVENT_NOTE, graph->options->notes.items[i]);
    graph->announced = true;
    events.send(events.context, (Event){EVENT_PROGRESS, label, graph->done, graph->total});
    if (graph->options->verbose)
        emit(events, EVENT_VERBOSE,
             str_format(step->arena, "%s runs because %s\n  %s", label, why,
                        shell_join(step->arena, step->argv)));
    os_monitor_leave(graph->monitor);
}

static void run_lane(void *context) {
    Lane *lane = context;
    Graph *graph = lane->graph;
    bool succeeded = step_run(lane->step, graph->machine, (Announcer){announce, graph});
    os_monitor_enter(graph->monitor);
    lane->ended = true;
    lane->succeeded = succeeded;
    os_monitor_wake(graph->monitor);
    os_monitor_leave(graph->monitor);
}

static bool can_travel(const Step *step) { return step->compiles && !step->stays_here; }

// While a cluster waits for work, the steps that only this machine can run come first.
static bool comes_before(const Step *step, const Step *other, bool feeds_cluster) {
    if (feeds_cluster && can_travel(step) != can_travel(other)) return !can_travel(step);
    return step->rank != other->rank ? step->rank > other->rank : step->weight > other->weight;
}

// The place in `ready` of the step that should start next: on the cluster, or here if it fits in memory.
static bool choose(Graph *graph, bool for_cluster, size_t *chosen) {
    const Step *best = NULL;
    size_t kept = 0;
    bool feeds_cluster = cluster_slots(graph->cluster) > 0;
    EACH(i, graph->ready) {
        Step *step = graph->ready.items[i];
        if (step->state != STEP_WAITING) continue;
        bool fits = for_cluster
                        ? can_travel(step)
                        : !graph->running || graph->memory_in_use + step->memory <= graph->memory_limit;
        if (fits && (!best || comes_before(step, best, feeds_cluster))) {
            best = step;
            *chosen = kept;
        }
        graph->ready.items[kept++] = step;
    }
    graph->ready.count = kept;
    return best != NULL;
}

static bool have_token(Graph *graph) {
    const ExecuteOptions *options = graph->options;
    if (!options->take_token || graph->running <= graph->tokens) return true;
    if (!options->take_token(options->token_context)) return false;
    graph->tokens++;
    return true;
}

static void start(Graph *graph, Step *step, Cluster *cluster) {
    while (graph->lanes[step->lane].step) step->lane++;
    if (step->lane == graph->lanes_used) graph->lanes_used++;
    step->state = STEP_RUNNING;
    step->arena = arena_new();
    step->error = (Error){.arena = step->arena};
    step->began = os_monotonic_time();
    step->cluster = cluster;
    step->runs_alone = graph->jobs == 1 && !graph->running;
    ++*(cluster ? &graph->away : &graph->running);
    if (!cluster) graph->memory_in_use += step->memory;
    Lane *lane = &graph->lanes[step->lane];
    os_monitor_enter(graph->monitor);
    *lane = (Lane){.graph = graph, .step = step};
    os_monitor_leave(graph->monitor);
    lane->thread = os_thread_start(run_lane, lane);
    if (!lane->thread) run_lane(lane);
}

static void start_steps(Graph *graph) {
    size_t chosen = 0;
    while (graph->away < cluster_slots(graph->cluster) && choose(graph, true, &chosen))
        start(graph, graph->ready.items[chosen], graph->cluster);
    while (graph->running < graph->jobs && choose(graph, false, &chosen) && have_token(graph))
        start(graph, graph->ready.items[chosen], NULL);
    for (; graph->tokens && graph->tokens >= graph->running; graph->tokens--)
        graph->options->return_token(graph->options->token_context);
}

static Lane *wait_for_lane(Graph *graph) {
    Lane *ended = NULL;
    os_monitor_enter(graph->monitor);
    for (int look = 0; look < 2 && !ended; look++) {
        if (look) os_monitor_wait(graph->monitor, POLL_MS);
        for (int i = 0; i < graph->lanes_used && !ended; i++)
            if (graph->lanes[i].step && graph->lanes[i].ended) ended = &graph->lanes[i];
    }
    os_monitor_leave(graph->monitor);
    return ended;
}

// Half as many jobs after a step's first kill, and one after its second. False if it has had its last chance.
static bool make_room(Graph *graph, Step *step) {
    if (step->memory_kills++ && step->runs_alone) {
        error_cause(&step->error, "it was tried again with no other job running");
        error_hint(&step->error, "free some memory or raise the container's limit; or split the file");
        return false;
    }
    int fewer = step->memory_kills > 1 ? 1 : (graph->running + 1) / 2;
    if (fewer < graph->jobs) graph->jobs = fewer ? fewer : 1;
    emit(graph->machine->events, EVENT_WARNING,
         str_format(graph->arena, "%s; trying again with %d job%s at a time", step->error.message,
                    graph->jobs, graph->jobs == 1 ? "" : "s"));
    return true;
}

static void run_again(Graph *graph, Step *step) {
    os_remove_tree(step->arena, step->folder);
    arena_free(step->arena);
    step->arena = NULL;
    step->output = "";
    step->note = NULL;
    step->lane = 0;
    step->state = STEP_WAITING;
    // It may still be in the queue from its first start.
    EACH(i, graph->ready) {
        if (graph->ready.items[i] == step) return;
    }
    PUSH(graph->arena, &graph->ready, step);
}

static void finish(Graph *graph, Lane *lane) {
    Step *step = lane->step;
    os_thread_join(lane->thread);
    lane->step = NULL;
    --*(step->cluster ? &graph->away : &graph->running);
    if (!step->cluster) graph->memory_in_use -= step->memory;
    step->ended = os_monotonic_time();
    if (os_group_stopped(graph->machine->processes)) graph_abandon(graph);
    if (step->state == STEP_CANCELLED) return;
    if (!lane->succeeded && ((step->cluster && step->stays_here) ||
                             (step->error.code == ERR_OUT_OF_MEMORY && make_room(graph, step)))) {
        run_again(graph, step);
        return;
    }
    step->state = lane->succeeded ? STEP_DONE : STEP_FAILED;
    count(graph, step, 1, 0);
    if (lane->succeeded)
        EACH(i, step->outputs) mark_ready(graph, step->outputs.items[i].artifact);
    step->finished(step);
}

void graph_run(Graph *graph) {
    for (start_steps(graph); graph->running || graph->away; start_steps(graph)) {
        Lane *lane = wait_for_lane(graph);
        if (lane) finish(graph, lane);
    }
}
