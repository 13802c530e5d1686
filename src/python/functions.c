#include "python/functions.h"

#include "python/function_facts.h"
#include "python/rehearsal.h"
#include "python/tensors.h"

static PyTypeObject *function_type, *launch_type;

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
static PyObject *run(LoadedSymbol *symbol, const KernelLaunch *launch, Arguments *arguments, Error *error) {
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

static bool mark_written(const Packer *packer) {
    EACH(i, packer->written_tensors) {
        if (!tensor_mark_written(packer->written_tensors.items[i])) return false;
    }
    return true;
}

static PyObject *dispatch(Overloads overloads, const KernelLaunch *launch, PyObject *given, PyObject *named) {
    Error error = {.arena = &(Arena){0}};
    Arguments arguments;
    arguments.given = given;
    arguments.named = named;
    arguments.rehearses = false;
    LoadedSymbol *symbol = arguments_pack(&arguments, overloads, &error);
    PyObject *result =
        symbol && mark_written(&arguments.packer) ? run(symbol, launch, &arguments, &error) : NULL;
    packer_end(&arguments.packer);
    if (!result) raise_error(&error);
    arena_clear(error.arena);
    return result;
}

// A tracer's numbers and tensors have no values, so it must be asked before any argument is looked at. It
// gives whether it has recorded the call.
static PyObject *offer_to_tracer(const Function *function, PyObject *subscript, PyObject *given,
                                 PyObject *named) {
    return call_python("cuweld._tracing", "intercept",
                       Py_BuildValue("OOOO", function, subscript, given, named ? named : Py_None));
}

static PyObject *dispatch_unless_traced(const Function *function, const KernelLaunch *launch, PyObject *given,
                                        PyObject *named) {
    if (tensors_may_be_traced(given, named)) {
        PyObject *recorded = offer_to_tracer(function, launch ? launch->subscript : Py_None, given, named);
        Py_XDECREF(recorded);
        if (recorded != Py_False) return recorded ? Py_NewRef(Py_None) : NULL;
    }
    return dispatch(launch ? function->kernels : function->host_functions, launch, given, named);
}

static PyObject *call_function(PyObject *self, PyObject *given, PyObject *named) {
    const Function *function = (Function *)self;
    if (function->host_functions.count) return dispatch_unless_traced(function, NULL, given, named);
    Error error = {.arena = &(Arena){0}};
    fail(&error, ERR_BAD_LAUNCH, "%s is a kernel, and needs a grid and a block", function->name);
    error_hint(&error, "write %s%s[grid, block](...)", function->name,
               function->kernels.count ? "" : "[\"float\"]");
    raise_error(&error);
    arena_clear(error.arena);
    return NULL;
}

static PyObject *call_launch(PyObject *self, PyObject *given, PyObject *named) {
    return dispatch_unless_traced(((KernelLaunch *)self)->function, (KernelLaunch *)self, given, named);
}

static PyObject *run_launch(PyObject *self, PyObject *given, PyObject *named) {
    return dispatch(((KernelLaunch *)self)->function->kernels, (KernelLaunch *)self, given, named);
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

// Clusters of one block are none, which every GPU can do.
static const char *read_cluster(Arena *arena, PyObject *object, unsigned cluster[3]) {
    const char *problem = read_extent(arena, "the cluster", object, cluster);
    if (!problem && (!cluster[0] || !cluster[1] || !cluster[2])) return "a cluster has at least one block";
    if (cluster[0] == 1 && cluster[1] == 1 && cluster[2] == 1) memset(cluster, 0, 3 * sizeof *cluster);
    return problem;
}

static const char *read_launch(Arena *arena, PyObject *key, KernelLaunch *launch) {
    Py_ssize_t given = PyTuple_Check(key) ? PyTuple_Size(key) : 1;
    if (given < 2 || given > 5)
        return "a launch takes [grid, block], and then shared_bytes, a stream and a cluster if need be";
    const char *problem = read_extent(arena, "the grid", PyTuple_GetItem(key, 0), launch->shape.grid);
    if (!problem) problem = read_extent(arena, "the block", PyTuple_GetItem(key, 1), launch->shape.block);
    if (!problem && given > 2 && PyTuple_GetItem(key, 2) != Py_None)
        problem = read_count(arena, "shared_bytes", PyTuple_GetItem(key, 2), &launch->shape.shared_bytes);
    if (!problem && given > 4 && PyTuple_GetItem(key, 4) != Py_None)
        problem = read_cluster(arena, PyTuple_GetItem(key, 4), launch->shape.cluster);
    PyObject *stream = given > 3 ? PyTuple_GetItem(key, 3) : Py_None;
    launch->has_stream = stream != Py_None;
    if (problem || !launch->has_stream || stream_of(stream, &launch->stream))
        return problem || shape_is_empty(&launch->shape) ? problem : shape_objection(arena, &launch->shape);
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

// Nearly every launch has two plain integers. The stable ABI makes a call of each test of a type, and this
// needs few.
static bool read_usual_shape(PyObject *key, Shape *shape) {
    enum { MOST_THREADS = 1024 };
    if (!PyTuple_CheckExact(key) || Py_SIZE(key) != 2) return false;
    PyObject *first = PyTuple_GetItem(key, 0), *second = PyTuple_GetItem(key, 1);
    if (!PyLong_CheckExact(first) || !PyLong_CheckExact(second)) return false;
    int overflow;
    long grid = PyLong_AsLongAndOverflow(first, &overflow),
         block = PyLong_AsLongAndOverflow(second, &overflow);
    *shape = (Shape){.grid = {(unsigned)grid, 1, 1}, .block = {(unsigned)block, 1, 1}};
    return grid > 0 && grid < INT32_MAX && block > 0 && block <= MOST_THREADS;
}

static KernelLaunch *launch_new(PyObject *function, PyObject *key, Shape shape) {
    KernelLaunch *launch = PyObject_New(KernelLaunch, launch_type);
    if (!launch) return NULL;
    Py_INCREF(function);
    Py_INCREF(key);
    *launch = (KernelLaunch){launch->ob_base, (Function *)function, key, shape, false, NULL};
    return launch;
}

static PyObject *configure(PyObject *self, PyObject *key) {
    Function *function = (Function *)self;
    KernelLaunch *launch = launch_new(self, key, (Shape){0});
    if (!launch) return NULL;
    Error error = {.arena = &(Arena){0}};
    const char *problem =
        function->kernels.count
            ? PyUnicode_Check(key) ? "it is no template" : read_launch(error.arena, key, launch)
        : function->instantiate ? "it is a template, whose arguments come first"
                                : "it is a host function, and is called without brackets";
    if (problem) {
        fail(&error, ERR_BAD_LAUNCH, "%s: %s", function->name, problem);
        Py_CLEAR(launch);
        raise_error(&error);
    }
    arena_clear(error.arena);
    return (PyObject *)launch;
}

static bool holds_only_integers(PyObject *object) {
    if (PyLong_CheckExact(object) || object == Py_None) return true;
    if (!PyTuple_CheckExact(object)) return false;
    for (Py_ssize_t i = PyTuple_Size(object); i--;) {
        if (!holds_only_integers(PyTuple_GetItem(object, i))) return false;
    }
    return true;
}

static PyObject *subscript(PyObject *self, PyObject *key) {
    Function *function = (Function *)self;
    Shape shape;
    if (function->kernels.count && read_usual_shape(key, &shape))
        return (PyObject *)launch_new(self, key, shape);
    if (names_instance(function, key)) return instance_for(function, key);
    // Reading a symbolic size would fix it at its present value.
    if (!holds_only_integers(key) && tensors_may_be_traced(NULL, NULL))
        return call_python("cuweld._tracing", "SymbolicLaunch", Py_BuildValue("OO", self, key));
    return configure(self, key);
}

static PyObject *ask_names_instance(PyObject *self, PyObject *key) {
    return PyBool_FromLong(names_instance((Function *)self, key));
}

// So that a model that holds a kernel can be copied.
static PyObject *itself(PyObject *self, PyObject *memo) {
    (void)memo;
    return Py_NewRef(self);
}

// The types

static void free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    if (type == launch_type) {
        Py_DECREF(((KernelLaunch *)self)->function);
        Py_DECREF(((KernelLaunch *)self)->subscript);
    } else {
        Function *function = (Function *)self;
        Py_XDECREF(function->instantiate);
        Py_XDECREF(function->instances);
        Py_XDECREF(function->key);
        Py_XDECREF(function->overloads);
    }
    PyObject_Free(self);
    Py_DECREF(type);
}

static void add_templates(Function *function) {
    Arena *arena = function->part->arena;
    const KernelSources *sources = function->part->program.sources;
    EACH(i, sources->files) {
        Offers offers = sources->files.items[i].declarations.offers;
        EACH(j, offers) {
            if (offers.items[j].template_head &&
                str_equal(offer_full_name(arena, &offers.items[j]), function->name))
                PUSH(arena, &function->templates, &offers.items[j]);
        }
    }
}

PyObject *function_new(Part *part, const char *name, PyObject *instantiate) {
    Function *function = (Function *)PyType_GenericAlloc(function_type, 0);
    if (!function) return NULL;
    Arena *arena = part->arena;
    function->part = part;
    function->name = name;
    function->key = text_or_none(
        str_format(arena, "%s:%s", digest_hex(arena, part->module->first->program.identity), name));
    EACH(i, part->program.entries) {
        const ProgramEntry *entry = &part->program.entries.items[i];
        OfferKind kind = entry->offer->kind;
        if (entry->type && (kind == OFFERS_KERNEL || kind == OFFERS_FUNCTION) && str_equal(entry->name, name))
            PUSH(arena, kind == OFFERS_KERNEL ? &function->kernels : &function->host_functions,
                 &part->symbols[i]);
    }
    if (instantiate != Py_None) {
        add_templates(function);
        function->instantiate = Py_NewRef(instantiate);
        function->instances = PyDict_New();
    }
    if (PyErr_Occurred()) Py_CLEAR(function);
    return (PyObject *)function;
}

static PyType_Slot slot(int number, AnyFunction function) {
    return (PyType_Slot){number, address_of_function(function)};
}

#define WITH_KEYWORDS(name, function)                                                                        \
    { name, (PyCFunction)(AnyFunction)(function), METH_VARARGS | METH_KEYWORDS, NULL }

static PyObject *launch_part(PyObject *self, void *is_subscript) {
    return Py_NewRef(is_subscript ? ((KernelLaunch *)self)->subscript
                                  : (PyObject *)((KernelLaunch *)self)->function);
}

bool add_function_types(PyObject *module) {
    static PyMethodDef function_methods[] = {{"__deepcopy__", itself, METH_O, NULL},
                                             {"_configure", configure, METH_O, NULL},
                                             {"_names_instance", ask_names_instance, METH_O, NULL},
                                             {0}};
    static PyMethodDef launch_methods[] = {WITH_KEYWORDS("_run", run_launch),
                                           WITH_KEYWORDS("_written", rehearse_for_torch),
                                           WITH_KEYWORDS("_for_xla", rehearse_for_xla),
                                           {0}};
    static PyGetSetDef launch_parts[] = {
        {"_kernel", launch_part, NULL, NULL, NULL}, {"_subscript", launch_part, NULL, NULL, ""}, {0}};
    unsigned flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE;
    PyType_Slot function_slots[] = {slot(Py_tp_call, (AnyFunction)call_function),
                                    slot(Py_mp_subscript, (AnyFunction)subscript),
                                    slot(Py_tp_repr, (AnyFunction)function_repr),
                                    slot(Py_tp_dealloc, (AnyFunction)free_object),
                                    {Py_tp_methods, function_methods},
                                    {Py_tp_getset, function_facts},
                                    {0}};
    PyType_Slot launch_slots[] = {slot(Py_tp_call, (AnyFunction)call_launch),
                                  slot(Py_tp_dealloc, (AnyFunction)free_object),
                                  {Py_tp_methods, launch_methods},
                                  {Py_tp_getset, launch_parts},
                                  {0}};
    function_type = (PyTypeObject *)PyType_FromSpec(
        &(PyType_Spec){"cuweld.Function", sizeof(Function), 0, flags, function_slots});
    launch_type = (PyTypeObject *)PyType_FromSpec(
        &(PyType_Spec){"cuweld.Launch", sizeof(KernelLaunch), 0, flags, launch_slots});
    return function_type && launch_type &&
           PyModule_AddObjectRef(module, "Function", (PyObject *)function_type) == 0 &&
           PyModule_AddObjectRef(module, "Launch", (PyObject *)launch_type) == 0;
}

// Assigning to the attribute would point the type's slot to it too, and slow every launch.
static bool replace_but_not_slot(PyTypeObject *type, const char *name, PyObject *method) {
    PyObject *attributes = PyObject_GenericGetDict((PyObject *)type, NULL);
    bool replaced = attributes && PyDict_SetItemString(attributes, name, method) == 0;
    Py_XDECREF(attributes);
    PyType_Modified(type);
    return replaced;
}

PyObject *show_to_dynamo(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *subscript_method, *call_method;
    return PyArg_ParseTuple(arguments, "OO", &subscript_method, &call_method) &&
                   replace_but_not_slot(function_type, "__getitem__", subscript_method) &&
                   replace_but_not_slot(launch_type, "__call__", call_method)
               ? Py_NewRef(Py_None)
               : NULL;
}
