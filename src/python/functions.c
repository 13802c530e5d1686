#include "python/functions.h"

#include "python/tensors.h"
#include "python/values.h"

#include <stdalign.h>

enum { USUAL_PARAMETERS = 32, USUAL_BYTES = 512, USUAL_ALIGNMENT = 64 };

typedef VEC(LoadedSymbol *) Overloads;

typedef struct {
    PyObject_HEAD const char *name; // this and the lists live in their part's arena
    Overloads kernels, host_functions;
    Strs signatures;
    PyObject *instantiate, *instances; // NULL unless it has templates
} Function;

// What `function[grid, block]` gives.
typedef struct {
    PyObject_HEAD Function *function;
    Shape shape;
    bool has_stream;
    void *stream;
} Launch;

static PyTypeObject *function_type, *launch_type;

// Arguments

typedef struct {
    alignas(USUAL_ALIGNMENT) char usual_values[USUAL_BYTES];
    void *usual_addresses[USUAL_PARAMETERS];
    void **addresses;
    Packer packer;
} Arguments;

static char *aligned_block(Arena *arena, const Type *type) {
    char *block = arena_alloc(arena, type->size + type->alignment);
    return block + (-(uintptr_t)block & (type->alignment - 1));
}

static bool fail_on_count(const ProgramEntry *entry, size_t given, Error *error) {
    size_t wanted = entry->type->members.count;
    fail(error, ERR_BAD_ARGUMENT, "%s takes %zu argument%s, not %zu", entry_signature(error->arena, entry),
         wanted, wanted == 1 ? "" : "s", given);
    const char *missing = given < wanted && given < entry->offer->parameters.count
                              ? entry->offer->parameters.items[given].name
                              : NULL;
    return missing && error_cause(error, "nothing is given for '%s'", missing);
}

static bool pack_arguments(const ProgramEntry *entry, PyObject *given, PyObject *named, Arguments *arguments,
                           Error *error) {
    const Type *type = entry->type;
    size_t count = type->members.count, by_place = (size_t)PyTuple_Size(given);
    size_t total = by_place + (named ? (size_t)PyDict_Size(named) : 0);
    packer_begin(&arguments->packer, error->arena);
    if (total != count) return fail_on_count(entry, total, error);
    bool usual = type->size <= USUAL_BYTES && type->alignment <= USUAL_ALIGNMENT;
    char *values = usual ? memset(arguments->usual_values, 0, type->size) : aligned_block(error->arena, type);
    arguments->addresses =
        count <= USUAL_PARAMETERS ? arguments->usual_addresses : NEW_ARRAY(error->arena, void *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = i < entry->offer->parameters.count ? entry->offer->parameters.items[i].name : NULL;
        PyObject *object = i < by_place ? PyTuple_GetItem(given, (Py_ssize_t)i)
                           : name       ? PyDict_GetItemString(named, name)
                                        : NULL;
        Member parameter = type->members.items[i];
        arguments->addresses[i] = values + parameter.offset;
        arguments->packer.parameter = i;
        if (parameter.type->is_reference && entry->offer->kind == OFFERS_KERNEL)
            return parameter_fail(
                entry, i, "is a reference, which a kernel cannot follow to host memory; take it by value",
                error);
        const char *problem =
            object ? pack_value(&arguments->packer, parameter.type, object, values + parameter.offset)
                   : "is given no argument";
        if (problem) return parameter_fail(entry, i, problem, error);
    }
    return true;
}

static LoadedSymbol *choose_overload(const Function *function, Overloads overloads, PyObject *given,
                                     PyObject *named, Arguments *arguments, Error *error) {
    LoadedSymbol *best = NULL, *rival = NULL;
    int lowest = 0;
    Strs refusals = {0};
    for (size_t i = 0; i < overloads.count && !PyErr_Occurred(); i++) {
        LoadedSymbol *symbol = overloads.items[i];
        bool suits = pack_arguments(symbol->entry, given, named, arguments, error);
        int cost = arguments->packer.cost;
        packer_end(&arguments->packer);
        if (!suits) {
            strs_add(error->arena, &refusals, error->message);
        } else if (!best || cost < lowest) {
            best = symbol;
            rival = NULL;
            lowest = cost;
        } else if (cost == lowest) {
            rival = symbol;
        }
    }
    if (best && !rival && !PyErr_Occurred()) return best;
    if (!best) {
        fail(error, ERR_BAD_ARGUMENT, "no overload of %s takes these arguments", function->name);
        error->causes = refusals;
    } else if (rival) {
        fail(error, ERR_BAD_ARGUMENT, "two overloads of %s suit these arguments equally", function->name);
        error_cause(error, "%s", entry_signature(error->arena, best->entry));
        error_cause(error, "%s", entry_signature(error->arena, rival->entry));
        error_hint(error, "give numbers with their types, as in numpy.float32(1)");
    }
    return NULL;
}

// Calls

static bool check_signals(void *context) {
    PyThreadState **thread = context;
    PyEval_RestoreThread(*thread);
    bool raised = PyErr_CheckSignals() < 0;
    *thread = PyEval_SaveThread();
    return raised;
}

static PyObject *result_of(const Type *type, const char *place) {
    const char *text;
    if (type->kind != TYPE_POINTER || type->target->kind != TYPE_CHAR || !type->target_is_const)
        return unpack_value(type, place);
    memcpy((void *)&text, place, sizeof text);
    return text_or_none(text);
}

// A launch may wait too, when the GPU's queue is full.
static PyObject *run(LoadedSymbol *symbol, const Launch *launch, Arguments *arguments, Error *error) {
    const Type *result_type = symbol->entry->type->target;
    if (result_type->kind == TYPE_UNUSABLE) {
        fail(error, ERR_UNSUPPORTED, "%s returns a type that Python cannot take", symbol->entry->name);
        return NULL;
    }
    alignas(USUAL_ALIGNMENT) char usual_result[USUAL_ALIGNMENT];
    char *result =
        result_type->size <= sizeof usual_result ? usual_result : aligned_block(error->arena, result_type);
    PyThreadState *thread = PyEval_SaveThread();
    Call call = {.symbol = symbol,
                 .arguments = arguments->addresses,
                 .operands = arguments->packer.operands.items,
                 .operand_count = arguments->packer.operands.count,
                 .has_stream = launch ? launch->has_stream : arguments->packer.has_stream,
                 .stream = launch ? launch->stream : arguments->packer.stream,
                 .interrupted = check_signals,
                 .context = (void *)&thread};
    if (launch) call.shape = launch->shape;
    bool done = launch ? kernel_launch(&call, error) : function_call(&call, result, error);
    PyEval_RestoreThread(thread);
    return !done ? NULL : launch ? Py_NewRef(Py_None) : result_of(result_type, result);
}

static bool check_untraced(const Function *function, const Packer *packer, Error *error) {
    const char *tracer = NULL;
    if (packer->has_tensors && (PyErr_Occurred() || !tensors_find_tracer(&tracer))) return false;
    if (!tracer) return true;
    fail(error, ERR_UNSUPPORTED, "%s cannot record %s, and would leave it out of the graph", tracer,
         function->name);
    return error_hint(error, "call it inside a torch.library.custom_op, which is recorded as a whole");
}

static bool mark_written(const Packer *packer) {
    EACH(i, packer->written_tensors) {
        if (!tensor_mark_written(packer->written_tensors.items[i])) return false;
    }
    return true;
}

static PyObject *dispatch(const Function *function, const Launch *launch, PyObject *given, PyObject *named) {
    Overloads overloads = launch ? function->kernels : function->host_functions;
    Error error = {.arena = &(Arena){0}};
    Arguments arguments;
    PyObject *result = NULL;
    LoadedSymbol *symbol = overloads.count == 1 ? overloads.items[0] : NULL;
    if (overloads.count > 1) symbol = choose_overload(function, overloads, given, named, &arguments, &error);
    if (!overloads.count) {
        fail(&error, ERR_BAD_LAUNCH, "%s is a kernel, and needs a grid and a block", function->name);
        error_hint(&error, "write %s%s[grid, block](...)", function->name,
                   function->kernels.count ? "" : "[\"float\"]");
    }
    if (symbol) {
        bool packed = pack_arguments(symbol->entry, given, named, &arguments, &error);
        // A tracer's tensors may have no memory, and it is the better explanation of that.
        if (check_untraced(function, &arguments.packer, &error) && packed && mark_written(&arguments.packer))
            result = run(symbol, launch, &arguments, &error);
        packer_end(&arguments.packer);
    }
    if (!result) raise_error(&error);
    arena_clear(error.arena);
    return result;
}

static PyObject *call_function(PyObject *self, PyObject *given, PyObject *named) {
    return dispatch((Function *)self, NULL, given, named);
}

static PyObject *call_launch(PyObject *self, PyObject *given, PyObject *named) {
    return dispatch(((Launch *)self)->function, (Launch *)self, given, named);
}

// Subscripts

static const char *read_count(Arena *arena, const char *what, PyObject *object, size_t *count) {
    if (!PyLong_Check(object) && !PyIndex_Check(object))
        return str_format(arena, "%s must be an integer, not %s", what, python_type_name(arena, object));
    Py_ssize_t value = PyNumber_AsSsize_t(object, NULL);
    if (value == -1 && PyErr_Occurred())
        return str_format(arena, "%s must be an integer: %s", what, take_exception(arena));
    *count = (size_t)value;
    return value < 0 || value > UINT32_MAX ? str_format(arena, "%s cannot be %lld", what, (long long)value)
                                           : NULL;
}

static const char *read_extent(Arena *arena, const char *what, PyObject *object, unsigned extent[3]) {
    bool is_tuple = PyTuple_Check(object), is_list = !is_tuple && PyList_Check(object);
    Py_ssize_t given = is_tuple ? PyTuple_Size(object) : is_list ? PyList_Size(object) : 1;
    if (given < 1 || given > 3)
        return str_format(arena, "%s has 1 to 3 dimensions, not %lld", what, (long long)given);
    for (Py_ssize_t i = 0; i < 3; i++) {
        size_t count = 1;
        PyObject *item = i >= given ? NULL
                         : is_tuple ? PyTuple_GetItem(object, i)
                         : is_list  ? PyList_GetItem(object, i)
                                    : object;
        const char *problem = item ? read_count(arena, what, item, &count) : NULL;
        if (problem) return problem;
        extent[i] = (unsigned)count;
    }
    return NULL;
}

static const char *read_launch(Arena *arena, PyObject *key, Launch *launch) {
    Py_ssize_t given = PyTuple_Check(key) ? PyTuple_Size(key) : 1;
    if (given < 2 || given > 4)
        return "a launch takes [grid, block], and then shared_bytes and a stream if need be";
    const char *problem = read_extent(arena, "the grid", PyTuple_GetItem(key, 0), launch->shape.grid);
    if (!problem) problem = read_extent(arena, "the block", PyTuple_GetItem(key, 1), launch->shape.block);
    if (!problem && given > 2 && PyTuple_GetItem(key, 2) != Py_None)
        problem = read_count(arena, "shared_bytes", PyTuple_GetItem(key, 2), &launch->shape.shared_bytes);
    PyObject *stream = given > 3 ? PyTuple_GetItem(key, 3) : Py_None;
    launch->has_stream = stream != Py_None;
    if (problem || !launch->has_stream || stream_of(stream, &launch->stream))
        return problem ? problem : shape_objection(arena, &launch->shape);
    if (PyErr_Occurred()) take_exception(arena);
    return str_format(arena, "the stream must be torch's or CuPy's, or a handle, not %s",
                      python_type_name(arena, stream));
}

static bool is_extent(PyObject *object) {
    return PyTuple_Check(object) || PyList_Check(object) || PyIndex_Check(object);
}

// Two integers could be either, so where a name has plain kernels too, they launch one of those.
static bool names_instance(const Function *function, PyObject *key) {
    return function->instantiate &&
           (!function->kernels.count || !PyTuple_Check(key) || PyTuple_Size(key) < 2 ||
            !is_extent(PyTuple_GetItem(key, 0)) || !is_extent(PyTuple_GetItem(key, 1)));
}

static PyObject *instance_for(Function *function, PyObject *key) {
    PyObject *instance = PyDict_GetItem(function->instances, key);
    if (instance) return Py_NewRef(instance);
    instance = PyObject_CallFunctionObjArgs(function->instantiate, key, NULL);
    if (instance && PyDict_SetItem(function->instances, key, instance) < 0)
        PyErr_Clear(); // a key with no hash
    return instance;
}

static PyObject *subscript(PyObject *self, PyObject *key) {
    Function *function = (Function *)self;
    if (names_instance(function, key)) return instance_for(function, key);
    Launch *launch = (Launch *)PyType_GenericAlloc(launch_type, 0);
    if (!launch) return NULL;
    launch->function = (Function *)Py_NewRef(self);
    Error error = {.arena = &(Arena){0}};
    const char *problem = !function->kernels.count ? "it is a host function, and is called without brackets"
                          : PyUnicode_Check(key)   ? "it is no template"
                                                   : read_launch(error.arena, key, launch);
    if (problem) {
        fail(&error, ERR_BAD_LAUNCH, "%s: %s", function->name, problem);
        Py_CLEAR(launch);
        raise_error(&error);
    }
    arena_clear(error.arena);
    return (PyObject *)launch;
}

// The types

static void free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    if (type == launch_type) {
        Py_DECREF(((Launch *)self)->function);
    } else {
        Py_XDECREF(((Function *)self)->instantiate);
        Py_XDECREF(((Function *)self)->instances);
    }
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *show_function(PyObject *self) {
    Arena *arena = arena_new();
    PyObject *text =
        text_or_none(str_format(arena, "<%s>", strs_join(arena, ((Function *)self)->signatures, "; ")));
    arena_free(arena);
    return text;
}

PyObject *function_new(Part *part, const char *name, PyObject *instantiate) {
    Function *function = (Function *)PyType_GenericAlloc(function_type, 0);
    if (!function) return NULL;
    Arena *arena = part->arena;
    function->name = name;
    EACH(i, part->program.entries) {
        const ProgramEntry *entry = &part->program.entries.items[i];
        if (!entry->type || entry->offer->kind == OFFERS_VARIABLE || !str_equal(entry->name, name)) continue;
        bool is_kernel = entry->offer->kind == OFFERS_KERNEL;
        PUSH(arena, is_kernel ? &function->kernels : &function->host_functions, &part->symbols[i]);
        strs_add_format(arena, &function->signatures, "%s %s",
                        part->symbols[i].syncs_grid ? "cooperative kernel"
                        : is_kernel                 ? "kernel"
                                                    : "function",
                        entry_signature(arena, entry));
    }
    if (instantiate == Py_None) return (PyObject *)function;
    strs_add_format(arena, &function->signatures, "kernel template %s", name);
    function->instantiate = Py_NewRef(instantiate);
    if (!(function->instances = PyDict_New())) Py_CLEAR(function);
    return (PyObject *)function;
}

// ISO C has no cast from a function to void *.
static PyType_Slot slot(int number, AnyFunction function) {
    PyType_Slot made = {number, NULL};
    memcpy((void *)&made.pfunc, (const void *)&function, sizeof function);
    return made;
}

bool add_function_types(PyObject *module) {
    unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE;
    PyType_Slot function_slots[] = {slot(Py_tp_call, (AnyFunction)call_function),
                                    slot(Py_mp_subscript, (AnyFunction)subscript),
                                    slot(Py_tp_repr, (AnyFunction)show_function),
                                    slot(Py_tp_dealloc, (AnyFunction)free_object),
                                    {0}};
    PyType_Slot launch_slots[] = {
        slot(Py_tp_call, (AnyFunction)call_launch), slot(Py_tp_dealloc, (AnyFunction)free_object), {0}};
    function_type = (PyTypeObject *)PyType_FromSpec(
        &(PyType_Spec){"cuweld.Function", sizeof(Function), 0, flags, function_slots});
    launch_type = (PyTypeObject *)PyType_FromSpec(
        &(PyType_Spec){"cuweld.Launch", sizeof(Launch), 0, flags, launch_slots});
    return function_type && launch_type &&
           PyModule_AddObjectRef(module, "Function", (PyObject *)function_type) == 0;
}
