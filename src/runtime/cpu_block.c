#include "runtime/cpu_block.h"

#include "os/fibers.h"
#include "runtime/static_lock.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 1024, STACK_SIZE = 576 * 1024, STACKS_KEPT = 256, CACHE_LINE = 64 };

typedef struct {
    Fiber *fiber;
    unsigned index[3];
    unsigned mask, result;
    uint64_t value, *values;
    const void *site;
} CudaThread;

typedef struct {
    unsigned living, waiting; // lanes
} Warp;

typedef struct {
    uint16_t items[MOST_THREADS];
    unsigned first, count;
} Queue;

struct Core {
    Core *next;
    Fiber *scheduler, *running;
    Fiber *fibers[MOST_THREADS], *idle[MOST_THREADS];
    unsigned fiber_count, idle_count;

    const CpuKernel *kernel;
    CpuBinding binding;
    CudaThread threads[MOST_THREADS];
    Warp warps[MOST_THREADS / WARP_SIZE];
    unsigned count, started, living, current, next_index[3];
    Queue ready, yielded, at_barrier;
    unsigned votes;
    char failure[CPU_MESSAGE_SIZE];
};

static Lock pool_lock;
static Core *pool;

Core *core_take(void) {
    lock_take(&pool_lock);
    Core *core = pool;
    if (core) pool = core->next;
    lock_release(&pool_lock);
    if (!core) core = calloc(1, sizeof *core);
    if (!core) abort();
    if (!core->scheduler) core->scheduler = os_fiber_of_caller();
    return core;
}

// After a failure, the stacks hold threads that will never go on.
void core_give_back(Core *core) {
    unsigned kept = *core->failure ? 0 : STACKS_KEPT;
    while (core->fiber_count > kept) os_fiber_free(core->fibers[--core->fiber_count]);
    for (core->idle_count = 0; core->idle_count < core->fiber_count; core->idle_count++)
        core->idle[core->idle_count] = core->fibers[core->idle_count];
    *core->failure = '\0';
    lock_take(&pool_lock);
    core->next = pool;
    pool = core;
    lock_release(&pool_lock);
}

static void put(Queue *queue, unsigned thread) {
    queue->items[(queue->first + queue->count++) % MOST_THREADS] = (uint16_t)thread;
}

static unsigned take(Queue *queue) {
    queue->count--;
    return queue->items[queue->first++ % MOST_THREADS];
}

static void open_barrier_if_full(Core *core) {
    if (core->at_barrier.count < core->living) return;
    unsigned result = core->at_barrier.count << 16 | core->votes;
    while (core->at_barrier.count) {
        unsigned thread = take(&core->at_barrier);
        core->threads[thread].result = result;
        put(&core->ready, thread);
    }
    core->votes = 0;
}

static void release_lanes(Core *core, unsigned warp, unsigned group) {
    CudaThread *lanes = &core->threads[warp * WARP_SIZE];
    uint64_t values[WARP_SIZE];
    for (unsigned lane = 0; lane < WARP_SIZE; lane++)
        values[lane] = group >> lane & 1 ? lanes[lane].value : 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        if (!(group >> lane & 1)) continue;
        if (lanes[lane].values) memcpy(lanes[lane].values, values, sizeof values);
        lanes[lane].result = group;
        put(&core->ready, warp * WARP_SIZE + lane);
    }
    core->warps[warp].waiting &= ~group;
}

// The waiting lanes that gave the same mask as this one or, without a mask, came to the same place.
static unsigned lanes_waiting_with(const Core *core, unsigned warp, unsigned first) {
    const CudaThread *lanes = &core->threads[warp * WARP_SIZE];
    unsigned group = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) {
        if (core->warps[warp].waiting >> lane & 1 && lanes[lane].mask == lanes[first].mask &&
            (lanes[first].mask || lanes[lane].site == lanes[first].site))
            group |= 1U << lane;
    }
    return group;
}

static void release_if_all_came(Core *core, unsigned warp, unsigned lane) {
    Warp lanes = core->warps[warp];
    unsigned needed = core->threads[warp * WARP_SIZE + lane].mask & lanes.living;
    if (needed && (lanes.waiting & needed) == needed && lanes_waiting_with(core, warp, lane) == needed)
        release_lanes(core, warp, needed);
}

// As on a GPU, a thread that has ended is not waited for.
static void end_thread(Core *core, unsigned thread) {
    unsigned warp = thread / WARP_SIZE;
    core->living--;
    core->warps[warp].living &= ~(1U << thread % WARP_SIZE);
    for (unsigned lane = 0; core->warps[warp].waiting && lane < WARP_SIZE; lane++) {
        if (core->warps[warp].waiting >> lane & 1) release_if_all_came(core, warp, lane);
    }
    if (core->at_barrier.count) open_barrier_if_full(core);
}

static void run_threads(void *context) {
    for (Core *core = context;;) {
        while (core->started < core->count) {
            unsigned thread = core->current = core->started++, *index = core->next_index;
            memcpy(core->binding.thread_index, index, sizeof core->next_index);
            if (++index[0] == core->kernel->shape.block[0]) {
                index[0] = 0;
                if (++index[1] == core->kernel->shape.block[1]) index[1] = 0, index[2]++;
            }
            core->kernel->thread(core->kernel->arguments);
            end_thread(core, thread);
        }
        core->idle[core->idle_count++] = core->running;
        os_fiber_switch(core->running, core->scheduler);
    }
}

static Fiber *resume(Core *core, Queue *queue) {
    core->current = take(queue);
    CudaThread *thread = &core->threads[core->current];
    memcpy(core->binding.thread_index, thread->index, sizeof thread->index);
    return thread->fiber;
}

static unsigned suspend(Core *core) {
    CudaThread *thread = &core->threads[core->current];
    Fiber *own = thread->fiber = core->running;
    memcpy(thread->index, core->binding.thread_index, sizeof thread->index);
    Fiber *next = core->ready.count ? (core->running = resume(core, &core->ready)) : core->scheduler;
    if (next != own) os_fiber_switch(own, next);
    return thread->result;
}

unsigned core_barrier(Core *core, int predicate) {
    core->votes += predicate != 0;
    put(&core->at_barrier, core->current);
    open_barrier_if_full(core);
    return suspend(core);
}

unsigned core_exchange(Core *core, unsigned mask, uint64_t value, uint64_t *values, const void *site) {
    unsigned warp = core->current / WARP_SIZE, lane = core->current % WARP_SIZE;
    if (!site && !(mask >> lane & 1))
        core_fail(core, "a warp function's mask leaves out the lane that calls it");
    CudaThread *thread = &core->threads[core->current];
    thread->mask = mask;
    thread->value = value;
    thread->values = values;
    thread->site = site;
    core->warps[warp].waiting |= 1U << lane;
    release_if_all_came(core, warp, lane);
    return suspend(core);
}

void core_yield(Core *core) {
    put(&core->yielded, core->current);
    suspend(core);
}

void core_fail(Core *core, const char *message) {
    const unsigned *block = core->binding.block_index, *thread = core->binding.thread_index;
    snprintf(core->failure, sizeof core->failure, "%s, in thread (%u, %u, %u) of block (%u, %u, %u)", message,
             thread[0], thread[1], thread[2], block[0], block[1], block[2]);
    os_fiber_switch(core->running, core->scheduler);
}

// Stacks that all began at one place in a page would fight for the same few lines of the cache.
static Fiber *idle_fiber(Core *core) {
    if (core->idle_count) return core->idle[--core->idle_count];
    Fiber *fiber = os_fiber_new(STACK_SIZE - core->fiber_count % 64 * 5 * CACHE_LINE, run_threads, core);
    if (fiber) return core->fibers[core->fiber_count++] = fiber;
    snprintf(core->failure, sizeof core->failure, "there is no memory for the stacks of %u threads",
             core->count);
    return NULL;
}

// Which lanes are active is known only once the others have all ended or stopped elsewhere.
static bool release_active_lanes(Core *core) {
    for (unsigned thread = 0; thread < core->count; thread++) {
        unsigned warp = thread / WARP_SIZE, lane = thread % WARP_SIZE;
        if (!(core->warps[warp].waiting >> lane & 1) || core->threads[thread].mask) continue;
        release_lanes(core, warp, lanes_waiting_with(core, warp, lane));
        return true;
    }
    return false;
}

static Fiber *choose_fiber(Core *core) {
    if (core->ready.count) return resume(core, &core->ready);
    if (core->started < core->count) return idle_fiber(core);
    if (release_active_lanes(core)) return resume(core, &core->ready);
    if (core->yielded.count) return resume(core, &core->yielded);
    const unsigned *block = core->binding.block_index;
    snprintf(core->failure, sizeof core->failure,
             "deadlock in block (%u, %u, %u): %u threads wait at __syncthreads, and %u in a warp function "
             "for lanes that never come",
             block[0], block[1], block[2], core->at_barrier.count, core->living - core->at_barrier.count);
    return NULL;
}

const char *core_run_block(Core *core, const CpuKernel *kernel, CpuBinding binding, const unsigned block[3]) {
    const unsigned *size = kernel->shape.block;
    core->kernel = kernel;
    core->binding = binding;
    core->count = core->living = size[0] * size[1] * size[2];
    core->started = core->votes = core->ready.count = core->yielded.count = core->at_barrier.count = 0;
    memset(core->next_index, 0, sizeof core->next_index);
    memcpy(binding.block_index, block, sizeof(unsigned[3]));
    for (unsigned first = 0; first < core->count; first += WARP_SIZE) {
        unsigned lanes = core->count - first;
        core->warps[first / WARP_SIZE] = (Warp){.living = lanes < WARP_SIZE ? (1U << lanes) - 1 : UINT32_MAX};
    }
    while (core->living && !*core->failure && (core->running = choose_fiber(core)))
        os_fiber_switch(core->scheduler, core->running);
    return *core->failure ? core->failure : NULL;
}
