#include "runtime/cpu_device.h"

#include "os/library.h"
#include "os/system.h"
#include "runtime/cpu_block.h"
#include "runtime/thread_pool.h"

#include <stdatomic.h>
#include <stdio.h>

// What an H100 has. Each waiting thread's stack is two mappings, of the 65530 that Linux allows a process.
enum { MOST_SHARED_BYTES = 227 * 1024, MOST_STACKS = 24 * 1024, POLL_NANOSECONDS = 50000000 };

// With a shape, it fills in the binding; without, the core has finished.
typedef void (*Bind)(CpuBinding *binding, const Shape *shape);

typedef struct {
    CpuKernel kernel;
    Bind bind;
    bool (*interrupted)(void *context); // NULL for a launch from host code
    void *context;
    uint64_t blocks, batch;
    _Atomic(uint64_t) next_block;
    atomic_bool stopped;
    char failure[CPU_MESSAGE_SIZE]; // empty if it was interrupted
} Grid;

static void run_batch(Grid *grid, Core *core, CpuBinding binding, uint64_t first) {
    const unsigned *size = grid->kernel.shape.grid;
    for (uint64_t i = first; i < first + grid->batch && i < grid->blocks && !grid->stopped; i++) {
        unsigned block[] = {(unsigned)(i % size[0]), (unsigned)(i / size[0] % size[1]),
                            (unsigned)(i / size[0] / size[1])};
        const char *failure = core_run_block(core, &grid->kernel, binding, block);
        if (failure && !atomic_exchange(&grid->stopped, true))
            snprintf(grid->failure, sizeof grid->failure, "%s", failure);
    }
}

// Blocks start in order, as kernels that wait for an earlier block expect.
static void run_blocks(void *context, int worker) {
    Grid *grid = context;
    CpuBinding binding;
    grid->bind(&binding, &grid->kernel.shape);
    Core *core = *binding.core = core_take();
    memcpy(binding.block_size, grid->kernel.shape.block, sizeof grid->kernel.shape.block);
    memcpy(binding.grid_size, grid->kernel.shape.grid, sizeof grid->kernel.shape.grid);
    bool polls = !worker && grid->interrupted;
    int64_t next_poll = os_monotonic_time() + POLL_NANOSECONDS;
    for (uint64_t first;
         !grid->stopped && (first = atomic_fetch_add(&grid->next_block, grid->batch)) < grid->blocks;) {
        run_batch(grid, core, binding, first);
        if (!polls || os_monotonic_time() < next_poll) continue;
        if (grid->interrupted(grid->context)) grid->stopped = true;
        next_poll = os_monotonic_time() + POLL_NANOSECONDS;
    }
    core_give_back(core);
    *binding.core = NULL;
    grid->bind(&binding, NULL);
}

static bool run_grid(Grid *grid) {
    enum { THREADS_IN_A_BATCH = 4096, BATCHES_FOR_A_CORE = 16 };
    const Shape *shape = &grid->kernel.shape;
    uint64_t threads = (uint64_t)shape->block[0] * shape->block[1] * shape->block[2],
             cores = (uint64_t)thread_pool_size();
    grid->blocks = (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2];
    if (cores > MOST_STACKS / threads) cores = MOST_STACKS / threads;
    if (cores > grid->blocks) cores = grid->blocks;
    grid->batch = grid->blocks / cores / BATCHES_FOR_A_CORE + 1;
    if (grid->batch > THREADS_IN_A_BATCH / threads) grid->batch = THREADS_IN_A_BATCH / threads;
    thread_pool_run((int)cores, run_blocks, grid);
    return !grid->stopped;
}

static const char *cpu_objection(Arena *arena, const Shape *shape) {
    if (shape->shared_bytes <= MOST_SHARED_BYTES) return shape_objection(arena, shape);
    return str_format(arena, "shared_bytes is %zu, and a block has %d bytes of shared memory",
                      shape->shared_bytes, MOST_SHARED_BYTES);
}

bool cpu_launch(const CpuLaunch *launch, Error *error) {
    const char *name = launch->name, *objection = cpu_objection(error->arena, &launch->shape);
    if (objection) return fail(error, ERR_BAD_LAUNCH, "%s: %s", name, objection);
    Grid grid = {.kernel = {.shape = launch->shape, .arguments = launch->arguments},
                 .bind = (Bind)os_library_function(launch->library, "cuweld_cpu_bind"),
                 .interrupted = launch->interrupted,
                 .context = launch->context};
    memcpy((void *)&grid.kernel.thread, (const void *)&launch->thread, sizeof launch->thread);
    if (run_grid(&grid)) return true;
    return *grid.failure ? fail(error, ERR_KERNEL_FAILED, "running %s: %s", name, grid.failure)
                         : fail(error, ERR_INTERRUPTED, "interrupted");
}

// 0, 1 for a bad shape, or 2 for a failure. `message` has room for CPU_MESSAGE_SIZE bytes.
static int launch_from_host_code(const Shape *shape, Bind bind, void (*thread)(void **), void **arguments,
                                 char *message) {
    Arena *arena = arena_new();
    const char *objection = cpu_objection(arena, shape);
    Grid grid = {.kernel = {*shape, thread, arguments}, .bind = bind};
    int status = objection ? 1 : run_grid(&grid) ? 0 : 2;
    if (status) snprintf(message, CPU_MESSAGE_SIZE, "%s", objection ? objection : grid.failure);
    arena_free(arena);
    return status;
}

// As Services in headers/cpu/runtime.cuh.
typedef struct {
    unsigned (*barrier)(Core *, int);
    unsigned (*exchange)(Core *, unsigned, uint64_t, uint64_t *, const void *);
    void (*yield)(Core *);
    void (*fail)(Core *, const char *);
    int (*launch)(const Shape *, Bind, void (*)(void **), void **, char *);
} Services;

void cpu_connect(void *library) {
    Services services = {core_barrier, core_exchange, core_yield, core_fail, launch_from_host_code};
    void (*connect)(const Services *) =
        (void (*)(const Services *))os_library_function(library, "cuweld_cpu_connect");
    if (connect) connect(&services);
}
