#include "host/job.h"

#include "base/env.h"
#include "cache/folder.h"
#include "cache/recording.h"
#include "host/journal.h"
#include "os/files.h"
#include "os/system.h"
#include "os/threads.h"

enum { TICK_MS = 50, MOST_TRIES = 4 };

typedef struct {
    Arena *arena;
    Machine machine;
    JobWork work;
    void *context;
    Error *error;

    Monitor *monitor; // guards the rest
    Arena *queue_arena;
    VEC(Event) queue;
    bool finished, succeeded;
} Job;

static void enqueue(void *context, Event event) {
    Job *job = context;
    os_monitor_enter(job->monitor);
    event.text = str_copy(job->queue_arena, event.text ? event.text : "");
    PUSH(job->queue_arena, &job->queue, event);
    os_monitor_wake(job->monitor);
    os_monitor_leave(job->monitor);
}

// Whether the failure may be the cache's, and trying again may get round it.
static bool recover_cache(Job *job, Digest epoch) {
    Machine *machine = &job->machine;
    Arena *arena = job->arena;
    if (!digest_equal(epoch, cache_epoch(arena, &machine->cache))) return true;
    if (job->error->code != ERR_CACHE_UNUSABLE) return false;
    const char *folder = cache_work_folder(arena, &machine->cache), *given = machine->cache.folder;
    if (folder) {
        os_remove_tree(arena, folder);
        return true;
    }
    const char *cause = os_last_error(arena);
    if (!cache_open_spare(arena, machine->env, machine->cwd, &machine->cache)) return false;
    emit(machine->events, EVENT_WARNING,
         str_format(arena, "cannot write to the cache in %s (%s); using %s for what it lacks", given, cause,
                    machine->cache.folder));
    return true;
}

static bool may_succeed_again(Job *job, Digest epoch) {
    if (os_group_stopped(job->machine.processes) || job->error->code == ERR_USAGE) return false;
    return job->error->may_pass || job->error->code == ERR_SOURCE_CHANGED || recover_cache(job, epoch);
}

static bool work_with_retries(Job *job) {
    for (int tries = 1;; tries++) {
        Digest epoch = cache_epoch(job->arena, &job->machine.cache);
        if (job->work(job->arena, &job->machine, job->context, job->error)) return true;
        if (tries == MOST_TRIES || !may_succeed_again(job, epoch)) return false;
        *job->error = (Error){.arena = job->error->arena};
    }
}

static void run_work(void *context) {
    Job *job = context;
    bool succeeded = work_with_retries(job);
    os_monitor_enter(job->monitor);
    job->finished = true;
    job->succeeded = succeeded;
    os_monitor_wake(job->monitor);
    os_monitor_leave(job->monitor);
}

// False if the listener stopped the job.
static bool pump_events(Job *job, Listener listener) {
    for (size_t delivered = 0;;) {
        os_monitor_enter(job->monitor);
        if (delivered == job->queue.count && !job->finished) os_monitor_wait(job->monitor, TICK_MS);
        bool waiting = delivered < job->queue.count, finished = job->finished;
        Event event = waiting ? job->queue.items[delivered++] : (Event){.kind = EVENT_TICK, .text = ""};
        os_monitor_leave(job->monitor);
        if (finished && !waiting) return true;
        if (waiting) journal_add_event(job->machine.env, event);
        if (listener.hear && !listener.hear(listener.context, event)) {
            os_group_stop(job->machine.processes);
            return false;
        }
    }
}

bool job_run(Arena *arena, Listener listener, JobWork work, void *context, Error *error) {
    Job job = {.arena = arena, .work = work, .context = context, .error = error};
    job.machine.env = os_environment(arena);
    job.machine.cwd = os_current_folder(arena);
    if (!job.machine.cwd) job.machine.cwd = "/"; // it was removed; absolute paths still work
    bool may_be_served = env_get(job.machine.env, PREBUILT_VARIABLE);
    if (!(may_be_served ? cache_open_any : cache_open)(arena, job.machine.env, job.machine.cwd,
                                                       &job.machine.cache, error))
        return false;
    job.machine.events = (Events){enqueue, &job};
    job.machine.processes = os_group_new();
    job.monitor = os_monitor_new();
    job.queue_arena = arena_new();

    Thread *thread = os_thread_start(run_work, &job);
    if (!thread) run_work(&job);
    bool stopped = !pump_events(&job, listener);
    os_thread_join(thread);

    os_group_free(job.machine.processes);
    os_monitor_free(job.monitor);
    arena_free(job.queue_arena);
    if (!stopped && !job.succeeded) journal_add_error(job.machine.env, error);
    return stopped ? fail(error, ERR_INTERRUPTED, "interrupted") : job.succeeded;
}
