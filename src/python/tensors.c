#include "python/tensors.h"

#include "python/array_views.h"

// These are on the path of every launch, so torch's C functions are found once and called directly.
static struct {
    PyObject *is_neg, *is_conj, *increment_version, *jit_is_tracing, *count_modes, *fx_globals, *fx_flag;
} torch;

static bool find_hooks(void) {
    static PyObject *hooks;
    if (hooks) return true;
    PyObject *found = call_adapter("torch_hooks", "()");
    if (found &&
        PyArg_ParseTuple(found, "OOOOOOO", &torch.is_neg, &torch.is_conj, &torch.increment_version,
                         &torch.jit_is_tracing, &torch.count_modes, &torch.fx_globals, &torch.fx_flag))
        hooks = found;
    else
        Py_XDECREF(found);
    return hooks;
}

// 1, 0, or -1 if the call raised. Takes the reference.
static int truth_of(PyObject *answer) {
    int result = answer ? answer == Py_True : -1;
    Py_XDECREF(answer);
    return result;
}

static int ask(PyObject *function, PyObject *argument) {
    return truth_of(PyObject_CallFunctionObjArgs(function, argument, NULL));
}

// Every tensor of every launch is asked, so the method's C function is called as it is.
static int is_negated(PyObject *tensor) {
    static PyCFunction method;
    if (!method) {
        PyObject *bound = PyObject_CallMethod(torch.is_neg, "__get__", "(O)", tensor);
        if (bound && PyCFunction_Check(bound) && PyCFunction_GetFlags(bound) == METH_NOARGS)
            method = PyCFunction_GetFunction(bound);
        Py_XDECREF(bound);
        return bound ? ask(torch.is_neg, tensor) : -1;
    }
    return truth_of(method(tensor, NULL));
}

static bool check_not(int answer, const char *complaint) {
    if (answer > 0) PyErr_SetString(PyExc_BufferError, complaint);
    return !answer;
}

bool tensor_check_resolved(PyObject *tensor, bool is_complex) {
    return find_hooks() && check_not(is_negated(tensor), "it is a negated view; call resolve_neg()") &&
           (!is_complex ||
            check_not(ask(torch.is_conj, tensor), "it is a lazy conjugate; call resolve_conj()"));
}

bool tensor_mark_written(PyObject *tensor) {
    PyObject *tensors = find_hooks() ? PyTuple_Pack(1, tensor) : NULL;
    bool done = tensors && ask(torch.increment_version, tensors) >= 0;
    Py_XDECREF(tensors);
    return done;
}

// One that is still being imported has no tracer yet.
static bool has_torch(void) {
    static PyObject *name;
    if (torch.fx_flag) return true;
    if (!name) name = PyUnicode_InternFromString("torch");
    if (name && PyDict_GetItem(PyImport_GetModuleDict(), name) && find_hooks()) return true;
    PyErr_Clear();
    return false;
}

static bool is_positive(PyObject *function) {
    PyObject *answer = PyObject_CallNoArgs(function);
    if (!answer) PyErr_Clear();
    bool result = answer && PyObject_IsTrue(answer);
    Py_XDECREF(answer);
    return result;
}

bool tensors_may_be_traced(PyObject *given, PyObject *named) {
    Traceable most = given && !named ? TRACED_BY_NONE : TRACED_BY_ANY;
    // The first tensor speaks for all: a fake one after it, with no tracer at work, is refused for having no
    // memory.
    for (Py_ssize_t i = 0, count = most ? 0 : Py_SIZE(given); i < count && !most; i++)
        most = argument_traceable(PyTuple_GetItem(given, i));
    return most && has_torch() &&
           (PyDict_GetItem(torch.fx_globals, torch.fx_flag) == Py_True || is_positive(torch.jit_is_tracing) ||
            (most == TRACED_BY_ANY && is_positive(torch.count_modes)));
}
