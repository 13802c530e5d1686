#include "python/rehearsal.h"

#include "runtime/xla.h"

typedef PyObject *(*Finish)(const KernelLaunch *launch, LoadedSymbol *kernel, const Arguments *arguments,
                            Error *error);

static PyObject *rehearse(PyObject *self, PyObject *given, PyObject *named, Finish finish) {
    const KernelLaunch *launch = (KernelLaunch *)self;
    Error error = {.arena = &(Arena){0}};
    Arguments arguments = {.given = given, .named = named, .rehearses = true};
    LoadedSymbol *kernel = arguments_pack(&arguments, launch->function->kernels, &error);
    PyObject *result = kernel ? finish(launch, kernel, &arguments, &error) : NULL;
    packer_end(&arguments.packer);
    if (!result) raise_error(&error);
    arena_clear(error.arena);
    return result;
}

static PyObject *list_written(const KernelLaunch *launch, LoadedSymbol *kernel, const Arguments *arguments,
                              Error *error) {
    (void)launch, (void)kernel, (void)error;
    PyObject *written = PyList_New(0);
    EACH(i, arguments->packer.placeholders) {
        const Placeholder *placeholder = &arguments->packer.placeholders.items[i];
        if (placeholder->operand.written)
            list_append(&written, PyObject_GetAttrString(placeholder->object, "index"));
    }
    return written;
}

PyObject *rehearse_for_torch(PyObject *launch, PyObject *given, PyObject *named) {
    return rehearse(launch, given, named, list_written);
}

static bool add_slot(const ProgramEntry *entry, const Placeholder *placeholder, const char *values,
                     XlaSlots *slots, Error *error) {
    const Operand *operand = &placeholder->operand;
    PyObject *index = PyObject_GetAttrString(placeholder->object, "index");
    XlaSlot slot = {index ? PyLong_AsLongLong(index) : 0,
                    operand->parameter,
                    (size_t)((char *)operand->slot - values),
                    operand->array,
                    placeholder->number,
                    operand->written};
    Py_XDECREF(index);
    PUSH(error->arena, slots, slot);
    if (!slot.written || slot.buffer < 0) return !PyErr_Occurred();
    parameter_fail(entry, slot.parameter, "has a pointer that is not const, and JAX's arrays are immutable",
                   error);
    return error_hint(error, "make the pointer const, or a parameter of its own that `out` describes");
}

static PyObject *describe_for_xla(const KernelLaunch *launch, LoadedSymbol *kernel,
                                  const Arguments *arguments, Error *error) {
    const Packer *packer = &arguments->packer;
    XlaSlots slots = {0};
    EACH(i, packer->operands) {
        if (!packer->operands.items[i].array.data) continue;
        parameter_fail(kernel->entry, packer->operands.items[i].parameter,
                       "is given memory that is not JAX's", error);
        return NULL;
    }
    EACH(i, packer->placeholders) {
        if (!add_slot(kernel->entry, &packer->placeholders.items[i], arguments->values, &slots, error))
            return NULL;
    }
    Bytes attribute = xla_describe_launch(error->arena, kernel, &launch->shape, arguments->values, slots);
    return PyBytes_FromStringAndSize(attribute.data, (Py_ssize_t)attribute.size);
}

PyObject *rehearse_for_xla(PyObject *launch, PyObject *given, PyObject *named) {
    return rehearse(launch, given, named, describe_for_xla);
}
