#include "runtime/thread_pool.h"

#include "os/system.h"
#include "runtime/lock.h"

#include <stdlib.h>

// Waking a thread takes about as long as copying a megabyte, so one that has just worked stays awake a
// little.
enum { SPIN_NANOSECONDS = 1000000, LONG_SLEEP_MS = 3600 * 1000 };

typedef struct {
    int process; // a fork's child has none of the threads
    int size;
    atomic_bool in_use;
    int threads;
    Monitor *monitor; // for sleeping only
    void (*work)(void *context, int worker);
    void *context;
    atomic_int places, joined, working, sleeping;
} Crew;

static Crew *the_crew(void) {
    static _Atomic(Crew *) current;
    Crew *crew = current;
    if (crew && crew->process == os_process_id()) return crew;
    Crew *made = calloc(1, sizeof *made);
    if (!made) abort();
    Arena *scratch = arena_new();
    made->size = os_usable_cores(scratch, "");
    arena_free(scratch);
    made->process = os_process_id();
    made->monitor = os_monitor_new();
    if (atomic_compare_exchange_strong(&current, &crew, made)) return made;
    os_monitor_free(made->monitor);
    free(made);
    return crew;
}

int crew_size(void) { return the_crew()->size; }

static bool has_places(Crew *crew) { return crew->places > 0; }
static bool is_idle(Crew *crew) { return !crew->working; }

static void wait_until(Crew *crew, bool (*condition)(Crew *)) {
    for (int64_t until = os_monotonic_time() + SPIN_NANOSECONDS; os_monotonic_time() < until;) {
        if (condition(crew)) return;
    }
    os_monitor_enter(crew->monitor);
    crew->sleeping++;
    // A thread that wakes to find the places taken should be awake for the next piece of work.
    if (!condition(crew)) os_monitor_wait(crew->monitor, LONG_SLEEP_MS);
    crew->sleeping--;
    os_monitor_leave(crew->monitor);
}

static void wake_sleepers(Crew *crew) {
    if (!crew->sleeping) return;
    os_monitor_enter(crew->monitor);
    os_monitor_leave(crew->monitor);
    os_monitor_wake(crew->monitor);
}

static void serve(void *context) {
    Crew *crew = context;
    for (;;) {
        wait_until(crew, has_places);
        int places = crew->places;
        if (places <= 0) continue;
        crew->working++;
        if (atomic_compare_exchange_strong(&crew->places, &places, places - 1))
            crew->work(crew->context, ++crew->joined);
        if (!--crew->working && !crew->places && crew->in_use) wake_sleepers(crew);
    }
}

void crew_run(int count, void (*work)(void *context, int worker), void *context) {
    Crew *crew = count > 1 ? the_crew() : NULL;
    if (!crew || atomic_exchange(&crew->in_use, true)) {
        work(context, 0);
        return;
    }
    while (crew->threads < count - 1 && os_thread_start(serve, crew)) crew->threads++;
    crew->work = work;
    crew->context = context;
    crew->joined = 0;
    crew->places = count - 1;
    wake_sleepers(crew);
    work(context, 0);
    crew->places = 0;
    while (!is_idle(crew)) wait_until(crew, is_idle);
    crew->in_use = false;
}
