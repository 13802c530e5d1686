#include "python/function_facts.h"

#include "runtime/kernel_code.h"

// Declarations

static const char *kind_of(const LoadedSymbol *symbol) {
    return symbol->syncs_grid                            ? "cooperative kernel"
           : symbol->entry->offer->kind == OFFERS_KERNEL ? "kernel"
                                                         : "function";
}

static Overloads all_overloads(Arena *arena, const Function *function) {
    Overloads all = {0};
    EACH(i, function->kernels) PUSH(arena, &all, function->kernels.items[i]);
    EACH(i, function->host_functions) PUSH(arena, &all, function->host_functions.items[i]);
    return all;
}

PyObject *function_repr(PyObject *self) {
    const Function *function = (Function *)self;
    Arena *arena = arena_new();
    Overloads overloads = all_overloads(arena, function);
    Strs parts = {0};
    EACH(i, overloads)
        strs_add_format(arena, &parts, "%s %s", kind_of(overloads.items[i]),
                        entry_signature(arena, overloads.items[i]->entry));
    if (function->instantiate) strs_add_format(arena, &parts, "kernel template %s", function->name);
    PyObject *text = text_or_none(str_format(arena, "<%s>", strs_join(arena, parts, "; ")));
    arena_free(arena);
    return text;
}

// `type` is NULL for a template. A parameter pack is one text for any number of parameters.
static PyObject *describe(const char *kind, const Offer *offer, const Type *type) {
    PyObject *parameters = PyList_New(0);
    size_t texts = offer->parameters.count, count = type ? type->members.count : texts;
    for (size_t i = 0; i < count && texts; i++) {
        ParameterText text = offer->parameters.items[i < texts ? i : texts - 1];
        const Type *parameter = type ? type->members.items[i].type : NULL;
        bool is_written = parameter && parameter->kind == TYPE_POINTER && !parameter->target_is_const;
        list_append(&parameters, Py_BuildValue("NNN", text_or_none(i < texts ? text.name : NULL),
                                               text_or_none(text.text), PyBool_FromLong(is_written)));
    }
    return Py_BuildValue("sNN", kind, text_or_none(type ? NULL : offer->template_head), parameters);
}

static PyObject *get_declarations(PyObject *self, void *unused) {
    (void)unused;
    const Function *function = (Function *)self;
    Arena *arena = arena_new();
    Overloads overloads = all_overloads(arena, function);
    PyObject *all = PyList_New(0);
    EACH(i, overloads) {
        const ProgramEntry *entry = overloads.items[i]->entry;
        list_append(&all, describe(kind_of(overloads.items[i]), entry->offer, entry->type));
    }
    EACH(i, function->templates)
        list_append(&all, describe("kernel template", function->templates.items[i], NULL));
    arena_free(arena);
    return all;
}

static PyObject *get_name(PyObject *self, void *unused) {
    (void)unused;
    return text_or_none(((Function *)self)->name);
}

static PyObject *get_key(PyObject *self, void *unused) {
    (void)unused;
    return Py_NewRef(((Function *)self)->key);
}

static PyObject *get_from_python(PyObject *self, void *name) {
    return call_python("cuweld._signatures", name, Py_BuildValue("(O)", self));
}

static PyObject *overload_alone(const Function *function, size_t place) {
    Function *alone = (Function *)PyType_GenericAlloc(Py_TYPE((const PyObject *)function), 0);
    if (!alone) return NULL;
    alone->part = function->part;
    alone->name = function->name;
    alone->kernels = (Overloads){function->kernels.items + place, 1, 1};
    if (!(alone->key = PyUnicode_FromFormat("%U#%zu", function->key, place))) Py_CLEAR(alone);
    return (PyObject *)alone;
}

static PyObject *get_overloads(PyObject *self, void *unused) {
    (void)unused;
    Function *function = (Function *)self;
    if (function->kernels.count == 1 && !function->instantiate) return PyTuple_Pack(1, self);
    if (!function->overloads) {
        PyObject *list = PyList_New(0);
        EACH(i, function->kernels) list_append(&list, overload_alone(function, i));
        function->overloads = list ? PyList_AsTuple(list) : NULL;
        Py_XDECREF(list);
    }
    return Py_XNewRef(function->overloads);
}

// Code

typedef struct {
    LoadedSymbol *kernel;
    int gpu;
    Strs python_path;
    const char *text;
} Disassembly;

static bool disassemble(Arena *arena, const Machine *machine, void *context, Error *error) {
    Disassembly *work = context;
    work->text = kernel_sass(arena, machine, work->kernel, work->gpu, work->python_path, error);
    return work->text;
}

static PyObject *read_sass(Arena *arena, LoadedSymbol *kernel, Error *error) {
    Request request = {0};
    PyObject *python = call_python("cuweld._loading", "this_python", PyTuple_New(0));
    bool read = python && read_request(arena, python, &request, error);
    Py_XDECREF(python);
    // The job's thread would have another current GPU.
    Disassembly work = {kernel, gpu_current(), request.python_path, NULL};
    return read && run_job(arena, false, disassemble, &work, error) ? text_or_none(work.text) : NULL;
}

static PyObject *read_code_fact(Arena *arena, LoadedSymbol *kernel, const char *fact, Error *error) {
    if (str_equal(fact, "sass")) return read_sass(arena, kernel, error);
    KernelResources resources = {0};
    PyThreadState *thread = PyEval_SaveThread();
    const char *ptx = str_equal(fact, "ptx") ? kernel_ptx(arena, kernel, error) : NULL;
    bool has_resources = !str_equal(fact, "ptx") && kernel_resources(arena, kernel, &resources, error);
    PyEval_RestoreThread(thread);
    if (!has_resources) return ptx ? text_or_none(ptx) : NULL;
    return PyLong_FromSize_t(str_equal(fact, "registers")      ? resources.registers
                             : str_equal(fact, "shared_bytes") ? resources.shared_bytes
                                                               : resources.local_bytes);
}

static PyObject *get_code_fact(PyObject *self, void *fact) {
    const Function *function = (Function *)self;
    const char *name = function->name, *what = fact;
    if (function->kernels.count > 1)
        return PyErr_Format(PyExc_AttributeError, "%s has %zu overloads; ask one, as in %s.overloads[0].%s",
                            name, function->kernels.count, name, what);
    if (!function->kernels.count)
        return function->instantiate
                   ? PyErr_Format(PyExc_AttributeError,
                                  "%s is a template; ask an instance, as in %s[\"float\"].%s", name, name,
                                  what)
                   : PyErr_Format(PyExc_AttributeError, "%s is a host function, and has no %s", name, what);
    Error error = {.arena = &(Arena){0}};
    PyObject *result = read_code_fact(error.arena, function->kernels.items[0], what, &error);
    if (!result) raise_error(&error);
    arena_clear(error.arena);
    return result;
}

#define CODE_FACT(name, text)                                                                                \
    { name, get_code_fact, NULL, text, name }

PyGetSetDef function_facts[] = {
    {"__name__", get_name, NULL, NULL, NULL},
    {"name", get_name, NULL, "With its namespaces and template arguments.", NULL},
    {"__doc__", get_from_python, NULL, NULL, "documentation"},
    {"__signature__", get_from_python, NULL, NULL, "signature"},
    {"_declarations", get_declarations, NULL, NULL, NULL},
    {"_key", get_key, NULL, NULL, NULL},
    {"overloads", get_overloads, NULL, "Each kernel of this name, by itself.", NULL},
    CODE_FACT("registers", "For each thread."),
    CODE_FACT("shared_bytes", "Of static shared memory, for each block."),
    CODE_FACT("local_bytes", "Of stack and spills, for each thread."),
    CODE_FACT("ptx", "Its PTX."),
    CODE_FACT("sass", "Its machine code, as nvdisasm shows it."),
    {0}};
