#include "compile/spread.h"

#include "compile/plan_build.h"
#include "compile/ptx_join.h"
#include "compile/shards.h"
#include "compile/stub.h"
#include "exec/runner.h"
#include "os/files.h"
#include "os/system.h"

enum {
    FEWEST_KERNELS = 4,
    RACING_CORES = 3,         // with fewer, the stock command's own core is worth taking back
    KERNELS_TO_RESTART = 16,  // but only for so many,
    RESTART_WITHIN_MS = 4000, // and before much is lost
    LEAST_PATIENCE_MS = 300,
    MS_PER_KERNEL = 50, // in cicc, which seldom takes less
    KERNELS_PER_THREAD = 4,
    HEAVY_PTX_BYTES = 300 * 1000
};

typedef struct {
    StepTask *task;
    Subtask *stock;
    int64_t began, front_end_ms; // the second is 0 while cicc's front end runs
    size_t kernels;
    bool is_slow, tried_shards, tried_threads;
    bool is_done; // by the second way
} Race;

static const Plan *plan_of(const StepTask *task) {
    return ((const UnitBuild *)task->step->context)->build->plan;
}

static int64_t elapsed_ms(const Race *race) {
    return (os_monotonic_time() - race->began) / NANOSECONDS_PER_MS + 1;
}

static bool may_use_threads(const StepTask *task) {
    const Plan *plan = plan_of(task);
    EACH(i, task->step->argv) {
        if (strstr(task->step->argv.items[i], "split-compile")) return false;
    }
    // ptxas notes the number of its threads in the cubin.
    return task->step->kind == STEP_PTXAS ? plan->abilities.splits_ptxas && !plan->is_reproducible
                                          : plan->abilities.splits_cicc;
}

static Strs with_threads(const StepTask *task, int count) {
    Strs argv = strs_copy(task->scratch, task->step->argv);
    strs_add_format(task->scratch, &argv, "-split-compile=%d", count);
    return argv;
}

// Its messages are the stock command's own.
static void take_messages(Arena *arena, const Subtask *from, Completed *completed) {
    *completed = from->completed;
    completed->out = bytes_of(str_copy(arena, from->completed.out.data ? from->completed.out.data : ""));
    completed->err = bytes_of(str_copy(arena, from->completed.err.data ? from->completed.err.data : ""));
}

static bool run_with_threads(StepTask *task, int count, Completed *completed, Error *error) {
    if (!task_spawn(task, with_threads(task, count), completed, error)) return false;
    graph_return_cores(task, count - 1);
    task->step->result->method = "threads";
    return !completed->status || task_spawn(task, task->step->argv, completed, error);
}

static bool race_threads(Race *race, int cores, Completed *completed) {
    StepTask *task = race->task;
    Subtask *rival = subtask_new(task, "threads", with_threads(task, cores));
    subtask_start(rival);
    while (!rival->ended && !race->stock->ended && subtask_pause(task)) continue;
    subtask_stop(task, rival);
    bool won = subtask_succeeded(rival) && !race->stock->ended;
    if (won) {
        subtask_stop(task, race->stock);
        take_messages(task->scratch, rival, completed);
        EACH(i, task->step->outputs) {
            const char *name = task->step->outputs.items[i].name;
            os_rename(step_path(task->scratch, &rival->step, name),
                      step_path(task->scratch, task->step, name));
        }
    }
    subtask_free(rival);
    graph_return_cores(task, cores);
    return won;
}

// A run that has outlasted its estimate is taken to be half done.
static int64_t ms_left(const Race *race) {
    const Step *step = race->task->step;
    int64_t spent = elapsed_ms(race) - race->front_end_ms,
            expected = step->kind == STEP_CICC ? (int64_t)race->kernels * MS_PER_KERNEL
                                               : (int64_t)(step_seconds(step) * 1000);
    return expected > 2 * spent ? expected - spent : spent;
}

// cicc writes most of the stub when its front end is through. A second way must repeat that much.
static bool has_proved_slow(Race *race) {
    const Step *step = race->task->step;
    if (step->kind != STEP_CICC) return true;
    if (!race->front_end_ms) {
        Arena scratch = {0};
        if (os_file_info(step_path(&scratch, step, STUB_NAME)).size) race->front_end_ms = elapsed_ms(race);
        arena_clear(&scratch);
        return false;
    }
    if (elapsed_ms(race) - race->front_end_ms < LEAST_PATIENCE_MS) return false;
    Bytes stub = {"", 0};
    if (!race->kernels &&
        os_read_file(race->task->scratch, step_path(race->task->scratch, step, STUB_NAME), &stub))
        race->kernels = stub_count_kernels(stub) + 1; // the last is seldom written yet
    return race->kernels >= FEWEST_KERNELS && ms_left(race) >= race->front_end_ms / 2;
}

// Threads keep their cores until the longest kernel is done, and among few kernels that is most of the work.
static int cores_to_ask(size_t kernels, bool for_threads) {
    size_t cores = for_threads && kernels > RACING_CORES
                       ? RACING_CORES + (kernels - RACING_CORES) / KERNELS_PER_THREAD
                       : kernels;
    return cores < INT16_MAX ? (int)cores : INT16_MAX;
}

// The number of threads to start again with, or 0.
static int try_second_way(Race *race, Shards *shards, Completed *completed) {
    StepTask *task = race->task;
    bool may_shard = shards && !race->tried_shards,
         may_thread = !race->tried_threads && may_use_threads(task);
    bool may_restart = may_thread && race->kernels >= KERNELS_TO_RESTART &&
                       elapsed_ms(race) - race->front_end_ms < RESTART_WITHIN_MS;
    CoreWish wish = {may_restart ? 1 : RACING_CORES, cores_to_ask(race->kernels, !may_shard),
                     (double)ms_left(race) / 1000};
    int cores = may_shard || may_thread ? graph_borrow_cores(task, wish) : 0;
    if (!cores) return 0;
    if (cores < RACING_CORES) return cores + 1;
    if (may_shard) {
        race->tried_shards = true;
        race->is_done = shards_race(shards, race->stock, cores);
        if (race->is_done) take_messages(task->scratch, race->stock, completed);
    } else {
        race->tried_threads = true;
        race->is_done = race_threads(race, cores, completed);
    }
    if (!race->is_done) return 0;
    completed->status = completed->signal = 0;
    task->step->result->method = may_shard ? "shards" : "threads";
    return 0;
}

static bool run_race(StepTask *task, Shards *shards, size_t kernels, Completed *completed, Error *error) {
    Race race = {task, subtask_new(task, NULL, task->step->argv), os_monotonic_time(), .kernels = kernels};
    int threads = 0;
    subtask_start(race.stock);
    while (!race.stock->ended && !race.is_done && !threads && subtask_pause(task))
        if ((race.is_slow = race.is_slow || has_proved_slow(&race)))
            threads = try_second_way(&race, shards, completed);
    subtask_stop(task, race.stock);
    bool ran = race.is_done || race.stock->ran;
    const Error *trouble = &race.stock->result.error;
    if (!race.is_done && ran) take_messages(task->scratch, race.stock, completed);
    if (!ran && !threads) {
        fail(error, trouble->code, "%s", trouble->message);
        error->causes = strs_copy(error->arena, trouble->causes);
        error->hint = str_copy(error->arena, trouble->hint);
    }
    subtask_free(race.stock);
    return !ran && threads ? run_with_threads(task, threads, completed, error) : ran;
}

bool spread_cicc(StepTask *task, Completed *completed, Error *error) {
    if (task->travels) return task_spawn(task, task->step->argv, completed, error);
    Shards shards = {task, .plan = plan_of(task)};
    if (shards_reuse(&shards, completed))
        task->step->result->method = "reuse";
    else if (!run_race(task, &shards, 0, completed, error))
        return false;
    if (!completed->status) shards_remember(&shards);
    return true;
}

bool spread_ptxas(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Bytes ptx = {"", 0};
    if (!task->travels && step->inputs.count == 1 &&
        step->inputs.items[0].artifact->size >= HEAVY_PTX_BYTES && may_use_threads(task))
        os_read_file(task->scratch, step->inputs.items[0].artifact->path, &ptx);
    size_t kernels = ptx_count_kernels(ptx);
    if (kernels < 2) return task_spawn(task, step->argv, completed, error);
    int cores = graph_borrow_cores(task, (CoreWish){1, .most = cores_to_ask(kernels - 1, true)});
    return cores ? run_with_threads(task, cores + 1, completed, error)
                 : run_race(task, NULL, kernels, completed, error);
}
