// The scheduler, with a runner that only acts out each step's script.
#include "exec/graph.h"
#include "os/system.h"
#include "os/threads.h"
#include "unit.h"

enum { LINGER_MS = 15, PATIENCE_MS = 20000 };
static const uint64_t GIGABYTE = (uint64_t)1 << 30;

typedef struct {
    int now, most;
} Gauge;

struct Cluster {
    int slots;
};

typedef struct {
    Arena *arena;
    Machine machine;
    GraphOptions options; // to adjust before the first step
    Graph *graph;
    Cluster cluster;
    int free_tokens;
    Strs finished;

    Monitor *monitor; // guards the rest
    Arena *log_arena;
    Strs started, events;
    Gauge here, away, turns;
    int meeting;        // steps wait until so many have run at once
    int wishes_to_come; // and until so many more have asked for cores
    bool warned, timed_out;
} Bench;

typedef struct {
    Bench *bench;
    uint64_t size; // of its output
    int memory_kills;
    int borrows;         // at least so many cores
    double seconds_left; // without them
    bool fails, hangs, outlasts_warning, takes_turn, is_handed_back, stops_job;
    void (*then)(Bench *bench, Step *step); // once it has finished
    Step *other;                            // for `then`
} Script;

static Script *script_of(const Step *step) { return step->context; }

static void raise_gauge(Gauge *gauge) {
    if (++gauge->now > gauge->most) gauge->most = gauge->now;
}

static bool may_end(Bench *bench, StepTask *task) {
    if (script_of(task->step)->hangs) return os_was_killed(bench->machine.processes, &task->kill_switch);
    if (bench->wishes_to_come > 0) return false;
    if (script_of(task->step)->outlasts_warning) return bench->warned;
    return (task->has_turn ? bench->turns.most : bench->here.most + bench->away.most) >= bench->meeting;
}

static bool act(StepTask *task) {
    const Step *step = task->step;
    Script *script = script_of(step);
    Bench *bench = script->bench;
    Gauge *place = task->travels ? &bench->away : &bench->here;
    step->result->ran = true;
    graph_announce(task, "the test says so");
    if (script->takes_turn) graph_take_turn(task);
    if (script->stops_job) os_group_stop(bench->machine.processes);

    int borrowed = 0;
    for (int waited = 0; script->borrows && !borrowed && waited < PATIENCE_MS; waited++, os_sleep(1)) {
        borrowed = graph_borrow_cores(task, (CoreWish){script->borrows, INT16_MAX, script->seconds_left});
        os_monitor_enter(bench->monitor);
        bench->wishes_to_come -= !waited;
        os_monitor_leave(bench->monitor);
    }

    os_monitor_enter(bench->monitor);
    place->now += borrowed;
    strs_add_format(bench->log_arena, &bench->started, "%s%s", step->subject, task->travels ? "@" : "");
    raise_gauge(place);
    if (task->has_turn) raise_gauge(&bench->turns);
    for (int waited = 0; !may_end(bench, task) && !bench->timed_out; waited++) {
        os_monitor_wait(bench->monitor, 1);
        bench->timed_out |= waited == PATIENCE_MS;
    }
    os_monitor_leave(bench->monitor);
    os_sleep(LINGER_MS); // so that a step too many would overlap
    os_monitor_enter(bench->monitor);
    place->now -= 1 + borrowed;
    bench->turns.now -= task->has_turn;
    os_monitor_leave(bench->monitor);

    step->outputs.items[0].artifact->size = script->size;
    task->handed_back = task->travels && script->is_handed_back;
    if (script->memory_kills-- > 0)
        return (fail)(&step->result->error, ERR_OUT_OF_MEMORY, "%s died",
                      step->subject); // not the macro of cmocka
    return !script->fails && !task->handed_back;
}

static void on_finished(Step *step) {
    Script *script = script_of(step);
    strs_add(script->bench->arena, &script->bench->finished, step->subject);
    if (script->then) script->then(script->bench, step);
}

static void on_event(void *context, Event event) {
    Bench *bench = context;
    os_monitor_enter(bench->monitor);
    Arena *arena = bench->log_arena;
    bench->warned |= event.kind == EVENT_WARNING;
    strs_add(arena, &bench->events,
             event.kind == EVENT_PROGRESS ? str_format(arena, "%d/%d %s", event.done, event.total, event.text)
                                          : str_copy(arena, event.text));
    os_monitor_leave(bench->monitor);
}

static int set_up(void **state) {
    if (fixture_set_up(state)) return 1;
    Fixture *fixture = *state;
    Bench *bench = *state = NEW(fixture->arena, Bench);
    *bench = (Bench){.arena = fixture->arena,
                     .machine = {.processes = os_group_new(), .events = {on_event, bench}},
                     .options = {{.run = act}, on_finished, fixture->folder, .jobs = 1, .memory = UINT64_MAX},
                     .monitor = os_monitor_new(),
                     .log_arena = arena_new()};
    return 0;
}

static int tear_down(void **state) {
    Bench *bench = *state;
    graph_free(bench->graph);
    os_group_free(bench->machine.processes);
    os_monitor_free(bench->monitor);
    arena_free(bench->log_arena);
    return fixture_tear_down(&(void *){&(Fixture){bench->arena, bench->options.folder}});
}

// With one output, and not yet submitted.
static Step *new_step(Bench *bench, StepKind kind, const char *name, Script script) {
    if (!bench->graph) bench->graph = graph_new(bench->arena, &bench->machine, bench->options);
    Step *step = graph_new_step(bench->graph, kind);
    step->tool = "tool";
    step->subject = name;
    step->context = NEW(bench->arena, Script);
    script.bench = bench;
    *script_of(step) = script;
    graph_add_output(bench->graph, step, "out");
    return step;
}

static void needs(Bench *bench, Step *step, const Step *input) {
    graph_add_input(bench->graph, step, input->subject, input->outputs.items[0].artifact);
}

// `input` may be NULL.
static Step *add(Bench *bench, StepKind kind, const char *name, const Step *input, Script script) {
    Step *step = new_step(bench, kind, name, script);
    if (input) needs(bench, step, input);
    graph_submit(bench->graph, step);
    return step;
}

static void add_many(Bench *bench, StepKind kind, int count, Script script) {
    while (count--) add(bench, kind, "any", NULL, script);
}

static void run(Bench *bench) {
    graph_run(bench->graph);
    assert_false(bench->timed_out);
    assert_int_equal(bench->here.now + bench->away.now, 0);
}

#define ASSERT_LIST(list, expected) assert_string_equal(strs_join(bench->arena, bench->list, ", "), expected)
#define ASSERT_STATE(step, expected) assert_int_equal((step)->result->state, expected)
#define PLAIN ((Script){0})

static void a_step_waits_for_all_its_inputs(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 4;
    Step *last = new_step(bench, STEP_STOCK, "last", PLAIN),
         *first = new_step(bench, STEP_LINK, "first", PLAIN);
    needs(bench, last, first);
    needs(bench, last, add(bench, STEP_CICC, "third", add(bench, STEP_CICC, "second", first, PLAIN), PLAIN));
    graph_add_input(bench->graph, last, "text", graph_add_text(bench->graph, "is ready at once"));
    graph_submit(bench->graph, last);
    graph_submit(bench->graph, first);
    run(bench);
    ASSERT_LIST(started, "first, second, third, last");
    assert_int_equal(bench->here.most, 1);
    ASSERT_STATE(last, STEP_DONE);
}

static Step *add_costing(Bench *bench, const char *name, Step *after, Cost cost, Script script) {
    Step *step = new_step(bench, STEP_COMPILE, name, script);
    step->cost = cost;
    if (after) needs(bench, step, after);
    graph_submit(bench->graph, step);
    return step;
}

static void the_longest_path_starts_first(void **state) {
    Bench *bench = *state;
    add_costing(bench, "short", NULL, (Cost){.seconds = 1}, PLAIN);
    add_costing(bench, "long", NULL, (Cost){.seconds = 5}, PLAIN);
    add_costing(bench, "tail", add_costing(bench, "head", NULL, (Cost){.seconds = 2}, PLAIN),
                (Cost){.seconds = 4}, PLAIN);
    add(bench, STEP_DRYRUN, "urgent", NULL, PLAIN);
    run(bench);
    ASSERT_LIST(started, "urgent, head, long, tail, short");
}

static void sizes_are_learnt_first_and_then_the_larger_starts(void **state) {
    Bench *bench = *state;
    Cost quick = {.seconds = 0.5}, by_size = {.per_megabyte = 1};
    add_costing(bench, "small", add_costing(bench, "a", NULL, quick, (Script){.size = 1000000}), by_size,
                PLAIN);
    add_costing(bench, "large", add_costing(bench, "b", NULL, quick, (Script){.size = 3000000}), by_size,
                PLAIN);
    run(bench);
    ASSERT_LIST(started, "a, b, large, small");
}

static void only_cores_that_no_step_waits_for_are_lent(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 4;
    add_many(bench, STEP_COMPILE, 6, PLAIN);
    add(bench, STEP_CICC, "borrower", NULL, (Script){.borrows = 3});
    run(bench);
    assert_string_equal(LAST(bench->finished), "borrower");
    assert_int_equal(bench->here.most, 4);
}

// How many steps had started before the first borrower had its cores.
static size_t start_of_borrowers(Bench *bench, int count) {
    bench->options.jobs = 8;
    bench->wishes_to_come = count;
    for (int i = 0; i < count; i++) {
        Step *step = new_step(bench, STEP_CICC, "borrower", (Script){.borrows = 3, .seconds_left = 1000});
        step->priority = PRIORITY_FIRST;
        graph_submit(bench->graph, step);
    }
    add_many(bench, STEP_COMPILE, 80, PLAIN);
    run(bench);
    assert_in_range(bench->here.most, 0, 8);
    size_t at = 0;
    while (!str_equal(bench->started.items[at], "borrower")) at++;
    return at;
}

static void a_step_that_holds_up_the_build_gets_cores_before_those_that_wait(void **state) {
    assert_in_range(start_of_borrowers(*state, 1), 0, 50);
}

static void many_slow_steps_take_no_cores_from_those_that_wait(void **state) {
    assert_in_range(start_of_borrowers(*state, 3), 72, 80);
}

static const char *name_by_subject(Arena *arena, const Step *step) { return str_copy(arena, step->subject); }

static void a_step_holds_no_core_while_another_makes_its_result(void **state) {
    Bench *bench = *state;
    bench->options.jobs = bench->meeting = 2;
    bench->options.runner.result_name = name_by_subject;
    for (const char *const *name = LIST("same", "same", "same", "other"); *name; name++) {
        Step *step = new_step(bench, STEP_PREAMBLE, *name, PLAIN);
        step->shared = true;
        graph_submit(bench->graph, step);
    }
    run(bench);
    assert_true(strs_contain((Strs){bench->started.items, 2, 2}, "other"));
    assert_int_equal(bench->finished.count, 4);
}

static void a_borrowed_core_needs_memory_too(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 8;
    bench->options.memory = (uint64_t)700 << 20;
    add(bench, STEP_CICC, "borrower", NULL, (Script){.borrows = 1});
    run(bench);
    assert_int_equal(bench->here.most, 3);
}

static void every_core_is_used_and_no_more(void **state) {
    Bench *bench = *state;
    bench->options.jobs = bench->meeting = 3;
    add_many(bench, STEP_CICC, 12, PLAIN);
    run(bench);
    assert_int_equal(bench->here.most, 3);
    assert_int_equal(bench->finished.count, 12);
    Steps steps = graph_steps(bench->graph);
    EACH(i, steps) assert_in_range(steps.items[i]->result->lane, 0, 2);
}

static void memory_bounds_the_steps_at_once(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 8;
    bench->options.memory = STEP_TRAITS[STEP_STOCK].memory * 5 / 2;
    bench->meeting = 2;
    add_many(bench, STEP_STOCK, 6, PLAIN);
    run(bench);
    assert_int_equal(bench->here.most, 2);
}

static void a_step_whose_input_needs_more_than_all_memory_runs_alone(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 8;
    bench->options.memory = GIGABYTE;
    Step *text = add(bench, STEP_PREPROCESS_CXX, "text", NULL, (Script){.size = GIGABYTE / 10});
    add(bench, STEP_COMPILE, "a", text, PLAIN);
    add(bench, STEP_COMPILE, "b", text, PLAIN);
    run(bench);
    ASSERT_LIST(finished, "text, a, b");
    assert_int_equal(bench->here.most, 1);
}

static void a_small_step_passes_one_that_does_not_fit(void **state) {
    Bench *bench = *state;
    bench->options.jobs = bench->meeting = 2;
    bench->options.memory = STEP_TRAITS[STEP_STOCK].memory * 3 / 2;
    add(bench, STEP_STOCK, "first", NULL, PLAIN);
    Step *large = add(bench, STEP_STOCK, "large", NULL, PLAIN),
         *small = add(bench, STEP_LINK, "small", NULL, PLAIN);
    run(bench);
    assert_true(small->result->began < large->result->began);
}

static bool take_token(void *context) {
    int *free_tokens = context;
    return *free_tokens && (*free_tokens)--;
}

static void return_token(void *context) { ++*(int *)context; }

static void each_job_but_the_first_holds_a_token_and_returns_it(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 8;
    bench->options.take_token = take_token;
    bench->options.return_token = return_token;
    bench->options.token_context = &bench->free_tokens;
    bench->free_tokens = 2;
    bench->meeting = 3;
    add_many(bench, STEP_CICC, 9, PLAIN);
    run(bench);
    assert_int_equal(bench->here.most, 3);
    assert_int_equal(bench->free_tokens, 2);
}

static void only_a_few_steps_have_a_turn_at_once(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 3 * TURN_COUNT;
    bench->meeting = TURN_COUNT;
    add_many(bench, STEP_CICC, 3 * TURN_COUNT, (Script){.takes_turn = true});
    run(bench);
    assert_int_equal(bench->turns.most, TURN_COUNT);
    assert_int_equal(bench->finished.count, 3 * TURN_COUNT);
}

static void grow(Bench *bench, Step *step) {
    add(bench, STEP_CICC, "grandchild", add(bench, STEP_CICC, "child", step, PLAIN), PLAIN);
}

static void the_graph_grows_while_it_runs(void **state) {
    Bench *bench = *state;
    add(bench, STEP_LINK, "link", NULL, PLAIN);
    add(bench, STEP_DRYRUN, "parent", NULL, (Script){.then = grow});
    run(bench);
    ASSERT_LIST(started, "parent, child, grandchild, link");
}

static void a_failure_holds_back_only_what_needs_it(void **state) {
    Bench *bench = *state;
    Step *broken = add(bench, STEP_CICC, "broken", NULL, (Script){.fails = true});
    Step *reader = add(bench, STEP_PTXAS, "reader", broken, PLAIN);
    add(bench, STEP_LINK, "unrelated", NULL, PLAIN);
    run(bench);
    ASSERT_LIST(finished, "broken, unrelated");
    ASSERT_STATE(broken, STEP_FAILED);
    ASSERT_STATE(reader, STEP_WAITING);
}

static void replace_other(Bench *bench, Step *step) {
    graph_cancel(bench->graph, script_of(step)->other);
    add(bench, STEP_STOCK, "stock", NULL, PLAIN);
}

static void a_cancelled_step_is_killed_and_replaced(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 2;
    Step *sibling = add(bench, STEP_CUDAFE, "sibling", NULL, (Script){.hangs = true});
    add(bench, STEP_COMPILE_HOST, "reader", sibling, PLAIN);
    add(bench, STEP_CICC, "broken", NULL, (Script){.fails = true, .then = replace_other, .other = sibling});
    run(bench);
    ASSERT_LIST(finished, "broken, stock");
    ASSERT_STATE(sibling, STEP_CANCELLED);
    assert_false(sibling->outputs.items[0].artifact->ready);
}

static void a_cancelled_step_never_starts(void **state) {
    Bench *bench = *state;
    Step *queued = add(bench, STEP_LINK, "queued", NULL, PLAIN);
    Step *first = add(bench, STEP_CICC, "first", NULL, (Script){.then = replace_other, .other = queued});
    graph_cancel(bench->graph, add(bench, STEP_PTXAS, "unready", first, PLAIN));
    run(bench);
    ASSERT_LIST(events, "0/2 tool first, 1/2 tool stock");
}

static void abandon(Bench *bench, Step *step) {
    graph_abandon(bench->graph);
    grow(bench, step);
}

static void an_abandoned_graph_kills_what_runs_and_takes_nothing_new(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 2;
    add(bench, STEP_CICC, "long", NULL, (Script){.hangs = true});
    Step *first = add(bench, STEP_CICC, "first", NULL, (Script){.then = abandon});
    add(bench, STEP_LINK, "queued", NULL, PLAIN);
    run(bench);
    assert_int_equal(bench->started.count, 2);
    Steps steps = graph_steps(bench->graph);
    EACH(i, steps) ASSERT_STATE(steps.items[i], steps.items[i] == first ? STEP_DONE : STEP_CANCELLED);
}

static void a_stopped_job_finishes_no_step(void **state) {
    Bench *bench = *state;
    add(bench, STEP_CICC, "first", NULL, (Script){.stops_job = true});
    add(bench, STEP_LINK, "queued", NULL, PLAIN);
    run(bench);
    ASSERT_LIST(started, "first");
    ASSERT_LIST(finished, "");
}

static void count_afresh(Bench *bench, Step *step) {
    (void)step;
    os_monitor_enter(bench->monitor);
    bench->here.most = 0;
    bench->meeting = 2;
    os_monitor_leave(bench->monitor);
}

static void a_step_killed_for_memory_runs_again_with_half_the_jobs(void **state) {
    Bench *bench = *state;
    bench->options.jobs = bench->meeting = 4;
    Step *victim = add(bench, STEP_STOCK, "victim", NULL, (Script){.memory_kills = 1, .then = count_afresh});
    add_many(bench, STEP_STOCK, 3, (Script){.outlasts_warning = true});
    for (int i = 0; i < 6; i++) add(bench, STEP_CICC, "later", victim, PLAIN);
    run(bench);
    assert_true(strs_contain(bench->events, "victim died; trying again with 2 jobs at a time"));
    assert_int_equal(victim->result->error.code, ERR_NONE);
    assert_int_equal(bench->finished.count, 10);
    assert_int_equal(bench->here.most, 2);
}

static void a_step_that_is_killed_even_alone_fails(void **state) {
    Bench *bench = *state;
    bench->options.jobs = 4;
    Step *victim = add(bench, STEP_STOCK, "victim", NULL, (Script){.memory_kills = 100});
    run(bench);
    ASSERT_LIST(started, "victim, victim");
    ASSERT_STATE(victim, STEP_FAILED);
    assert_int_equal(victim->result->error.code, ERR_OUT_OF_MEMORY);
    assert_string_equal(victim->result->error.causes.items[0],
                        "it was tried again with no other job running");
}

static int slots_of(Cluster *cluster) { return cluster->slots; }

static bool can_travel(const Step *step) { return step->traits->compiles; }

static void join_cluster(Bench *bench, int slots) {
    bench->cluster.slots = slots;
    bench->options.runner = (StepRunner){act, &bench->cluster, slots_of, can_travel, NULL};
}

static void a_cluster_adds_its_slots_to_the_cores(void **state) {
    Bench *bench = *state;
    join_cluster(bench, 3);
    bench->meeting = 4;
    add_many(bench, STEP_CICC, 10, PLAIN);
    run(bench);
    assert_int_equal(bench->away.most, 3);
    assert_int_equal(bench->here.most, 1);
}

static void steps_that_cannot_travel_come_first_here(void **state) {
    Bench *bench = *state;
    join_cluster(bench, 1);
    add(bench, STEP_CICC, "away", NULL, PLAIN);
    Step *either = add(bench, STEP_CICC, "either", NULL, PLAIN),
         *wrapped = new_step(bench, STEP_COMPILE_HOST, "wrapped", PLAIN);
    wrapped->stays_here = true;
    graph_submit(bench->graph, wrapped);
    run(bench);
    assert_true(strs_contain(bench->started, "away@") && strs_contain(bench->started, "wrapped"));
    assert_true(wrapped->result->began < either->result->began);
}

static void a_step_that_the_cluster_hands_back_runs_here(void **state) {
    Bench *bench = *state;
    join_cluster(bench, 2);
    Step *step = add(bench, STEP_CICC, "step", NULL, (Script){.is_handed_back = true});
    run(bench);
    ASSERT_LIST(started, "step@, step");
    ASSERT_LIST(finished, "step");
    ASSERT_STATE(step, STEP_DONE);
}

static void notes_come_once_and_progress_leaves_auxiliary_steps_out(void **state) {
    Bench *bench = *state;
    STRS_ADD(bench->arena, &bench->options.notes, "a note");
    add(bench, STEP_LINK, "c", add(bench, STEP_CICC, "b", add(bench, STEP_DRYRUN, "a", NULL, PLAIN), PLAIN),
        PLAIN);
    run(bench);
    ASSERT_LIST(events, "a note, 0/2 tool a, 0/2 tool b, 1/2 tool c");
}

static size_t notes_about_length(Bench *bench, double seconds) {
    bench->options.if_long = "it takes long";
    Step *last = NULL;
    for (int i = 0; i < 6; i++) last = add_costing(bench, "quick", last, (Cost){.seconds = 1}, PLAIN);
    add_costing(bench, "last", last, (Cost){.seconds = seconds}, PLAIN);
    run(bench);
    size_t count = 0;
    EACH(i, bench->events) count += str_equal(bench->events.items[i], "it takes long");
    return count;
}

static void a_long_forecast_is_mentioned_once(void **state) {
    assert_int_equal(notes_about_length(*state, 1e6), 1);
}

static void a_short_forecast_is_not(void **state) { assert_int_equal(notes_about_length(*state, 1), 0); }

#define BENCH(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        BENCH(a_step_waits_for_all_its_inputs),
        BENCH(the_longest_path_starts_first),
        BENCH(sizes_are_learnt_first_and_then_the_larger_starts),
        BENCH(only_cores_that_no_step_waits_for_are_lent),
        BENCH(a_step_that_holds_up_the_build_gets_cores_before_those_that_wait),
        BENCH(many_slow_steps_take_no_cores_from_those_that_wait),
        BENCH(a_step_holds_no_core_while_another_makes_its_result),
        BENCH(a_borrowed_core_needs_memory_too),
        BENCH(every_core_is_used_and_no_more),
        BENCH(memory_bounds_the_steps_at_once),
        BENCH(a_step_whose_input_needs_more_than_all_memory_runs_alone),
        BENCH(a_small_step_passes_one_that_does_not_fit),
        BENCH(each_job_but_the_first_holds_a_token_and_returns_it),
        BENCH(only_a_few_steps_have_a_turn_at_once),
        BENCH(the_graph_grows_while_it_runs),
        BENCH(a_failure_holds_back_only_what_needs_it),
        BENCH(a_cancelled_step_is_killed_and_replaced),
        BENCH(a_cancelled_step_never_starts),
        BENCH(an_abandoned_graph_kills_what_runs_and_takes_nothing_new),
        BENCH(a_stopped_job_finishes_no_step),
        BENCH(a_step_killed_for_memory_runs_again_with_half_the_jobs),
        BENCH(a_step_that_is_killed_even_alone_fails),
        BENCH(a_cluster_adds_its_slots_to_the_cores),
        BENCH(steps_that_cannot_travel_come_first_here),
        BENCH(a_step_that_the_cluster_hands_back_runs_here),
        BENCH(notes_come_once_and_progress_leaves_auxiliary_steps_out),
        BENCH(a_long_forecast_is_mentioned_once),
        BENCH(a_short_forecast_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
