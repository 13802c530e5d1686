#include "runtime/thread_pool.h"

#include "os/system.h"
#include "runtime/static_lock.h"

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
} ThreadPool;

static ThreadPool *this_process_pool(void) {
    static _Atomic(ThreadPool *) current;
    ThreadPool *pool = current;
    if (pool && pool->process == os_process_id()) return pool;
    ThreadPool *made = calloc(1, sizeof *made);
    if (!made) abort();
    Arena *scratch = arena_new();
    made->size = os_usable_cores(scratch, "");
    arena_free(scratch);
    made->process = os_process_id();
    made->monitor = os_monitor_new();
    if (atomic_compare_exchange_strong(&current, &pool, made)) return made;
    os_monitor_free(made->monitor);
    free(made);
    return pool;
}

int thread_pool_size(void) { return this_process_pool()->size; }

static bool has_places(ThreadPool *pool) { return pool->places > 0; }
static bool is_idle(ThreadPool *pool) { return !pool->working; }

static void wait_until(ThreadPool *pool, bool (*condition)(ThreadPool *)) {
    for (int64_t until = os_monotonic_time() + SPIN_NANOSECONDS; os_monotonic_time() < until;) {
        if (condition(pool)) return;
    }
    os_monitor_enter(pool->monitor);
    pool->sleeping++;
    // A thread that wakes to find the places taken should be awake for the next piece of work.
    if (!condition(pool)) os_monitor_wait(pool->monitor, LONG_SLEEP_MS);
    pool->sleeping--;
    os_monitor_leave(pool->monitor);
}

static void wake_sleepers(ThreadPool *pool) {
    if (!pool->sleeping) return;
    os_monitor_enter(pool->monitor);
    os_monitor_leave(pool->monitor);
    os_monitor_wake(pool->monitor);
}

static void serve(void *context) {
    ThreadPool *pool = context;
    for (;;) {
        wait_until(pool, has_places);
        int places = pool->places;
        if (places <= 0) continue;
        pool->working++;
        if (atomic_compare_exchange_strong(&pool->places, &places, places - 1))
            pool->work(pool->context, ++pool->joined);
        if (!--pool->working && !pool->places && pool->in_use) wake_sleepers(pool);
    }
}

void thread_pool_run(int count, void (*work)(void *context, int worker), void *context) {
    ThreadPool *pool = count > 1 ? this_process_pool() : NULL;
    if (!pool || atomic_exchange(&pool->in_use, true)) {
        work(context, 0);
        return;
    }
    while (pool->threads < count - 1 && os_thread_start(serve, pool)) pool->threads++;
    pool->work = work;
    pool->context = context;
    pool->joined = 0;
    pool->places = count - 1;
    wake_sleepers(pool);
    work(context, 0);
    pool->places = 0;
    while (!is_idle(pool)) wait_until(pool, is_idle);
    pool->in_use = false;
}
