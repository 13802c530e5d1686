// The functions of cuweld._core that load bare kernels and reach their variables.
#include "base/path.h"
#include "binary/kernel_file.h"
#include "kernels/instances.h"
#include "kernels/kernel_load.h"
#include "kernels/saved_program.h"
#include "os/files.h"
#include "python/functions.h"
#include "python/values.h"
#include "runtime/staging.h"
#include "runtime/xla.h"

#define PART_CAPSULE "cuweld.part"
#define VARIABLE_CAPSULE "cuweld.variable"

// Takes over the reference.
static bool put(PyObject *dict, const char *key, PyObject *value) {
    PyObject *name = value ? text_or_none(key) : NULL;
    bool done = name && PyDict_SetItem(dict, name, value) == 0;
    Py_XDECREF(name);
    Py_XDECREF(value);
    return done;
}

// `binder(part, name)` gives what makes the instances of a template.
static bool add_template(PyObject *members, Part *part, const char *name, PyObject *binder) {
    PyObject *instantiate =
        PyObject_CallFunction(binder, "NN", PyCapsule_New(part, PART_CAPSULE, NULL), text_or_none(name));
    bool added = instantiate && put(members, name, function_new(part, name, instantiate));
    Py_XDECREF(instantiate);
    return added;
}

// As jax.ffi.register_ffi_target takes it.
static PyObject *handler_capsule(LoadedSymbol *handler, Error *error) {
    Placement *placement = symbol_place(handler, NULL, error);
    return PyCapsule_New(placement->handle, NULL, NULL);
}

static PyObject *member_for(Part *part, LoadedSymbol *symbol) {
    switch (symbol->entry->offer->kind) {
    case OFFERS_VARIABLE: return Py_BuildValue("(N)", PyCapsule_New(symbol, VARIABLE_CAPSULE, NULL));
    case OFFERS_HANDLER: return handler_capsule(symbol, &(Error){.arena = part->arena});
    default: return function_new(part, symbol->entry->name, Py_None);
    }
}

// By full name: a Function, a handler's capsule, or a tuple of a variable's capsule.
static PyObject *members_of(Part *part, PyObject *binder) {
    PyObject *members = PyDict_New();
    bool added = members;
    EACH(i, part->program.entries) {
        const ProgramEntry *entry = &part->program.entries.items[i];
        if (added && entry->type && !entry->arguments)
            added = put(members, entry->name, member_for(part, &part->symbols[i]));
    }
    // A template's Function holds the plain overloads of its name too, and so replaces theirs.
    EACH(i, part->program.sources->files) {
        Offers offers = part->program.sources->files.items[i].declarations.offers;
        EACH(j, offers) {
            if (added && offers.items[j].template_head)
                added = add_template(members, part, offer_full_name(part->arena, &offers.items[j]), binder);
        }
    }
    if (!added) Py_CLEAR(members);
    return members;
}

static PyObject *give_up(Arena *arena, const Error *error) {
    raise_error(error);
    arena_free(arena);
    return NULL;
}

// Reading a built file takes no job, and so no cache folder.
static bool make_program(Arena *arena, KernelJob *job, Error *error) {
    Strs sources = job->request->sources;
    if (sources.count != 1 || !str_ends(sources.items[0], KERNEL_FILE_SUFFIX))
        return run_job(arena, true, kernel_load_job, job, error);
    const char *cwd = os_current_folder(arena);
    return program_restore(arena, path_absolute(arena, cwd ? cwd : "/", sources.items[0]), &job->program,
                           error);
}

static PyObject *load_kernels(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *options, *loaded, *binder;
    int verbose;
    if (!PyArg_ParseTuple(arguments, "O!O!Op", &PyDict_Type, &options, &PyDict_Type, &loaded, &binder,
                          &verbose))
        return NULL;
    Arena *arena = arena_new();
    Error error = {.arena = arena};
    Request request = {0};
    KernelJob job = {.request = &request, .options = {.verbose = verbose}, .driver = gpu_facts(arena)};
    if (!read_request(arena, options, &request, &error) || !make_program(arena, &job, &error))
        return give_up(arena, &error);
    const char *identity = digest_hex(arena, job.program.identity);
    bool is_new = !PyDict_GetItemString(loaded, identity);
    Part *part = is_new ? part_load(arena, &job.program, NULL, &error) : NULL;
    if (is_new && !part) return give_up(arena, &error);
    PyObject *result = Py_BuildValue("sNNN", identity, text_or_none(job.program.sources->inputs.name),
                                     text_or_none(program_json(arena, &job.program)),
                                     part ? members_of(part, binder) : PyDict_New());
    if (!part) arena_free(arena);
    return result;
}

static PyObject *instantiate(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    const char *name, *text;
    int verbose;
    if (!PyArg_ParseTuple(arguments, "Ossp", &capsule, &name, &text, &verbose)) return NULL;
    Part *base = PyCapsule_GetPointer(capsule, PART_CAPSULE);
    if (!base) return NULL;
    Arena *arena = arena_new();
    Error error = {.arena = arena};
    KernelJob job = {.options = {.verbose = verbose},
                     .driver = gpu_facts(arena),
                     .base = &base->program,
                     .instance = {str_copy(arena, name), str_copy(arena, text)}};
    for (Part *part = base; part; part = part->next) {
        const ProgramEntry *built = program_find_instance(arena, &part->program, &job.instance);
        if (!built) continue;
        arena_free(arena);
        return function_new(part, built->name, Py_None);
    }
    if (base->program.file) program_refuse_instance(arena, &base->program, &job.instance, &error);
    if (base->program.file || !run_job(arena, true, kernel_load_job, &job, &error))
        return give_up(arena, &error);
    Part *part = part_load(arena, &job.program, base->module, &error);
    if (!part) return give_up(arena, &error);
    return function_new(part, LAST(job.program.entries).name, Py_None);
}

// Variables

// For an array of numbers, its bytes with their dtype and shape; else the value and two Nones.
static PyObject *describe_values(Arena *arena, const Type *type, const char *values) {
    PyObject *shape = PyList_New(0);
    const Type *item = type;
    for (; item->kind == TYPE_ARRAY; item = item->target)
        list_append(&shape, PyLong_FromSize_t(item->length));
    if (item != type && kind_is_number(item->kind) && item->kind != TYPE_BFLOAT)
        return Py_BuildValue("NsN", PyByteArray_FromStringAndSize(values, (Py_ssize_t)type->size),
                             number_name(arena, item->kind, item->size), shape);
    Py_XDECREF(shape);
    return Py_BuildValue("NOO", unpack_value(type, values), Py_None, Py_None);
}

PyObject *read_variable_in(Arena *arena, PyObject *arguments, Error *error) {
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "O", &capsule)) return NULL;
    LoadedSymbol *variable = PyCapsule_GetPointer(capsule, VARIABLE_CAPSULE);
    if (!variable) return NULL;
    char *values = arena_alloc(arena, variable->entry->type->size);
    PyThreadState *thread = PyEval_SaveThread();
    bool read = variable_read(variable, values, error);
    PyEval_RestoreThread(thread);
    return read ? describe_values(arena, variable->entry->type, values) : NULL;
}

// An array that is laid out as the variable is goes as it is, from any memory. Others go item by item.
static const char *values_for(Packer *packer, const LoadedSymbol *variable, PyObject *object,
                              const char **values) {
    const Type *type = variable->entry->type;
    bool on_cpu = variable->part->program.sources->on_cpu;
    ArrayView view = {0};
    bool is_array = type->kind == TYPE_ARRAY && array_view(object, &(KnownStream){0}, &view) == VIEW_FOUND;
    Array array = view.array;
    if (view.owner) PUSH(packer->arena, &packer->owners, view.owner);
    if (PyErr_Occurred())
        return str_format(packer->arena, "cannot take this array: %s", take_exception(packer->arena));
    if (is_array && array_holds(&array, type) && array.contiguous && !(array.on_gpu && on_cpu)) {
        *values = array.data;
        return array_bytes(&array) == type->size ? NULL
                                                 : str_format(packer->arena, "takes %zu items, not %zu",
                                                              type->size / array.item_size, array.count);
    }
    char *packed = arena_alloc(packer->arena, type->size);
    *values = packed;
    const char *problem = pack_value(packer, type, object, packed);
    EACH(i, packer->operands) {
        if (!problem && packer->operands.items[i].array.on_gpu == on_cpu)
            problem = on_cpu ? "cannot point to a GPU's array" : "cannot point to a host array";
    }
    return problem;
}

PyObject *write_variable_in(Arena *arena, PyObject *arguments, Error *error) {
    PyObject *capsule, *object;
    if (!PyArg_ParseTuple(arguments, "OO", &capsule, &object)) return NULL;
    LoadedSymbol *variable = PyCapsule_GetPointer(capsule, VARIABLE_CAPSULE);
    if (!variable) return NULL;
    Packer packer;
    packer_begin(&packer, arena);
    const char *values = NULL, *problem = values_for(&packer, variable, object, &values);
    PyThreadState *thread = PyEval_SaveThread();
    bool written = problem ? parameter_fail(variable->entry, 0, problem, error)
                           : variable_write(variable, values, error);
    PyEval_RestoreThread(thread);
    packer_end(&packer);
    return written ? PyBool_FromLong(packer.operands.count != 0) : NULL;
}

static PyObject *release_memory(PyObject *module, PyObject *nothing) {
    (void)module, (void)nothing;
    PyThreadState *thread = PyEval_SaveThread();
    staging_release_memory();
    PyEval_RestoreThread(thread);
    Py_RETURN_NONE;
}

static PyObject *names_dtype(PyObject *module, PyObject *name) {
    (void)module;
    const char *text = PyUnicode_AsUTF8AndSize(name, NULL);
    return text ? PyBool_FromLong(is_dtype_name(text)) : NULL;
}

static PyObject *launch_handler(PyObject *module, PyObject *on_gpu) {
    (void)module;
    return PyCapsule_New(address_of_function(xla_handler(on_gpu == Py_True)), NULL, NULL);
}

bool add_kernel_api(PyObject *module) {
    static PyMethodDef methods[] = {{"load_kernels", load_kernels, METH_VARARGS, NULL},
                                    {"instantiate", instantiate, METH_VARARGS, NULL},
                                    {"names_dtype", names_dtype, METH_O, NULL},
                                    {"xla_handler", launch_handler, METH_O, NULL},
                                    {"show_to_dynamo", show_to_dynamo, METH_VARARGS, NULL},
                                    {"release_memory", release_memory, METH_NOARGS, NULL},
                                    {0}};
    return PyModule_AddFunctions(module, methods) == 0 && add_function_types(module);
}
