#include "python/array_views.h"

#include "os/library.h"
#include "python/tensors.h"

#include <stdlib.h>

// The structures of DLPack 1.x, as far as they are read here.

typedef struct {
    void *data;
    int32_t device_type, device_id, ndim;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
} DlTensor;

typedef struct DlVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DlVersioned *self);
    uint64_t flags;
    DlTensor tensor;
} DlVersioned;

typedef struct DlExchange {
    uint32_t major, minor;
    const struct DlExchange *older;
    AnyFunction allocate;
    int (*export_owned)(void *object, DlVersioned **out);
    AnyFunction import;
    int (*export_borrowed)(void *object, DlTensor *out);
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} DlExchange;

enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13, DL_READ_ONLY = 1, DL_COPIED = 2 };

// NumPy's __array_struct__.
typedef struct {
    int two, ndim;
    char kind;
    int item_size, flags;
    const intptr_t *shape, *strides;
    void *data;
} NumpyView;

enum { NUMPY_CONTIGUOUS = 0x1, NUMPY_NOT_SWAPPED = 0x200, NUMPY_WRITEABLE = 0x400 };

PyObject *call_adapter(const char *function, const char *format, ...) {
    static PyObject *adapters;
    if (!adapters && !(adapters = PyImport_ImportModule("cuweld._arrays"))) return NULL;
    va_list list;
    va_start(list, format);
    PyObject *arguments = Py_VaBuildValue(format, list);
    va_end(list);
    PyObject *callable = arguments ? PyObject_GetAttrString(adapters, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(arguments);
    return result;
}

static ViewResult refuse(const char *text) {
    PyErr_SetString(PyExc_BufferError, text);
    return VIEW_FAILED;
}

static ViewResult read_dlpack(const DlTensor *tensor, Array *array) {
    static const TypeKind kinds[] = {TYPE_INT,    TYPE_UINT,    TYPE_FLOAT, TYPE_UNUSABLE,
                                     TYPE_BFLOAT, TYPE_COMPLEX, TYPE_BOOL};
    int device = tensor->device_type;
    if (device != DL_CPU && device != DL_CUDA && device != DL_CUDA_HOST && device != DL_CUDA_MANAGED)
        return refuse("it is on a device that is neither the CPU nor a CUDA GPU");
    // The later codes are the small floats, which CUDA has as structs.
    *array = (Array){.kind = tensor->code < COUNT_OF(kinds) ? kinds[tensor->code] : TYPE_STRUCT,
                     .item_size = (size_t)tensor->bits * tensor->lanes / 8,
                     .count = 1,
                     .contiguous = true,
                     .on_gpu = device == DL_CUDA || device == DL_CUDA_MANAGED,
                     .gpu = tensor->device_id};
    if (tensor->data) array->data = (char *)tensor->data + tensor->byte_offset;
    if (array->kind == TYPE_STRUCT)
        array->format = tensor->code <= FORMAT_FLOAT4 ? tensor->code : FORMAT_UNKNOWN;
    if (array->format == FORMAT_FLOAT4 && tensor->lanes == 2)
        array->format = FORMAT_FLOAT4_PAIR;
    else if (tensor->lanes != 1 || !array->item_size)
        array->kind = TYPE_UNUSABLE;
    if (array->kind == TYPE_UNUSABLE) array->format = FORMAT_NONE;
    for (int i = tensor->ndim; i--; array->count *= (size_t)tensor->shape[i])
        array->contiguous &=
            !tensor->strides || tensor->shape[i] == 1 || tensor->strides[i] == (int64_t)array->count;
    array->contiguous |= !array->count;
    for (int i = 0; i < tensor->ndim && !array->contiguous; i++)
        array_add_reach(array, tensor->shape[i], tensor->strides[i] * (int64_t)array->item_size);
    return array->data || !array->count ? VIEW_FOUND : refuse("it has no memory of its own");
}

static ViewResult read_versioned(const DlVersioned *versioned, Array *array) {
    if (versioned->major != 1) return refuse("it speaks a newer DLPack than cuweld");
    ViewResult result = read_dlpack(&versioned->tensor, array);
    array->read_only = versioned->flags & (DL_READ_ONLY | DL_COPIED);
    return result;
}

const char *added_dtype_name(Arena *arena, PyObject *object) {
    PyObject *name = call_adapter("added_dtype_name", "(O)", object);
    const char *text = name && name != Py_None ? str_copy(arena, PyUnicode_AsUTF8AndSize(name, NULL)) : NULL;
    Py_XDECREF(name);
    PyErr_Clear();
    return text;
}

// NumPy shows the types of ml_dtypes as raw bytes, but for float8_e5m2, which it shows as a float.
static void read_numpy_kind(PyObject *object, char kind, Array *array) {
    static const TypeKind kinds[] = {TYPE_BOOL, TYPE_INT, TYPE_UINT, TYPE_FLOAT, TYPE_COMPLEX, TYPE_STRUCT};
    static const char letters[] = "biufcV";
    const char *letter = kind ? strchr(letters, kind) : NULL;
    size_t size = array->item_size;
    array->kind = letter ? kinds[letter - letters] : kind == 'S' && size == 1 ? TYPE_CHAR : TYPE_UNUSABLE;
    if (size > 2 || (letter && kind != 'V' && (kind != 'f' || size != 1))) return;
    Arena arena = {0};
    const char *name = added_dtype_name(&arena, object);
    if (str_equal(name, "bfloat16")) {
        array->kind = TYPE_BFLOAT;
    } else if (name && size == 1) {
        array->kind = TYPE_STRUCT;
        array->format = format_named(name);
    }
    arena_clear(&arena);
}

static ViewResult view_numpy(PyObject *object, Array *array, PyObject **owner) {
    static PyObject *name;
    if (!name) name = PyUnicode_InternFromString("__array_struct__");
    *owner = name ? PyObject_GetAttr(object, name) : NULL;
    const NumpyView *view = *owner ? PyCapsule_GetPointer(*owner, NULL) : NULL;
    if (!view) return VIEW_FAILED;
    *array = (Array){.data = view->data,
                     .item_size = (size_t)view->item_size,
                     .count = 1,
                     .contiguous = view->flags & NUMPY_CONTIGUOUS,
                     .read_only = !(view->flags & NUMPY_WRITEABLE)};
    read_numpy_kind(object, view->kind, array);
    for (int i = 0; i < view->ndim; i++) array->count *= (size_t)view->shape[i];
    // NumPy clears every flag when it describes the fields of records.
    if (view->kind == 'V' && array->kind == TYPE_STRUCT) {
        PyObject *flags = call_adapter("record_flags", "(O)", object);
        int contiguous, read_only, plain;
        bool read = flags && PyArg_ParseTuple(flags, "ppp", &contiguous, &read_only, &plain);
        Py_XDECREF(flags);
        if (!read) return VIEW_FAILED;
        array->contiguous = contiguous;
        array->read_only = read_only;
        if (!plain) array->kind = TYPE_UNUSABLE;
    } else if (!(view->flags & NUMPY_NOT_SWAPPED)) {
        array->kind = TYPE_UNUSABLE;
    }
    for (int i = 0; i < view->ndim && !array->contiguous; i++)
        array_add_reach(array, view->shape[i], view->strides[i]);
    return VIEW_FOUND;
}

static bool read_layout(PyObject *shape, PyObject *strides, Array *array) {
    if (!shape || !PyTuple_Check(shape)) return false;
    bool has_strides = strides && strides != Py_None;
    if (has_strides && (!PyTuple_Check(strides) || PyTuple_Size(strides) != PyTuple_Size(shape)))
        return false;
    for (Py_ssize_t i = PyTuple_Size(shape); i--;) {
        size_t length = (size_t)PyLong_AsLongLong(PyTuple_GetItem(shape, i));
        if (has_strides && length != 1)
            array->contiguous &= (size_t)PyLong_AsLongLong(PyTuple_GetItem(strides, i)) == array_bytes(array);
        array->count *= length;
    }
    array->contiguous |= !array->count;
    return !PyErr_Occurred();
}

static ViewResult view_cuda_interface(PyObject *object, Array *array, PyObject **owner) {
    enum { INTERFACE, DATA, TYPE, SHAPE, STRIDES, STREAM, NAME_COUNT };
    static PyObject *names[NAME_COUNT];
    for (int i = 0; i < NAME_COUNT && !names[NAME_COUNT - 1]; i++) {
        const char *text =
            LIST("__cuda_array_interface__", "data", "typestr", "shape", "strides", "stream")[i];
        if (!(names[i] = PyUnicode_InternFromString(text))) return VIEW_FAILED;
    }
    PyObject *fields = *owner = PyObject_GetAttr(object, names[INTERFACE]), *item[NAME_COUNT] = {0};
    if (!fields) return VIEW_FAILED;
    for (int i = DATA; i < NAME_COUNT && PyDict_Check(fields); i++)
        item[i] = PyDict_GetItem(fields, names[i]);
    const char *type =
        item[TYPE] && PyUnicode_Check(item[TYPE]) ? PyUnicode_AsUTF8AndSize(item[TYPE], NULL) : NULL;
    if (!type || strlen(type) < 3 || !item[DATA] || !PyTuple_Check(item[DATA]) ||
        PyTuple_Size(item[DATA]) != 2)
        return refuse("its __cuda_array_interface__ is malformed");
    *array = (Array){.item_size = strtoul(type + 2, NULL, 10),
                     .count = 1,
                     .contiguous = true,
                     .read_only = PyObject_IsTrue(PyTuple_GetItem(item[DATA], 1)),
                     .on_gpu = true};
    if (*type != '>') read_numpy_kind(object, type[1], array);
    array->data = PyLong_AsVoidPtr(PyTuple_GetItem(item[DATA], 0));
    if (item[STREAM] && item[STREAM] != Py_None) {
        array->ordering = ORDER_STREAM;
        array->stream = plain_stream(PyLong_AsVoidPtr(item[STREAM]));
    }
    if (!read_layout(item[SHAPE], item[STRIDES], array))
        return refuse("its __cuda_array_interface__ is malformed");
    array->gpu = array->data ? gpu_holding(array->data) : NO_GPU;
    return VIEW_FOUND;
}

static void release_exported(PyObject *capsule) {
    DlVersioned *versioned = PyCapsule_GetPointer(capsule, NULL);
    if (versioned && versioned->deleter) versioned->deleter(versioned);
}

static ViewResult find_stream(const DlExchange *api, KnownStream *current, Array *array) {
    if (current->api != api || current->gpu != array->gpu) {
        void *stream;
        if (api->current_stream(DL_CUDA, array->gpu, &stream)) return VIEW_FAILED;
        *current = (KnownStream){api, array->gpu, plain_stream(stream)};
    }
    array->ordering = ORDER_STREAM;
    array->stream = current->stream;
    return VIEW_FOUND;
}

// A borrowed view cannot say that it is read-only, which torch's tensors never are.
static ViewResult view_exchanged(PyObject *object, const DlExchange *api, bool is_torch, Array *array,
                                 PyObject **owner) {
    ViewResult result = VIEW_FAILED;
    DlTensor borrowed;
    DlVersioned *owned;
    if (is_torch && api->export_borrowed) {
        if (!api->export_borrowed(object, &borrowed)) result = read_dlpack(&borrowed, array);
    } else if (!api->export_owned(object, &owned) &&
               (*owner = PyCapsule_New(owned, NULL, release_exported))) {
        result = read_versioned(owned, array);
    }
    return result;
}

// The adapter gives None, or (a NumPy array or a capsule or an object with the CUDA interface, stream,
// read-only).
static ViewResult view_adapted(PyObject *object, Array *array, PyObject **owner) {
    PyObject *exported, *stream, *inner = NULL, *adapted = *owner = call_adapter("export", "(O)", object);
    int read_only;
    if (adapted == Py_None) return VIEW_NO_ARRAY;
    if (!adapted || !PyArg_ParseTuple(adapted, "OOp", &exported, &stream, &read_only)) return VIEW_FAILED;
    ViewResult result;
    if (PyCapsule_IsValid(exported, "dltensor_versioned"))
        result = read_versioned(PyCapsule_GetPointer(exported, "dltensor_versioned"), array);
    else if (PyCapsule_IsValid(exported, "dltensor"))
        result = read_dlpack(PyCapsule_GetPointer(exported, "dltensor"), array);
    else
        result = (exported == object ? view_cuda_interface : view_numpy)(exported, array, &inner);
    Py_XDECREF(inner);
    if (result == VIEW_FOUND) array->read_only |= read_only;
    if (result == VIEW_FOUND && array->on_gpu && exported != object) {
        array->ordering = stream == Py_None ? ORDER_FOREIGN : ORDER_STREAM;
        array->stream = stream == Py_None ? NULL : plain_stream(PyLong_AsVoidPtr(stream));
    }
    return PyErr_Occurred() ? VIEW_FAILED : result;
}

// As in cuweld._arrays.
typedef enum { BY_ADAPTER, BY_NUMPY, BY_CUDA_INTERFACE, BY_EXCHANGE, BY_POINTER, BY_PLACEHOLDER } Protocol;

typedef struct {
    PyObject *type;
    Protocol protocol;
    const DlExchange *api;
    bool is_torch;
    Traceable traceable;
} KnownType;

static bool learn_type(PyObject *type, KnownType *known) {
    PyObject *answer = call_adapter("protocol", "(O)", type), *capsule;
    int protocol, is_torch;
    PyObject *traceable = answer ? call_adapter("traceable", "(O)", type) : NULL;
    bool learnt = traceable && PyArg_ParseTuple(answer, "iOp", &protocol, &capsule, &is_torch);
    if (learnt) {
        const DlExchange *api = PyCapsule_IsValid(capsule, "dlpack_exchange_api")
                                    ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api")
                                    : NULL;
        while (api && api->major != 1) api = api->older;
        *known = (KnownType){type, protocol == BY_EXCHANGE && !api ? BY_ADAPTER : (Protocol)protocol, api,
                             is_torch, (Traceable)PyLong_AsLong(traceable)};
    }
    Py_XDECREF(traceable);
    Py_XDECREF(answer);
    return learnt;
}

static bool know_type(PyObject *type, KnownType *known) {
    static KnownType table[16];
    static size_t next;
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (table[i].type != type) continue;
        *known = table[i];
        return true;
    }
    if (!learn_type(type, known)) return false;
    PyObject *evicted = table[next % COUNT_OF(table)].type;
    table[next++ % COUNT_OF(table)] = *known;
    Py_INCREF(type);
    Py_XDECREF(evicted);
    return true;
}

Traceable argument_traceable(PyObject *object) {
    KnownType known;
    if (PyLong_CheckExact(object) || PyFloat_CheckExact(object) || object == Py_None) return TRACED_BY_NONE;
    if (know_type((PyObject *)Py_TYPE(object), &known)) return known.traceable;
    PyErr_Clear();
    return TRACED_BY_ANY;
}

static ViewResult view_known(PyObject *object, KnownType known, KnownStream *current, Array *array,
                             PyObject **owner) {
    switch (known.protocol) {
    case BY_NUMPY: return view_numpy(object, array, owner);
    case BY_CUDA_INTERFACE: return view_cuda_interface(object, array, owner);
    case BY_EXCHANGE: {
        ViewResult result = view_exchanged(object, known.api, known.is_torch, array, owner);
        return result == VIEW_FOUND && array->on_gpu ? find_stream(known.api, current, array) : result;
    }
    default: break;
    }
    if (!PyBytes_Check(object)) return view_adapted(object, array, owner);
    *array = (Array){.data = PyBytes_AsString(object),
                     .kind = TYPE_CHAR,
                     .item_size = 1,
                     .count = (size_t)PyBytes_Size(object),
                     .contiguous = true,
                     .read_only = true};
    return VIEW_FOUND;
}

// Both kinds of wrapper have the attribute `array`, and keep it alive.
static ViewResult view_wrapped(PyObject *wrapper, Protocol protocol, KnownStream *current, ArrayView *view) {
    PyObject *inner = PyObject_GetAttrString(wrapper, "array");
    ViewResult result = inner ? array_view(inner, current, view) : VIEW_FAILED;
    Py_XDECREF(inner);
    view->array.as_is |= protocol == BY_POINTER;
    if (protocol == BY_POINTER || result != VIEW_FOUND) return result;
    PyObject *size = PyObject_GetAttrString(wrapper, "size");
    view->array.count = size ? PyLong_AsSize_t(size) : 0;
    view->array.data = NULL;
    view->object = wrapper;
    view->is_placeholder = true;
    Py_XDECREF(size);
    return PyErr_Occurred() ? VIEW_FAILED : VIEW_FOUND;
}

ViewResult array_view(PyObject *object, KnownStream *current, ArrayView *view) {
    KnownType known;
    view->object = object;
    view->owner = NULL;
    view->is_tensor = view->is_placeholder = view->array.as_is = false;
    if (!know_type((PyObject *)Py_TYPE(object), &known)) return VIEW_FAILED;
    if (known.protocol >= BY_POINTER) return view_wrapped(object, known.protocol, current, view);
    view->is_tensor = known.is_torch;
    ViewResult result = view_known(object, known, current, &view->array, &view->owner);
    if (result != VIEW_FOUND || !known.is_torch) return result;
    return tensor_check_resolved(object, view->array.kind == TYPE_COMPLEX) ? VIEW_FOUND : VIEW_FAILED;
}
