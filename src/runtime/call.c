#include "runtime/call.h"

#include "kernels/glue.h"
#include "runtime/cpu_device.h"
#include "runtime/staging.h"

const char *entry_signature(Arena *arena, const ProgramEntry *entry) {
    Strs parameters = {0};
    EACH(i, entry->offer->parameters) strs_add(arena, &parameters, entry->offer->parameters.items[i].text);
    return str_format(arena, "%s(%s)", entry->name, strs_join(arena, parameters, ", "));
}

// A parameter pack is one text for any number of parameters.
static const char *parameter_title(Arena *arena, const ProgramEntry *entry, size_t parameter) {
    size_t count = entry->offer->parameters.count;
    if (!count) return str_format(arena, "parameter %zu", parameter + 1);
    ParameterText text = entry->offer->parameters.items[parameter < count ? parameter : count - 1];
    return text.name ? str_format(arena, "parameter '%s' (%s)", text.name, text.text)
                     : str_format(arena, "parameter %zu (%s)", parameter + 1, text.text);
}

bool parameter_fail(const ProgramEntry *entry, size_t parameter, const char *problem, Error *error) {
    if (entry->offer->kind == OFFERS_VARIABLE)
        return fail(error, ERR_BAD_ARGUMENT, "%s %s", entry->name, problem);
    return fail(error, ERR_BAD_ARGUMENT, "%s: %s %s", entry->name,
                parameter_title(error->arena, entry, parameter), problem);
}

// The GPU that holds the device arrays, or NO_GPU.
static bool find_gpu(const Call *call, int *gpu, Error *error) {
    const ProgramEntry *entry = call->symbol->entry;
    const Operand *first = NULL;
    for (const Operand *operand = call->operands; operand < call->operands + call->operand_count; operand++) {
        if (operand->array.on_gpu && call->symbol->part->program.sources->on_cpu)
            return parameter_fail(entry, operand->parameter,
                                  "is on a GPU, and this module was loaded for the CPU", error);
        if (!operand->array.on_gpu || operand->array.gpu == NO_GPU) continue;
        if (!first) first = operand;
        if (operand->array.gpu != first->array.gpu)
            return parameter_fail(
                entry, operand->parameter,
                str_format(error->arena, "is on GPU %d, but %s is on GPU %d", operand->array.gpu,
                           parameter_title(error->arena, entry, first->parameter), first->array.gpu),
                error);
    }
    *gpu = first ? first->array.gpu : NO_GPU;
    return true;
}

// Streams

typedef struct {
    void *stream;
    bool has_host_arrays, has_foreign_arrays, has_other_streams, waits;
} Schedule;

static Schedule schedule_of(const Call *call) {
    Schedule plan = {.stream = call->stream};
    bool chosen = call->has_stream, has_device_arrays = false;
    for (size_t i = 0; i < call->operand_count; i++) {
        const Array *array = &call->operands[i].array;
        has_device_arrays |= array->on_gpu;
        plan.has_host_arrays |= !array->on_gpu && array->count;
        plan.has_foreign_arrays |= array->on_gpu && array->ordering == ORDER_FOREIGN;
        if (!array->on_gpu || array->ordering != ORDER_STREAM || call->has_stream) continue;
        plan.has_other_streams |= chosen && array->stream != plan.stream;
        if (!chosen || (array->stream != plan.stream && stream_is_capturing(array->stream)))
            plan.stream = array->stream;
        chosen = true;
    }
    // With nothing else to wait on, the caller could not tell when a printf is done.
    plan.waits = plan.has_foreign_arrays || (!has_device_arrays && !call->has_stream);
    return plan;
}

static int make_follow(void *follower, void *leader) {
    void *event;
    int status = cuda.create_event(&event, EVENT_WITHOUT_TIMING);
    if (status) return status;
    status = cuda.record_event(event, leader);
    if (!status) status = cuda.follow_event(follower, event, 0);
    cuda.destroy_event(event);
    return status;
}

// Arrays of two libraries: the launch follows each one's stream, and afterwards each follows the launch.
static int order_streams(const Call *call, const Schedule *plan, bool after) {
    int status = 0;
    for (size_t i = 0; i < call->operand_count && !status; i++) {
        const Array *array = &call->operands[i].array;
        if (!array->on_gpu || array->stream == plan->stream) continue;
        if (array->ordering == ORDER_STREAM && plan->has_other_streams)
            status =
                after ? make_follow(array->stream, plan->stream) : make_follow(plan->stream, array->stream);
        else if (array->ordering == ORDER_FOREIGN && !after)
            status = make_follow(plan->stream, array->stream);
    }
    return status;
}

// Launching

static bool check_limits(Call *call, const Device *device, Placement *placement, Error *error) {
    const Shape *shape = &call->shape;
    const char *name = call->symbol->entry->name;
    unsigned threads = shape->block[0] * shape->block[1] * shape->block[2];
    if (threads > (unsigned)placement->most_threads) {
        fail(error, ERR_BAD_LAUNCH, "%s: a block of this kernel has at most %d threads, not %u", name,
             placement->most_threads, threads);
        return error_cause(error, "its registers or its __launch_bounds__ set that limit");
    }
    if (shape->shared_bytes <= (size_t)placement->shared_bytes_allowed) return true;
    size_t most = (size_t)(device->most_shared_bytes - placement->static_shared_bytes);
    if (shape->shared_bytes <= most) return symbol_allow_shared_bytes(call->symbol, device, error);
    return fail(error, ERR_BAD_LAUNCH,
                "%s: shared_bytes is %zu, and this GPU has %zu bytes of shared memory for it", name,
                shape->shared_bytes, most);
}

// Blocks that wait for each other must all be on the GPU at once.
static bool check_resident(const Call *call, const Device *device, void *function, Error *error) {
    const Shape *shape = &call->shape;
    const char *name = call->symbol->entry->name;
    if (!device->launches_cooperatively)
        return fail(error, ERR_UNSUPPORTED,
                    "%s synchronises its grid, which this GPU or its driver cannot do", name);
    int threads = (int)(shape->block[0] * shape->block[1] * shape->block[2]), each = 0;
    if (!gpu_check(cuda.resident_blocks(&each, function, threads, shape->shared_bytes), "launching", name,
                   error))
        return false;
    uint64_t blocks = (uint64_t)shape->grid[0] * shape->grid[1] * shape->grid[2];
    int most = each * device->multiprocessors;
    if (blocks <= (uint64_t)most) return true;
    fail(error, ERR_BAD_LAUNCH,
         "%s synchronises its grid, so its %llu blocks must be resident at once, and this GPU holds %d of "
         "them",
         name, (unsigned long long)blocks, most);
    error_cause(error, "each of its %d multiprocessors holds %d blocks of %d threads",
                device->multiprocessors, each, threads);
    return error_hint(error, "launch fewer blocks, and let each loop over the data");
}

static bool check_clusters(const Call *call, const Device *device, void *function, Error *error) {
    enum { FIRST_WITH_CLUSTERS = 90, PORTABLE_SIZE = 8, ALLOW_LARGER_CLUSTERS = 14 };
    const unsigned *cluster = call->shape.cluster;
    const char *name = call->symbol->entry->name;
    if (device->capability < FIRST_WITH_CLUSTERS || !cuda.launch_configured)
        return fail(error, ERR_BAD_LAUNCH,
                    "%s: clusters need sm_90 or later and a driver for CUDA 12, and this GPU is sm_%d", name,
                    device->capability);
    return (uint64_t)cluster[0] * cluster[1] * cluster[2] <= PORTABLE_SIZE ||
           gpu_check(cuda.set_function_attribute(function, ALLOW_LARGER_CLUSTERS, 1), "launching", name,
                     error);
}

// The structures are CUlaunchAttribute and CUlaunchConfig.
static int enqueue_in_clusters(const Call *call, void *function, void *stream) {
    enum { COOPERATIVE = 2, CLUSTER_DIMENSIONS = 4 };
    const Shape *shape = &call->shape;
    struct {
        uint64_t id;
        unsigned value[16];
    } attributes[] = {{CLUSTER_DIMENSIONS, {shape->cluster[0], shape->cluster[1], shape->cluster[2]}},
                      {COOPERATIVE, {1}}};
    struct {
        unsigned grid[3], block[3], shared_bytes;
        void *stream, *attributes;
        unsigned attribute_count;
    } config = {.shared_bytes = (unsigned)shape->shared_bytes,
                .stream = stream,
                .attributes = attributes,
                .attribute_count = call->symbol->syncs_grid ? 2 : 1};
    memcpy(config.grid, shape->grid, sizeof config.grid);
    memcpy(config.block, shape->block, sizeof config.block);
    return cuda.launch_configured(&config, function, call->arguments, NULL);
}

static int enqueue(const Call *call, void *function, void *stream) {
    const Shape *shape = &call->shape;
    if (shape->cluster[0]) return enqueue_in_clusters(call, function, stream);
    if (call->symbol->syncs_grid)
        return cuda.launch_cooperatively(function, shape->grid[0], shape->grid[1], shape->grid[2],
                                         shape->block[0], shape->block[1], shape->block[2],
                                         (unsigned)shape->shared_bytes, stream, call->arguments);
    return cuda.launch(function, shape->grid[0], shape->grid[1], shape->grid[2], shape->block[0],
                       shape->block[1], shape->block[2], (unsigned)shape->shared_bytes, stream,
                       call->arguments, NULL);
}

static bool refuse_capture(const Call *call, Error *error) {
    const Operand *operand = call->operands;
    while (operand->array.on_gpu || !operand->array.count) operand++;
    return parameter_fail(call->symbol->entry, operand->parameter,
                          "is a host array, which cannot be copied during CUDA graph capture", error);
}

static bool launch_on(Call *call, const Device *device, Error *error) {
    Part *part = call->symbol->part;
    const char *name = call->symbol->entry->name;
    Placement *placement = symbol_place(call->symbol, device, error);
    Schedule plan = schedule_of(call);
    if (!placement || !check_limits(call, device, placement, error) ||
        (call->shape.cluster[0] && !check_clusters(call, device, placement->handle, error)) ||
        (call->symbol->syncs_grid && !check_resident(call, device, placement->handle, error)) ||
        !part_take_variables(part, device, plan.stream, part->module->kernels_write_variables, error))
        return false;
    bool only_enqueues = !plan.has_host_arrays && !plan.has_other_streams && !plan.waits;
    if (only_enqueues || stream_is_capturing(plan.stream))
        return plan.has_host_arrays
                   ? refuse_capture(call, error)
                   : gpu_check(enqueue(call, placement->handle, plan.stream), "launching", name, error);

    Staging *staging = NULL;
    int status = order_streams(call, &plan, false);
    if (!status && plan.has_host_arrays)
        status = staging_upload(call->operands, call->operand_count, device, plan.stream, &staging);
    bool done = gpu_check(status, "passing the arrays of", name, error) &&
                gpu_check(enqueue(call, placement->handle, plan.stream), "launching", name, error);
    if (done) status = order_streams(call, &plan, true);
    if (done && !status)
        status = staging ? staging_download(staging) : plan.waits ? cuda.wait_for_stream(plan.stream) : 0;
    staging_end(staging, done && !status);
    return done && gpu_check(status, "running", name, error);
}

static bool launch_on_cpu(const Call *call, Error *error) {
    Part *part = call->symbol->part;
    if (!part_take_variables(part, NULL, NULL, part->module->kernels_write_variables, error)) return false;
    CpuLaunch launch = {.name = call->symbol->entry->name,
                        .library = part->library,
                        .thread = symbol_place(call->symbol, NULL, error)->handle,
                        .shape = call->shape,
                        .arguments = call->arguments,
                        .interrupted = call->interrupted,
                        .context = call->context};
    return cpu_launch(&launch, error);
}

bool kernel_launch(Call *call, Error *error) {
    int gpu = NO_GPU;
    if (!find_gpu(call, &gpu, error)) return false;
    const Program *program = &call->symbol->part->program;
    if (shape_is_empty(&call->shape)) return true;
    if (program->sources->on_cpu) return launch_on_cpu(call, error);
    void *previous;
    const Device *device = gpu_enter(gpu, &previous, error);
    if (!device && program->file && error->code == ERR_NO_GPU)
        error_hint(error, "these kernels were built for a GPU; only their sources can be run on the CPU");
    if (!device) return false;
    bool launched = launch_on(call, device, error);
    gpu_leave(device, previous);
    return launched;
}

// Host functions

// As an integer or a void *, which is how many functions take a stream.
static bool is_given_as_handle(const Call *call, void *stream) {
    const Type *type = call->symbol->entry->type;
    for (size_t i = 0; i < type->members.count; i++) {
        const Type *parameter = type->members.items[i].type;
        if (parameter->size == sizeof stream && (uintptr_t)stream > PER_THREAD_STREAM &&
            !memcmp(call->arguments[i], (const void *)&stream, sizeof stream))
            return true;
    }
    return false;
}

// A function works in the stream that it is given, or else in the default one.
static Schedule schedule_of_function(const Call *call) {
    Schedule plan = {.stream = call->stream, .has_foreign_arrays = schedule_of(call).has_foreign_arrays};
    for (size_t i = 0; i < call->operand_count && !call->has_stream; i++) {
        void *stream = call->operands[i].array.stream;
        if (is_given_as_handle(call, stream)) plan.stream = stream;
    }
    for (size_t i = 0; i < call->operand_count; i++) {
        const Array *array = &call->operands[i].array;
        plan.has_other_streams |= array->ordering == ORDER_STREAM && array->stream != plan.stream;
    }
    if (plan.has_other_streams && stream_is_capturing(plan.stream)) plan.has_other_streams = false;
    return plan;
}

static bool follow_arrays(const Call *call, const Schedule *plan, Error *error) {
    const char *name = call->symbol->entry->name;
    for (size_t i = 0; i < call->operand_count && !plan->stream; i++) {
        if (!stream_is_capturing(call->operands[i].array.stream)) continue;
        fail(error, ERR_UNSUPPORTED, "%s works in the default stream, so the CUDA graph would leave it out",
             name);
        return error_hint(error, "pass the stream that is being captured to a cudaStream_t parameter");
    }
    return gpu_check(order_streams(call, plan, false), "passing the arrays of", name, error);
}

static bool report_function_failure(const Call *call, int status, const char *message, Error *error) {
    const char *name = call->symbol->entry->name;
    if (status < 0) return fail(error, ERR_FUNCTION_FAILED, "%s threw: %s", name, message);
    bool has_device = call->symbol->part->program.sources->on_cpu;
    void *previous;
    const Device *device = has_device ? NULL : gpu_enter(NO_GPU, &previous, error);
    if (device) gpu_leave(device, previous);
    return (has_device || device) &&
           fail(error, ERR_KERNEL_FAILED, "a launch in %s failed: %s", name, message);
}

bool function_call(Call *call, void *result, Error *error) {
    Part *part = call->symbol->part;
    bool on_cpu = part->program.sources->on_cpu, has_variables = part->module->has_variables;
    int gpu = NO_GPU;
    if (!find_gpu(call, &gpu, error)) return false;
    if (gpu == NO_GPU && has_variables && !on_cpu) gpu = gpu_current();
    void *previous = NULL;
    const Device *device = gpu == NO_GPU ? NULL : gpu_enter(gpu, &previous, error);
    if (gpu != NO_GPU && !device) return false;
    Schedule plan = device ? schedule_of_function(call) : (Schedule){0};
    // The function may use streams of its own too, which nothing but a wait orders with JAX's.
    bool waits = plan.has_foreign_arrays;
    const char *name = call->symbol->entry->name;
    bool done = (!(device || on_cpu) || part_take_variables(part, device, NULL, true, error)) &&
                (!waits || gpu_check(cuda.wait_for_stream(NULL), "passing the arrays of", name, error)) &&
                (!plan.has_other_streams || follow_arrays(call, &plan, error));
    char message[GLUE_MESSAGE_SIZE];
    int status =
        done ? ((int (*)(void **, void *, char *))call->symbol->exported)(call->arguments, result, message)
             : 0;
    // One that threw may have queued work before it did.
    if (done && plan.has_other_streams)
        done = gpu_check(order_streams(call, &plan, true), "running", name, error);
    if (status) done = report_function_failure(call, status, message, error);
    if (done && waits) done = gpu_check(cuda.wait_for_context(), "running", name, error);
    // It may have been the first to use the GPU, and have set a variable there.
    if (done && has_variables && !on_cpu && !device && gpu_current() != NO_GPU) {
        device = gpu_enter(NO_GPU, &previous, error);
        done = device && part_take_variables(part, device, NULL, true, error);
    }
    if (device) gpu_leave(device, previous);
    return done;
}
