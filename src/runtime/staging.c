#include "runtime/staging.h"

#include "runtime/thread_pool.h"

#include <stdlib.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    DEVICE_ALIGNMENT = 256,
    SLAB_STEP = 2 * 1024 * 1024,
    KEPT_SHARE = 8,            // a slab above this share of the GPU's memory is freed after its launch
    PACKED_LIMIT = 256 * 1024, // up to here, one copy each way on this thread is quicker than waking others
    PIECE_SIZE = 64 * 1024,
    SMALLEST_BATCH = 4 * PIECE_SIZE,
    LARGEST_BATCH = 64 * PIECE_SIZE,
    FEWEST_BATCHES = 5, // so that little of either kind of copy runs alone
    SLOTS = 8,
    MOST_THREADS = 12,
    ERROR_NOT_READY = 600
};

typedef struct {
    char *host;
    size_t offset, size; // in the slab
} Span;

typedef struct {
    Span *items;
    size_t count, bytes;
} Spans;

struct Staging {
    Staging *next;
    const Device *device;
    char *slab;
    size_t slab_size;
    char *pinned;
    size_t pinned_size;
    void *events[SLOTS];
    Span *room;
    size_t room_size;

    void *stream;
    size_t used;
    Spans inputs, outputs;
};

static Lock pool_lock;
static Staging *pools[MOST_GPUS];

static Staging *take_staging(const Device *device, size_t operand_count) {
    lock_take(&pool_lock);
    Staging *self = pools[device->number];
    if (self) pools[device->number] = self->next;
    lock_release(&pool_lock);
    if (!self) self = calloc(1, sizeof *self);
    if (self && self->room_size < 2 * operand_count)
        self->room = realloc(self->room, (self->room_size = 2 * operand_count) *
                                             sizeof(Span)); // NOLINT(bugprone-suspicious-realloc-usage)
    if (!self || !self->room) abort();
    self->device = device;
    return self;
}

static void release_slab(Staging *self) {
    if (self->slab) cuda.release(self->slab);
    self->slab = NULL;
    self->slab_size = 0;
}

void staging_end(Staging *self, bool drained) {
    if (!self) return;
    if (!drained) cuda.wait_for_stream(self->stream);
    if (self->slab_size > self->device->memory / KEPT_SHARE) release_slab(self);
    lock_take(&pool_lock);
    self->next = pools[self->device->number];
    pools[self->device->number] = self;
    lock_release(&pool_lock);
}

void staging_release_memory(void) {
    Error error = {.arena = arena_new()};
    lock_take(&pool_lock);
    for (int i = 0; i < MOST_GPUS; i++) {
        void *previous;
        const Device *device = pools[i] ? gpu_enter(i, &previous, &error) : NULL;
        if (!device) continue;
        for (Staging *self = pools[i]; self; self = self->next) release_slab(self);
        gpu_leave(device, previous);
    }
    lock_release(&pool_lock);
    arena_free(error.arena);
}

// Layout

static int by_address(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const Span *)a)->host, second = (uintptr_t)((const Span *)b)->host;
    return (first > second) - (first < second);
}

// A strided array goes with all the memory between its items.
static Span span_of(const Array *array) {
    if (array->contiguous) return (Span){.host = array->data, .size = array_bytes(array)};
    char *lowest = array->data - array->bytes_before;
    return (Span){lowest, (uintptr_t)lowest % DEVICE_ALIGNMENT,
                  array->bytes_before + array->bytes_after + array->item_size};
}

// Arrays that overlap become one span, so that the kernel sees them overlap too. Such a span keeps its place
// within an aligned block, which `offset` holds for now.
static Spans merged_spans(const Operand *operands, size_t count, bool only_written, Span *room) {
    Spans all = {.items = room}, merged = {.items = room};
    for (size_t i = 0; i < count; i++) {
        const Array *array = &operands[i].array;
        if (!array->on_gpu && array->count && (operands[i].written || !only_written))
            all.items[all.count++] = span_of(array);
    }
    qsort(all.items, all.count, sizeof(Span), by_address);
    EACH(i, all) {
        Span span = all.items[i], *last = merged.count ? &LAST(merged) : NULL;
        size_t start = last ? (uintptr_t)span.host - (uintptr_t)last->host : 0;
        if (!last || start >= last->size) {
            merged.items[merged.count++] = span;
            continue;
        }
        if (start) last->offset = (uintptr_t)last->host % DEVICE_ALIGNMENT;
        if (start + span.size > last->size) last->size = start + span.size;
    }
    EACH(i, merged) merged.bytes += merged.items[i].size;
    return merged;
}

static size_t offset_of(const Staging *self, const char *host) {
    const Span *span = self->inputs.items;
    while ((uintptr_t)host - (uintptr_t)span->host >= span->size) span++;
    return span->offset + (size_t)(host - span->host);
}

static int lay_out(Staging *self, const Operand *operands, size_t count) {
    self->inputs = merged_spans(operands, count, false, self->room);
    self->outputs = merged_spans(operands, count, true, self->room + count);
    self->used = 0;
    EACH(i, self->inputs) {
        Span *span = &self->inputs.items[i];
        span->offset += round_up(self->used, DEVICE_ALIGNMENT);
        self->used = span->offset + span->size;
    }
    EACH(i, self->outputs) self->outputs.items[i].offset = offset_of(self, self->outputs.items[i].host);
    if (self->used > self->slab_size) {
        release_slab(self);
        size_t size = round_up(self->used, SLAB_STEP);
        int status = cuda.allocate((void **)&self->slab, size);
        if (status) return status;
        self->slab_size = size;
    }
    for (const Operand *operand = operands; operand < operands + count; operand++) {
        if (operand->array.on_gpu) continue;
        char *copy = self->slab + (operand->array.count ? offset_of(self, operand->array.data) : 0);
        memcpy(operand->slot, (const void *)&copy, sizeof copy);
    }
    return 0;
}

// Copying

static int reserve_pinned(Staging *self, size_t size) {
    int status = 0;
    for (int i = 0; i < SLOTS && !status; i++) {
        if (!self->events[i]) status = cuda.create_event(&self->events[i], EVENT_WITHOUT_TIMING);
    }
    if (status || size <= self->pinned_size) return status;
    if (self->pinned) cuda.release_pinned(self->pinned);
    size_t grown = PACKED_LIMIT;
    while (grown < size) grown *= 2;
    status = cuda.allocate_pinned((void **)&self->pinned, grown, 0);
    if (status) self->pinned = NULL;
    self->pinned_size = status ? 0 : grown;
    return status;
}

// The bus moves batches, since each of its copies has a fixed cost. The threads share a batch piece by piece,
// so that the first is ready soon. Batch k lies in slot k % SLOTS of the pinned memory.
typedef struct {
    Staging *staging;
    Spans spans;
    bool upward;
    size_t batch_size, batches, pieces_in_a_batch;
    atomic_size_t open_batches, next_piece, pieces_done[SLOTS];
    atomic_int status;
} BusTransfer;

static Span batch_at(const BusTransfer *transfer, size_t batch) {
    const Span *span = transfer->spans.items;
    size_t start = batch * transfer->batch_size;
    for (; start >= span->size; span++) start -= round_up(span->size, transfer->batch_size);
    size_t left = span->size - start;
    return (Span){span->host + start, span->offset + start,
                  left < transfer->batch_size ? left : transfer->batch_size};
}

static char *slot_of(const BusTransfer *transfer, size_t batch) {
    return transfer->staging->pinned + batch % SLOTS * transfer->batch_size;
}

// Writes past the processor's caches, from which the bus reads slowly. `pinned` is aligned.
static void copy_to_memory(char *pinned, const char *host, size_t size) {
    size_t done = 0;
#ifdef __SSE2__
    for (; done + sizeof(__m128i) <= size; done += sizeof(__m128i))
        _mm_stream_si128((void *)(pinned + done), _mm_loadu_si128((const void *)(host + done)));
    _mm_sfence();
#endif
    memcpy(pinned + done, host + done, size - done);
}

// Does nothing if no piece is open to copy.
static void copy_piece(BusTransfer *transfer) {
    size_t piece = transfer->next_piece, batch = piece / transfer->pieces_in_a_batch;
    if (batch >= transfer->open_batches || batch >= transfer->batches ||
        !atomic_compare_exchange_weak(&transfer->next_piece, &piece, piece + 1))
        return;
    Span span = batch_at(transfer, batch);
    size_t start = piece % transfer->pieces_in_a_batch * PIECE_SIZE;
    if (start < span.size) {
        char *host = span.host + start, *pinned = slot_of(transfer, batch) + start;
        size_t size = span.size - start < PIECE_SIZE ? span.size - start : PIECE_SIZE;
        // Where the slots are used more than once, ordinary stores are quicker.
        if (transfer->upward && transfer->batches <= SLOTS)
            copy_to_memory(pinned, host, size);
        else
            memcpy(transfer->upward ? pinned : host, transfer->upward ? host : pinned, size);
    }
    transfer->pieces_done[batch % SLOTS]++;
}

static int send_batch(const BusTransfer *transfer, size_t batch, bool with_event) {
    const Staging *self = transfer->staging;
    Span span = batch_at(transfer, batch);
    char *copy = self->slab + span.offset, *pinned = slot_of(transfer, batch);
    int status = transfer->upward ? cuda.upload(copy, pinned, span.size, self->stream)
                                  : cuda.download(pinned, copy, span.size, self->stream);
    return status || !with_event ? status : cuda.record_event(self->events[batch % SLOTS], self->stream);
}

// Only the caller's thread speaks to the driver, which would put a second one to sleep.
static int direct_transfer(BusTransfer *transfer) {
    // How many batches the threads have copied, the bus has been given, and the bus has finished.
    size_t copied = 0, sent = 0, arrived = 0, all = transfer->batches;
    bool upward = transfer->upward;
    size_t awaited = !upward ? all : all > SLOTS ? all - SLOTS : 0;
    while ((upward ? sent : copied) < all) {
        int status = ERROR_NOT_READY;
        if (copied < all && transfer->pieces_done[copied % SLOTS] == transfer->pieces_in_a_batch)
            transfer->pieces_done[copied++ % SLOTS] = 0;
        if (sent < all && sent < (upward ? copied : copied + SLOTS)) {
            status = send_batch(transfer, sent, sent < awaited);
            sent++;
        }
        if (status && status != ERROR_NOT_READY) return status;
        if (arrived < sent && arrived < awaited) {
            int state = cuda.query_event(transfer->staging->events[arrived % SLOTS]);
            if (state && state != ERROR_NOT_READY) return state;
            if (!state) transfer->open_batches = ++arrived + (upward ? SLOTS : 0);
        }
        if (status) copy_piece(transfer);
    }
    return 0;
}

static void work_on_transfer(void *context, int worker) {
    BusTransfer *transfer = context;
    if (!worker) transfer->status = direct_transfer(transfer);
    while (!transfer->status && transfer->next_piece < transfer->batches * transfer->pieces_in_a_batch)
        copy_piece(transfer);
}

static int move(Staging *self, Spans spans, bool upward) {
    size_t size = round_up(spans.bytes / FEWEST_BATCHES + 1, SMALLEST_BATCH);
    if (size > LARGEST_BATCH) size = LARGEST_BATCH;
    BusTransfer transfer = {.staging = self,
                            .spans = spans,
                            .upward = upward,
                            .batch_size = size,
                            .pieces_in_a_batch = size / PIECE_SIZE,
                            .open_batches = upward ? SLOTS : 0};
    EACH(i, spans) transfer.batches += round_up(spans.items[i].size, size) / size;
    // The threads spin, so they start only when no earlier work can hold them up.
    int status = upward && transfer.batches <= SLOTS ? 0 : cuda.wait_for_stream(self->stream);
    if (status || (status = reserve_pinned(self, SLOTS * size))) return status;
    size_t threads = (size_t)(thread_pool_size() * 3 + 3) / 4, useful = spans.bytes / (2 * PIECE_SIZE) + 1;
    if (threads > MOST_THREADS) threads = MOST_THREADS;
    thread_pool_run((int)(threads < useful ? threads : useful), work_on_transfer, &transfer);
    return transfer.status;
}

int staging_upload(const Operand *operands, size_t count, const Device *device, void *stream,
                   Staging **staging) {
    Staging *self = *staging = take_staging(device, count);
    self->stream = stream;
    int status = lay_out(self, operands, count);
    if (status || self->used > PACKED_LIMIT) return status ? status : move(self, self->inputs, true);
    if ((status = reserve_pinned(self, PACKED_LIMIT))) return status;
    char *packed = self->pinned;
    EACH(i, self->inputs)
        memcpy(packed + self->inputs.items[i].offset, self->inputs.items[i].host, self->inputs.items[i].size);
    return cuda.upload(self->slab, packed, self->used, stream);
}

int staging_download(Staging *self) {
    Spans outputs = self->outputs;
    if (!outputs.count) return cuda.wait_for_stream(self->stream);
    if (self->used > PACKED_LIMIT) return move(self, outputs, false);
    char *packed = self->pinned;
    Span first = outputs.items[0], last = LAST(outputs);
    int status = cuda.download(packed + first.offset, self->slab + first.offset,
                               last.offset + last.size - first.offset, self->stream);
    if (!status) status = cuda.wait_for_stream(self->stream);
    for (size_t i = 0; i < outputs.count && !status; i++)
        memcpy(outputs.items[i].host, packed + outputs.items[i].offset, outputs.items[i].size);
    return status;
}
