#include "runtime/xla.h"

#include "base/map.h"
#include "base/pack.h"
#include "runtime/numbers.h"

// The structures of XLA's C API, as far as they are read here. Each starts with its size and its extensions.

typedef struct {
    size_t size;
    void *extensions;
} XlaHead;

typedef struct {
    XlaHead head;
    int major, minor;
} XlaVersion;

typedef struct XlaExtension {
    size_t size;
    int type;
    struct XlaExtension *next;
    struct {
        size_t size;
        XlaVersion version;
        uint32_t traits;
    } * metadata;
} XlaExtension;

typedef struct {
    XlaHead head;
    const char *message;
    int code;
} XlaErrorRequest;

typedef struct {
    XlaHead head;
    void *context, *stream;
} XlaStreamRequest;

typedef struct {
    XlaHead head;
    XlaVersion version;
    void *internal;
    void *(*create_error)(XlaErrorRequest *request);
    AnyFunction error_message, destroy_error, register_handler;
    void *(*get_stream)(XlaStreamRequest *request);
} XlaApi;

typedef struct {
    XlaHead head;
    int dtype;
    void *data;
} XlaBuffer;

typedef struct {
    XlaHead head;
    int64_t count;
    int *kinds;
    XlaBuffer **items;
} XlaBuffers;

typedef struct {
    size_t size;
    XlaExtension *extensions;
    const XlaApi *api;
    void *context;
    int stage;
    XlaBuffers operands, results;
    struct {
        XlaHead head;
        int64_t count;
        int *kinds;
        Bytes **names, **values;
    } attributes;
} XlaFrame;

enum { XLA_METADATA = 1, XLA_EXECUTE = 3, XLA_STRING = 4, XLA_FAILED_PRECONDITION = 9, XLA_NEWEST_KNOWN = 4 };

// The attribute

static Lock lock;
static Arena names;
static Map kernels; // that have been described, by key

Bytes xla_describe_launch(Arena *arena, LoadedSymbol *kernel, const Shape *shape, const char *values,
                          XlaSlots slots) {
    const char *key =
        str_format(arena, "%s (%s, %zu, " CUWELD_VERSION ")", kernel->entry->name,
                   digest_hex(arena, kernel->part->module->first->program.identity), kernel->entry->number);
    lock_take(&lock);
    if (!map_get(&kernels, key)) map_put(&names, &kernels, str_copy(&names, key), kernel);
    lock_release(&lock);
    Buf out = {.arena = arena};
    pack_str(&out, key);
    for (int i = 0; i < 3; i++) {
        pack_number(&out, shape->grid[i]);
        pack_number(&out, shape->block[i]);
        pack_number(&out, shape->cluster[i]);
    }
    pack_number(&out, shape->shared_bytes);
    pack_bytes(&out, (Bytes){values, kernel->entry->type->size});
    pack_number(&out, slots.count);
    EACH(i, slots) {
        const XlaSlot *slot = &slots.items[i];
        uint64_t fields[] = {(uint64_t)slot->buffer,
                             slot->parameter,
                             slot->offset,
                             slot->written,
                             slot->array.kind,
                             slot->array.item_size,
                             slot->array.count,
                             slot->number ? slot->number->kind : TYPE_POINTER,
                             slot->number ? slot->number->size : sizeof(void *)};
        for (size_t j = 0; j < COUNT_OF(fields); j++) pack_number(&out, fields[j]);
    }
    return buf_bytes(&out);
}

// Launching

typedef struct {
    const XlaFrame *frame;
    bool on_gpu;
    Unpacker in;
    Call call;
    char *values;
    Error *error;
} XlaLaunch;

static bool fetch_number(const XlaLaunch *self, const Array *array, char *copy) {
    if (!array->on_gpu) return memcpy(copy, array->data, array->item_size);
    void *previous;
    const Device *device = gpu_enter(array->gpu, &previous, self->error);
    if (!device) return false;
    int status = cuda.download(copy, array->data, array->item_size, self->call.stream);
    if (!status) status = cuda.wait_for_stream(self->call.stream);
    gpu_leave(device, previous);
    return gpu_check(status, "passing the numbers of", self->call.symbol->entry->name, self->error);
}

static bool pass_number(const XlaLaunch *self, const Operand *operand, const Type *type) {
    char copy[LARGEST_NUMBER];
    const Array *array = &operand->array;
    if (array->item_size > sizeof copy)
        return parameter_fail(self->call.symbol->entry, operand->parameter, "takes a number", self->error);
    if (!fetch_number(self, array, copy)) return false;
    return number_convert(&(Type){.kind = array->kind, .size = array->item_size}, copy, type,
                          operand->slot) ||
           parameter_fail(self->call.symbol->entry, operand->parameter,
                          str_format(self->error->arena, "is %s, and the number does not fit",
                                     number_name(self->error->arena, type->kind, type->size)),
                          self->error);
}

static bool fill_slot(XlaLaunch *self, int *gpu) {
    Unpacker *in = &self->in;
    int64_t number = (int64_t)unpack_number(in);
    Operand operand = {.parameter = (size_t)unpack_number(in),
                       .array = {.contiguous = true, .on_gpu = self->on_gpu}};
    operand.slot = self->values + unpack_number(in);
    operand.written = unpack_number(in);
    operand.array.kind = (TypeKind)unpack_number(in);
    operand.array.item_size = (size_t)unpack_number(in);
    operand.array.count = (size_t)unpack_number(in);
    Type type = {.kind = (TypeKind)unpack_number(in)};
    type.size = (size_t)unpack_number(in);
    const XlaBuffers *buffers = number < 0 ? &self->frame->results : &self->frame->operands;
    if (number < 0) number = -1 - number;
    if (in->failed || number >= buffers->count)
        return fail(self->error, ERR_BAD_ARGUMENT, "the call lacks a buffer");
    operand.array.data = buffers->items[number]->data;
    if (self->on_gpu && *gpu == NO_GPU && operand.array.count) *gpu = gpu_holding(operand.array.data);
    operand.array.gpu = *gpu;
    if (type.kind != TYPE_POINTER) return pass_number(self, &operand, &type);
    memcpy(operand.slot, (const void *)&operand.array.data, sizeof(void *));
    self->call.operands[self->call.operand_count++] = operand;
    return true;
}

static bool launch(XlaLaunch *self) {
    Arena *arena = self->error->arena;
    Unpacker *in = &self->in;
    Call *call = &self->call;
    const char *key = unpack_str(in);
    lock_take(&lock);
    call->symbol = key ? map_get(&kernels, key) : NULL;
    lock_release(&lock);
    if (!call->symbol) {
        fail(self->error, ERR_BAD_LAUNCH, "this process has not traced the kernel %s",
             key ? key : "of this call");
        return error_hint(self->error,
                          "load the same sources, and call the kernel once through cuweld.jax.call");
    }
    for (int i = 0; i < 3; i++) {
        call->shape.grid[i] = (unsigned)unpack_number(in);
        call->shape.block[i] = (unsigned)unpack_number(in);
        call->shape.cluster[i] = (unsigned)unpack_number(in);
    }
    call->shape.shared_bytes = (size_t)unpack_number(in);
    const Type *type = call->symbol->entry->type;
    Bytes values = unpack_bytes(in);
    if (values.size != type->size)
        return fail(self->error, ERR_BAD_ARGUMENT, "the call's arguments are not those of %s", key);
    self->values = memcpy(aligned_block(arena, type), values.data, values.size);
    call->arguments = NEW_ARRAY(arena, void *, type->members.count);
    EACH(i, type->members) call->arguments[i] = self->values + type->members.items[i].offset;
    size_t count = (size_t)unpack_number(in);
    call->operands = NEW_ARRAY(arena, Operand, count);
    for (int gpu = NO_GPU; count; count--) {
        if (!fill_slot(self, &gpu)) return false;
    }
    return kernel_launch(call, self->error);
}

static void *handle(const XlaFrame *frame, bool on_gpu) {
    const XlaApi *api = frame->api;
    if (frame->extensions && frame->extensions->type == XLA_METADATA) {
        int minor = api->version.minor < XLA_NEWEST_KNOWN ? api->version.minor : XLA_NEWEST_KNOWN;
        frame->extensions->metadata->version = (XlaVersion){{sizeof(XlaVersion), NULL}, 0, minor};
        frame->extensions->metadata->traits = 0;
        return NULL;
    }
    if (frame->stage != XLA_EXECUTE) return NULL;
    XlaStreamRequest stream = {{sizeof stream, NULL}, frame->context, NULL};
    void *failure = on_gpu ? api->get_stream(&stream) : NULL;
    if (failure) return failure;
    Error error = {.arena = &(Arena){0}};
    XlaLaunch self = {.frame = frame,
                      .on_gpu = on_gpu,
                      .call = {.has_stream = on_gpu, .stream = stream.stream},
                      .error = &error};
    if (frame->attributes.count == 1 && frame->attributes.kinds[0] == XLA_STRING)
        self.in.rest = *frame->attributes.values[0];
    if (!launch(&self))
        failure = api->create_error(
            &(XlaErrorRequest){{sizeof(XlaErrorRequest), NULL}, error_text(&error), XLA_FAILED_PRECONDITION});
    arena_clear(error.arena);
    return failure;
}

static void *handle_on_gpu(const XlaFrame *frame) { return handle(frame, true); }
static void *handle_on_host(const XlaFrame *frame) { return handle(frame, false); }

AnyFunction xla_handler(bool on_gpu) { return (AnyFunction)(on_gpu ? handle_on_gpu : handle_on_host); }
