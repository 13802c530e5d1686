#include "compile/execute.h"

#include "base/env.h"
#include "base/path.h"
#include "cache/evict.h"
#include "cache/lock.h"
#include "cache/tool_digests.h"
#include "compile/link.h"
#include "compile/shortcut.h"
#include "compile/unit.h"
#include "exec/attempts.h"
#include "exec/remote/cluster.h"
#include "exec/runner.h"
#include "exec/trace.h"
#include "host/journal.h"
#include "os/system.h"

#include <stdlib.h>

enum { MAX_JOB_COUNT = 4096 };

typedef struct {
    PlanBuild build;
    Digest key;
    CacheLock lock;
    Attempts attempts;
} Job;

typedef VEC(Job *) Jobs;

// A script that lowers MAX_JOBS does so for the memory that its kernels take, and a lazy build compiles none.
static bool count_jobs(const Run *run, bool is_lazy, int *jobs) {
    const char *text = is_lazy ? env_get(run->machine->env, USER_JOBS_VARIABLE) : NULL;
    if (!text) text = env_get(run->machine->env, "MAX_JOBS");
    long count = run->options->jobs;
    if (count <= 0 && text) {
        char *end;
        count = strtol(text, &end, 10);
        if (end == text || count < 0 || *str_trim(run->arena, end)) {
            fail(run->error, ERR_USAGE, "MAX_JOBS is '%s', which is not a number of jobs", text);
            return error_hint(run->error, "set it to a whole number, or unset it to use every core");
        }
    }
    *jobs = count <= 0 ? os_usable_cores(run->arena, "") : count < MAX_JOB_COUNT ? (int)count : MAX_JOB_COUNT;
    return true;
}

static int by_key(const void *a, const void *b) {
    return memcmp((*(Job *const *)a)->key.bytes, (*(Job *const *)b)->key.bytes, DIGEST_SIZE);
}

static bool wait_for_turn(Run *run, Job *job) {
    const Machine *machine = run->machine;
    Waiter waiter = {.processes = machine->processes,
                     .events = machine->events,
                     .activity = str_format(run->arena, "building %s", job->build.plan->name)};
    job->attempts = attempts_watch(run->arena, &machine->cache, job->key, job->build.plan->cwd);
    if (!cache_lock(run->arena, cache_lock_path(run->arena, &machine->cache, job->key), waiter, &job->lock))
        return fail(run->error, ERR_INTERRUPTED, "interrupted");
    return !job->lock.waited ||
           !attempts_failed_since(run->arena, &job->attempts, run->error, &job->build.outcome->failed_status);
}

// Takes the locks in one order, so that two runs never wait for each other. Leaves the jobs still to do.
static bool take_locks(Run *run, Jobs *jobs) {
    qsort((void *)jobs->items, jobs->count, sizeof(Job *), by_key);
    Jobs left = {0};
    EACH(i, *jobs) {
        Job *job = jobs->items[i];
        bool repeated = i && digest_equal(job->key, jobs->items[i - 1]->key);
        if (!repeated && !wait_for_turn(run, job)) return false;
        if (shortcut_take(&job->build, job->key))
            cache_unlock(&job->lock);
        else
            PUSH(run->arena, &left, job);
    }
    *jobs = left;
    return true;
}

static bool start_build(PlanBuild *build, Graph *graph, int64_t started, bool reaches_out) {
    Run *run = build->run;
    size_t count = build->plan->units.count;
    build->graph = graph;
    build->site.started = started;
    build->site.own_files = cache_named_folder(run->arena, &run->machine->cache);
    if (reaches_out)
        build->program_digests = tool_digests(run->arena, &run->machine->cache, build->plan->programs);
    build->units = NEW_ARRAY(run->arena, UnitBuild, count);
    Map ids = {0};
    for (size_t i = 0; i < count; i++) {
        unit_describe(build, i);
        if (!map_add(run->arena, &ids, build->units[i].module_id) && build->plan->link.count) {
            fail(run->error, ERR_DUPLICATE_UNIT, "%s is listed twice with the same defines",
                 build->units[i].name);
            return error_hint(run->error, "list it once");
        }
    }
    PUSH(run->arena, &run->builds, build);
    for (size_t i = 0; i < count; i++) unit_start(&build->units[i]);
    if (!count) link_start(build);
    return true;
}

// Files are stamped by a clock that moves in ticks. Once it has passed this time, any edit is told from
// those made before the build.
static int64_t mark_start(void) {
    int64_t now = os_wall_time();
    for (int waited = 0; waited < 50 && os_file_clock() <= now; waited++) os_sleep(1);
    return now;
}

static void report(Run *run, Jobs jobs, Steps steps, int64_t began, int64_t started) {
    Arena *arena = run->arena;
    uint64_t stored = 0;
    Strs names = {0};
    EACH(i, steps) stored += steps.items[i]->result->bytes_stored;
    EACH(i, jobs) {
        PlanBuild *build = &jobs.items[i]->build;
        int ran = 0;
        EACH(j, steps)
            ran += steps.items[j]->site == &build->site && steps.items[j]->result->ran &&
                   !steps.items[j]->traits->auxiliary;
        build->outcome->steps_run = ran;
        if (ran) strs_add_new(arena, &names, build->plan->name);
        if (build->outcome->binary) stored += build->linked->size;
    }
    if (stored) cache_account(&run->machine->cache, stored, started);
    if (!names.count) return;
    const char *summary =
        str_format(arena, "built %s in %s (%s)", strs_join(arena, names, ", "),
                   seconds_text(arena, os_monotonic_time() - began), trace_summary(arena, steps));
    emit(run->machine->events, EVENT_FINISHED, run->error->code ? "" : summary);
}

static void write_trace(Run *run, Steps steps, int64_t began) {
    const char *file = run->options->trace_file;
    if (!file) return;
    const char *path = path_absolute(run->arena, run->machine->cwd, file);
    if (!os_write_file(path, trace_json(run->arena, steps, began)) && !run->error->code)
        fail(run->error, ERR_IO, "cannot write %s: %s", path, os_last_error(run->arena));
}

static void check_results(Run *run, Jobs jobs) {
    if (os_group_stopped(run->machine->processes)) fail(run->error, ERR_INTERRUPTED, "interrupted");
    EACH(i, jobs) {
        PlanBuild *build = &jobs.items[i]->build;
        const char *change = build->done ? shortcut_leave(build, jobs.items[i]->key) : NULL;
        if (run->error->code) continue;
        // The edit may have reached some steps and not others. The job tries again (host/job.h).
        if (change) {
            fail(run->error, ERR_SOURCE_CHANGED, "%s while %s was being built", change, build->plan->name);
            error_hint(run->error, "build again once the edits have stopped");
        } else if (!build->done) {
            fail(run->error, ERR_IO, "the build of %s stopped before its end", build->plan->name);
        }
    }
}

static void step_finished(Step *step) {
    if (step->kind == STEP_LINK)
        link_step_finished(step);
    else if (step->kind != STEP_UPLOAD)
        unit_step_finished(step);
}

static const char *lazy_advice(Jobs jobs) {
    EACH(i, jobs) {
        const Plan *plan = jobs.items[i]->build.plan;
        if (plan->nvcc && !plan->lazy && !plan->plain && plan->abilities.runs_nvcc_steps)
            return "this build may take over ten minutes; with --lazy or " LAZY_VARIABLE
                   "=1, each kernel is compiled only when it is first used";
    }
    return NULL;
}

static void run_graph(Run *run, Jobs jobs, int job_count, Cluster *cluster, const char *folder) {
    int64_t began = os_monotonic_time(), started = mark_start();
    const ExecuteOptions *asked = run->options;
    GraphOptions options = {command_runner(cluster),
                            step_finished,
                            folder,
                            job_count,
                            os_available_memory(run->arena, ""),
                            asked->verbose,
                            asked->notes,
                            asked->take_token,
                            asked->return_token,
                            asked->token_context,
                            asked->shares_cores,
                            lazy_advice(jobs)};
    Graph *graph = graph_new(run->arena, run->machine, options);
    bool valid = true;
    EACH(i, jobs) valid = valid && start_build(&jobs.items[i]->build, graph, started, cluster || run->remote);
    if (valid) {
        graph_run(graph);
        check_results(run, jobs);
        write_trace(run, graph_steps(graph), began);
        report(run, jobs, graph_steps(graph), began, started);
    }
    graph_free(graph);
}

// MSVC's variables are in no portable key, and its steps read more than they declare.
static bool open_other_machines(Run *run, const char *folder, Cluster **cluster) {
    Arena *arena = run->arena;
    if (!ON_WINDOWS)
        return remote_cache_open(arena, run->machine, path_join(arena, folder, "remote"), &run->remote,
                                 run->error) &&
               cluster_open(arena, run->machine, path_join(arena, folder, "cluster"), cluster, run->error);
    for (const char *const *name = LIST("CUWELD_REMOTE_CACHE", "CUWELD_CLUSTER"); *name; name++)
        if (env_get(run->machine->env, *name))
            emit(run->machine->events, EVENT_WARNING,
                 str_format(arena, "%s has no effect on Windows", *name));
    return true;
}

static void run_in_work_folder(Run *run, Jobs jobs, int job_count) {
    const char *folder = cache_require_work_folder(run->arena, &run->machine->cache, run->error);
    if (!folder) return;
    // Compilers record their cwd by its real path.
    const char *real_folder = os_real_path(run->arena, folder);
    CacheLock owner;
    cache_lock(run->arena, path_join(run->arena, folder, WORK_LOCK_NAME), (Waiter){0}, &owner);
    Cluster *cluster = NULL;
    if (open_other_machines(run, folder, &cluster))
        run_graph(run, jobs, job_count, cluster, real_folder ? real_folder : folder);
    cluster_close(cluster);
    remote_cache_close(run->remote);
    cache_unlock(&owner);
    os_remove_tree(run->arena, folder);
}

static void run_jobs(Run *run, Jobs jobs, int job_count) {
    EACH(i, jobs) {
        if (jobs.items[i]->lock.file.held) attempts_begin(run->arena, &jobs.items[i]->attempts);
    }
    run_in_work_folder(run, jobs, job_count);
    EACH(i, jobs) {
        Job *job = jobs.items[i];
        if (job->build.failed && job->lock.file.held)
            attempts_fail(run->arena, &job->attempts, run->error, job->build.outcome->failed_status);
    }
}

static void write_journal(Arena *arena, Strs env, const Plan *plan, const Outcome *outcome) {
    if (!env_get(env, JOURNAL_VARIABLE)) return;
    journal_add(env, "built", plan->name);
    EACH(i, plan->units) {
        const Unit *unit = &plan->units.items[i];
        if (unit->kind == UNIT_NVCC || path_is_cu(unit->source))
            journal_add(env, "cuda-source", path_absolute(arena, plan->cwd, unit->source));
        EACH(j, outcome->units[i].repairs) journal_add(env, "repair", outcome->units[i].repairs.items[j]);
    }
}

bool execute(Arena *arena, const Machine *machine, const Plan *plans, size_t count,
             const ExecuteOptions *options, Outcome *outcomes, Error *error) {
    Run run = {.arena = arena, .machine = machine, .options = options, .error = error};
    *error = (Error){.arena = error->arena};
    Job *all = NEW_ARRAY(arena, Job, count);
    Jobs jobs = {0};
    DiskMemo *memo = memo_new();
    for (size_t i = 0; i < count; i++) {
        outcomes[i] = (Outcome){.units = NEW_ARRAY(arena, UnitOutcome, plans[i].units.count)};
        all[i].build =
            (PlanBuild){.run = &run,
                        .plan = &plans[i],
                        .outcome = &outcomes[i],
                        .site = {plans[i].cwd, plans[i].source_root, plans[i].installed_dirs, .memo = memo},
                        .wrapping = wrappers_ask(arena, machine, &plans[i])};
        all[i].key = shortcut_key(arena, &all[i].build);
        if (!shortcut_take(&all[i].build, all[i].key)) PUSH(arena, &jobs, &all[i]);
    }
    int job_count = 1;
    bool must_run =
        jobs.count && count_jobs(&run, plans->lazy, &job_count) && take_locks(&run, &jobs) && jobs.count;
    if (must_run)
        run_jobs(&run, jobs, job_count);
    else
        write_trace(&run, (Steps){0}, 0);
    for (size_t i = 0; i < count; i++) cache_unlock(&all[i].lock);
    memo_free(memo);
    for (size_t i = 0; i < count && !error->code; i++)
        write_journal(arena, machine->env, &plans[i], &outcomes[i]);
    if (error->code == ERR_IO && !error->hint) error_hint(error, "%s", error_code_remedy(ERR_IO));
    return !error->code;
}
