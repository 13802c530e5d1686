#include "exec/graph.h"

#include "base/shell.h"
#include "exec/forecast.h"
#include "os/files.h"
#include "os/system.h"
#include "os/threads.h"

enum { BASE_MEMORY = 200 * 1024 * 1024, MEMORY_PER_INPUT_BYTE = 130, POLL_MS = 20, TURN_POLL_MS = 1000 };

enum { LONG_SECONDS = 600 };

// A step, and the scheduler's own state for it.
typedef struct {
    Step step; // first, so that a step leads to its node
    StepResult result;
    StepTask task;
    size_t inputs_missing;
    uint64_t usual_memory, memory; // for its kind and size; and what is set aside while it runs
    double path;                   // seconds, from its start to the end of all that waits for it
    const char *result_name;       // if it is shared
    bool may_travel;               // to the cluster
    int memory_kills;
    bool runs_alone; // on this machine
    Thread *thread;
    // Under the monitor.
    bool ended, succeeded;
    CoreWish wish;   // that was not met
    int claim;       // cores that are kept for it
    bool is_granted; // they are all free
} Node;

struct Graph {
    Arena *arena;
    const Machine *machine;
    GraphOptions options;
    Steps steps;
    VEC(Node *) ready, lanes; // a lane has a running node, or NULL
    Map pioneers;             // the first node to start, by result_name
    int jobs, running;        // on this machine
    int away;                 // steps on the cluster
    int tokens, texts;
    uint64_t memory_in_use;
    double underestimate[STEP_KIND_COUNT]; // the most that a step has taken, over what was set aside for it
    int64_t began;
    bool abandoned;

    Monitor *monitor; // guards what follows, which tasks' threads use
    int done, total, seconds_left, turns_taken;
    bool announced;
    struct {
        int cores;
        uint64_t memory;
    } spare, lent;
    int may_borrow; // running steps that could use more cores, and have none
};

static Node *node_of(Step *step) { return (Node *)step; }

Graph *graph_new(Arena *arena, const Machine *machine, GraphOptions options) {
    Graph *graph = NEW(arena, Graph);
    *graph = (Graph){arena, machine, options, .jobs = options.jobs, .monitor = os_monitor_new()};
    return graph;
}

void graph_free(Graph *graph) {
    EACH(i, graph->steps) arena_free(graph->steps.items[i]->result->arena);
    os_monitor_free(graph->monitor);
}

Steps graph_steps(const Graph *graph) { return graph->steps; }

Step *graph_new_step(Graph *graph, StepKind kind) {
    Node *node = NEW(graph->arena, Node);
    const StepTraits *traits = &STEP_TRAITS[kind];
    node->step = (Step){kind,
                        traits,
                        &node->result,
                        .env = graph->machine->env,
                        .in_cwd = traits->reads != READS_INPUTS,
                        .priority = traits->priority,
                        .cost = traits->cost};
    // Of one length: gcc resolves a link if that shortens the path, and then includes from the other folder.
    node->step.folder =
        str_format(graph->arena, "%s/step%06zu.tmp", graph->options.folder, graph->steps.count);
    node->result = (StepResult){.state = STEP_CANCELLED, .output = ""}; // until it is submitted
    PUSH(graph->arena, &graph->steps, &node->step);
    return &node->step;
}

Artifact *graph_add_output(Graph *graph, Step *step, const char *name) {
    Artifact *artifact = NEW(graph->arena, Artifact);
    PUSH(graph->arena, &step->outputs, (Port){name, artifact});
    return artifact;
}

void graph_add_input(Graph *graph, Step *step, const char *name, Artifact *artifact) {
    PUSH(graph->arena, &step->inputs, (Port){name, artifact});
}

Artifact *graph_add_text(Graph *graph, const char *text) {
    Artifact *artifact = NEW(graph->arena, Artifact);
    artifact->path = str_format(graph->arena, "%s/text%d", graph->options.folder, graph->texts++);
    artifact->digest = digest_of(bytes_of(text));
    artifact->ready = os_write_file(artifact->path, bytes_of(text));
    return artifact;
}

static void count(Graph *graph, const Step *step, int done, int total) {
    if (step->traits->auxiliary) return;
    os_monitor_enter(graph->monitor);
    graph->done += done;
    graph->total += total;
    os_monitor_leave(graph->monitor);
}

static void queue_if_ready(Graph *graph, Node *node) {
    if (--node->inputs_missing || node->result.state != STEP_WAITING) return;
    const Step *step = &node->step;
    const StepRunner *runner = &graph->options.runner;
    uint64_t size = 0;
    EACH(i, step->inputs) size += step->inputs.items[i].artifact->size;
    node->path = 0;
    node->usual_memory = step->traits->memory;
    if (!node->usual_memory)
        node->usual_memory = BASE_MEMORY + (step->traits->compiles ? MEMORY_PER_INPUT_BYTE : 4) * size;
    node->may_travel = runner->cluster && !step->stays_here && runner->cluster_suits(step);
    if (step->shared) node->result_name = runner->result_name(graph->arena, step);
    PUSH(graph->arena, &graph->ready, node);
}

void graph_submit(Graph *graph, Step *step) {
    if (graph->abandoned) return;
    Node *node = node_of(step);
    node->result.state = STEP_WAITING;
    count(graph, step, 0, 1);
    node->inputs_missing = 1;
    EACH(i, step->inputs) {
        Artifact *input = step->inputs.items[i].artifact;
        if (input->ready) continue;
        node->inputs_missing++;
        PUSH(graph->arena, &input->readers, step);
    }
    queue_if_ready(graph, node);
}

void graph_cancel(Graph *graph, Step *step) {
    StepState state = step->result->state;
    if (state == STEP_RUNNING) os_kill(graph->machine->processes, &node_of(step)->task.kill_switch);
    if (state != STEP_RUNNING && state != STEP_WAITING) return;
    step->result->state = STEP_CANCELLED;
    count(graph, step, 0, -1);
}

void graph_join(Step *step) {
    os_thread_join(node_of(step)->thread);
    node_of(step)->thread = NULL;
}

void graph_abandon(Graph *graph) {
    graph->abandoned = true;
    EACH(i, graph->steps) graph_cancel(graph, graph->steps.items[i]);
}

void graph_announce(const StepTask *task, const char *why) {
    Graph *graph = task->graph;
    const Step *step = task->step;
    Events events = graph->machine->events;
    if (!events.send) return;
    const char *label = str_format(task->scratch, "%s %s", step->tool, step->subject);
    os_monitor_enter(graph->monitor);
    if (!graph->announced)
        EACH(i, graph->options.notes) emit(events, EVENT_NOTE, graph->options.notes.items[i]);
    graph->announced = true;
    events.send(events.context,
                (Event){EVENT_PROGRESS, label, graph->done, graph->total, graph->seconds_left});
    if (graph->options.verbose)
        emit(events, EVENT_VERBOSE,
             str_format(task->scratch, "%s runs because %s\n  %s", label, why,
                        shell_join(task->scratch, step->argv)));
    os_monitor_leave(graph->monitor);
}

void graph_take_turn(StepTask *task) {
    Graph *graph = task->graph;
    if (task->has_turn) return;
    os_monitor_enter(graph->monitor);
    while (graph->turns_taken == TURN_COUNT) os_monitor_wait(graph->monitor, TURN_POLL_MS);
    graph->turns_taken++;
    os_monitor_leave(graph->monitor);
    task->has_turn = true;
}

static int share_of_spare(const Graph *graph, CoreWish wish, uint64_t memory_each) {
    int rivals = graph->may_borrow > 1 ? graph->may_borrow : 1,
        count = (graph->spare.cores + rivals - 1) / rivals;
    if (count < wish.least && graph->spare.cores >= wish.least) count = wish.least;
    if (count > wish.most) count = wish.most;
    if ((uint64_t)count > graph->spare.memory / memory_each) count = (int)(graph->spare.memory / memory_each);
    return count < wish.least ? 0 : count;
}

int graph_borrow_cores(StepTask *task, CoreWish wish) {
    Graph *graph = task->graph;
    Node *node = node_of((Step *)task->step);
    uint64_t each = node->memory;
    os_monitor_enter(graph->monitor);
    int count = node->is_granted ? node->claim : share_of_spare(graph, wish, each);
    node->wish = count ? (CoreWish){0} : wish;
    if (!node->is_granted) {
        graph->spare.cores -= count;
        graph->spare.memory -= (uint64_t)count * each;
    }
    node->is_granted = false;
    graph->lent.cores += count;
    graph->lent.memory += (uint64_t)count * each;
    graph->may_borrow -= count && !task->borrowed;
    task->borrowed += count;
    os_monitor_leave(graph->monitor);
    return count;
}

void graph_return_cores(StepTask *task, int count) {
    Graph *graph = task->graph;
    if (!count) return;
    os_monitor_enter(graph->monitor);
    graph->lent.cores -= count;
    graph->lent.memory -= (uint64_t)count * ((const Node *)task->step)->memory;
    task->borrowed -= count;
    os_monitor_wake(graph->monitor);
    os_monitor_leave(graph->monitor);
}

static void run_node(void *context) {
    Node *node = context;
    Graph *graph = node->task.graph;
    node->task.scratch = arena_new();
    bool succeeded = graph->options.runner.run(&node->task);
    arena_free(node->task.scratch);
    graph_return_cores(&node->task, node->task.borrowed);
    os_monitor_enter(graph->monitor);
    graph->turns_taken -= node->task.has_turn;
    node->ended = true;
    node->succeeded = succeeded;
    os_monitor_wake(graph->monitor);
    os_monitor_leave(graph->monitor);
}

static int slots(const Graph *graph) {
    const StepRunner *runner = &graph->options.runner;
    return runner->cluster ? runner->cluster_slots(runner->cluster) : 0;
}

static uint64_t memory_for(const Graph *graph, const Node *node) {
    double factor = graph->underestimate[node->step.kind];
    return factor > 1 ? (uint64_t)((double)node->usual_memory * factor) : node->usual_memory;
}

static double path_from(const Step *step) {
    double after = 0;
    EACH(i, step->outputs) {
        const Artifact *output = step->outputs.items[i].artifact;
        EACH(j, output->readers) {
            double path = path_from(output->readers.items[j]);
            if (path > after) after = path;
        }
    }
    return step_seconds(step) + after;
}

// While a cluster waits for work, the steps that only this machine can run come first.
static bool comes_before(const Node *node, const Node *other, bool feeds_cluster) {
    if (feeds_cluster && node->may_travel != other->may_travel) return !node->may_travel;
    if (node->step.priority != other->step.priority) return node->step.priority > other->step.priority;
    return node->path > other->path;
}

// It would only hold a core while another makes its result.
static bool awaits_twin(const Graph *graph, const Node *node) {
    const Node *pioneer = node->result_name ? map_get(&graph->pioneers, node->result_name) : NULL;
    return pioneer && pioneer->result.state == STEP_RUNNING;
}

// The step that should start next: on the cluster, or here if it fits in memory. NULL if there is none.
static Node *choose(Graph *graph, bool for_cluster, uint64_t lent_memory) {
    Node *best = NULL;
    size_t kept = 0;
    bool feeds_cluster = slots(graph) > 0;
    EACH(i, graph->ready) {
        Node *node = graph->ready.items[i];
        if (node->result.state != STEP_WAITING) continue;
        if (node->path <= 0) node->path = path_from(&node->step); // only now has it all its readers
        bool fits_here = !graph->running || graph->memory_in_use + lent_memory + memory_for(graph, node) <=
                                                graph->options.memory;
        if ((for_cluster ? node->may_travel : fits_here) && !awaits_twin(graph, node) &&
            (!best || comes_before(node, best, feeds_cluster)))
            best = node;
        graph->ready.items[kept++] = node;
    }
    graph->ready.count = kept;
    return best;
}

static bool have_token(Graph *graph) {
    const GraphOptions *options = &graph->options;
    if (!options->take_token || graph->running <= graph->tokens) return true;
    if (!options->take_token(options->token_context)) return false;
    graph->tokens++;
    return true;
}

static void start(Graph *graph, Node *node, bool travels) {
    size_t lane = 0;
    while (lane < graph->lanes.count && graph->lanes.items[lane]) lane++;
    if (lane == graph->lanes.count) PUSH(graph->arena, &graph->lanes, node);
    graph->lanes.items[lane] = node;
    StepResult *result = &node->result;
    result->state = STEP_RUNNING;
    result->lane = (int)lane;
    result->began = os_monotonic_time();
    if (!result->arena) result->arena = arena_new();
    result->error = (Error){.arena = result->arena};
    node->task = (StepTask){&node->step, graph, graph->machine, .cluster = graph->options.runner.cluster,
                            .travels = travels};
    node->ended = false;
    node->wish = (CoreWish){0};
    if (node->result_name && !map_get(&graph->pioneers, node->result_name))
        map_put(graph->arena, &graph->pioneers, node->result_name, node);
    node->memory = memory_for(graph, node);
    node->runs_alone = graph->jobs == 1 && !graph->running;
    ++*(travels ? &graph->away : &graph->running);
    if (!travels) graph->memory_in_use += node->memory;
    node->thread = os_thread_start(run_node, node);
    if (!node->thread) run_node(node);
}

static bool may_lend(const Graph *graph) {
    return !graph->options.shares_cores && !graph->options.take_token;
}

// A step that waits for memory keeps the cores from being lent, since their borrower would take memory too.
static void offer_spare_cores(Graph *graph) {
    const GraphOptions *options = &graph->options;
    bool lends = may_lend(graph);
    EACH(i, graph->ready) {
        const Node *node = graph->ready.items[i];
        lends &= node->result.state != STEP_WAITING || awaits_twin(graph, node);
    }
    os_monitor_enter(graph->monitor);
    uint64_t used = graph->memory_in_use + graph->lent.memory;
    int idle = graph->jobs - graph->running - graph->lent.cores;
    graph->may_borrow = 0;
    EACH(i, graph->lanes) {
        Node *node = graph->lanes.items[i];
        if (!node) continue;
        graph->may_borrow += node->step.traits->spreads && !node->task.borrowed;
        uint64_t memory = (uint64_t)node->claim * node->memory;
        node->is_granted = !lends && node->claim && node->claim <= idle && used + memory <= options->memory;
        if (!node->is_granted) continue;
        idle -= node->claim;
        used += memory;
    }
    graph->spare.cores = lends && idle > 0 ? idle : 0;
    graph->spare.memory = used < options->memory ? options->memory - used : 0;
    os_monitor_leave(graph->monitor);
}

// How long the steps that have not started would keep the other cores busy.
static double seconds_of_waiting_work(const Graph *graph) {
    double seconds = 0;
    EACH(i, graph->steps) {
        if (graph->steps.items[i]->result->state == STEP_WAITING)
            seconds += step_seconds(graph->steps.items[i]);
    }
    return graph->jobs > 1 ? seconds / (graph->jobs - 1) : 0;
}

// A step holds up the build if it takes half as long as all that waits, since others must follow it. It then
// claims the cores to end in a quarter of that time. Spreading wastes some work, so all claims together
// get at most half the cores, and none gets any where many steps are that slow. Returns their sum.
static int claim_cores(Graph *graph) {
    const GraphOptions *options = &graph->options;
    double waiting = -1;
    int slow = 0, claimed = 0;
    EACH(i, graph->lanes) {
        Node *node = graph->lanes.items[i];
        if (!node) continue;
        if (node->wish.least && waiting < 0) waiting = seconds_of_waiting_work(graph);
        node->is_granted = false;
        node->claim = node->wish.least && may_lend(graph) && waiting > 0 && node->wish.seconds > waiting / 2;
        slow += node->claim || node->task.borrowed;
    }
    uint64_t used = graph->memory_in_use + graph->lent.memory;
    EACH(i, graph->lanes) {
        Node *node = graph->lanes.items[i];
        if (!node || !node->claim) continue;
        int most = graph->jobs / 2 / slow;
        if (most > node->wish.most) most = node->wish.most;
        double wanted = 4 * node->wish.seconds / waiting + 1;
        node->claim = wanted < most ? (int)wanted : most;
        uint64_t memory = (uint64_t)node->claim * node->memory;
        if (node->claim < node->wish.least || used + memory > options->memory) {
            node->claim = 0;
            continue;
        }
        used += memory;
        claimed += node->claim;
    }
    return claimed;
}

static void start_steps(Graph *graph) {
    os_monitor_enter(graph->monitor);
    graph->spare.cores = 0;
    int lent = graph->lent.cores + claim_cores(graph);
    uint64_t lent_memory = graph->lent.memory;
    os_monitor_leave(graph->monitor);
    Node *node;
    while (graph->away < slots(graph) && (node = choose(graph, true, 0))) start(graph, node, true);
    while (graph->running + lent < graph->jobs && (node = choose(graph, false, lent_memory)) &&
           have_token(graph))
        start(graph, node, false);
    offer_spare_cores(graph);
    for (; graph->tokens && graph->tokens >= graph->running; graph->tokens--)
        graph->options.return_token(graph->options.token_context);
}

// NULL after a short wait, since a token or a slot of the cluster may have come free.
static Node *wait_for_end(Graph *graph) {
    Node *ended = NULL;
    os_monitor_enter(graph->monitor);
    for (int look = 0; look < 2 && !ended; look++) {
        if (look) os_monitor_wait(graph->monitor, POLL_MS);
        for (size_t i = 0; i < graph->lanes.count && !ended; i++)
            if (graph->lanes.items[i] && graph->lanes.items[i]->ended) ended = graph->lanes.items[i];
    }
    os_monitor_leave(graph->monitor);
    return ended;
}

// Half as many jobs after a step's first kill, and one after its second. False if it has had its last chance.
static bool make_room(Graph *graph, Node *node) {
    Error *error = &node->result.error;
    if (node->memory_kills++ && node->runs_alone) {
        error_cause(error, "it was tried again with no other job running");
        return error_hint(error, "free some memory or raise the container's limit; or split the file");
    }
    int fewer = node->memory_kills > 1 ? 1 : (graph->running + 1) / 2;
    if (fewer < graph->jobs) graph->jobs = fewer ? fewer : 1;
    emit(graph->machine->events, EVENT_WARNING,
         str_format(graph->arena, "%s; trying again with %d job%s at a time", error->message, graph->jobs,
                    graph->jobs == 1 ? "" : "s"));
    return true;
}

static void run_again(Graph *graph, Node *node) {
    os_remove_tree(node->result.arena, node->step.folder);
    node->may_travel &= !node->task.handed_back;
    node->result.output = "";
    node->result.notes = (StepNotes){0};
    node->result.state = STEP_WAITING;
    // It may still be in the queue from its first start.
    EACH(i, graph->ready) {
        if (graph->ready.items[i] == node) return;
    }
    PUSH(graph->arena, &graph->ready, node);
}

static void finish(Graph *graph, Node *node) {
    Step *step = &node->step;
    StepResult *result = &node->result;
    graph_join(step);
    graph->lanes.items[result->lane] = NULL;
    --*(node->task.travels ? &graph->away : &graph->running);
    if (!node->task.travels) graph->memory_in_use -= node->memory;
    result->ended = os_monotonic_time();
    double share = (double)result->peak_memory / (double)node->usual_memory;
    if (step->traits->compiles && share > graph->underestimate[step->kind])
        graph->underestimate[step->kind] = share;
    if (os_group_stopped(graph->machine->processes)) graph_abandon(graph);
    if (result->state == STEP_CANCELLED) return;
    if (!node->succeeded &&
        (node->task.handed_back || (result->error.code == ERR_OUT_OF_MEMORY && make_room(graph, node)))) {
        run_again(graph, node);
        return;
    }
    result->state = node->succeeded ? STEP_DONE : STEP_FAILED;
    count(graph, step, 1, 0);
    for (size_t i = 0; node->succeeded && i < step->outputs.count; i++) {
        Artifact *output = step->outputs.items[i].artifact;
        output->ready = true;
        EACH(j, output->readers) queue_if_ready(graph, node_of(output->readers.items[j]));
    }
    graph->options.finished(step);
}

static void forecast(Graph *graph) {
    int left = forecast_seconds_left(graph->steps.items, graph->steps.count, graph->jobs + slots(graph),
                                     os_monotonic_time());
    os_monitor_enter(graph->monitor);
    graph->seconds_left = left;
    os_monitor_leave(graph->monitor);
    if (!graph->options.if_long ||
        left + (os_monotonic_time() - graph->began) / NANOSECONDS_PER_SECOND <= LONG_SECONDS)
        return;
    emit(graph->machine->events, EVENT_NOTE, graph->options.if_long);
    graph->options.if_long = NULL;
}

void graph_run(Graph *graph) {
    graph->began = os_monotonic_time();
    for (start_steps(graph); graph->running || graph->away; start_steps(graph)) {
        Node *node = wait_for_end(graph);
        if (!node) continue;
        finish(graph, node);
        if (node->result.ran) forecast(graph);
    }
}
