#include "python/tensors.h"

#include "python/array_views.h"

// These are on the path of every launch, so torch's C functions are found once and called directly.
static struct {
    PyObject *is_neg, *is_conj, *increment_version, *jit_is_tracing, *fx_globals, *fx_flag;
} torch;

static bool find_hooks(void) {
    static PyObject *hooks;
    if (hooks) return true;
    PyObject *found = call_adapter("torch_hooks", "()");
    if (found && PyArg_ParseTuple(found, "OOOOOO", &torch.is_neg, &torch.is_conj, &torch.increment_version,
                                  &torch.jit_is_tracing, &torch.fx_globals, &torch.fx_flag))
        hooks = found;
    else
        Py_XDECREF(found);
    return hooks;
}

// 1, 0, or -1 if it raised. `argument` may be NULL.
static int ask(PyObject *function, PyObject *argument) {
    PyObject *answer = PyObject_CallFunctionObjArgs(function, argument, NULL);
    int result = answer ? answer == Py_True : -1;
    Py_XDECREF(answer);
    return result;
}

static bool check_not(PyObject *question, PyObject *tensor, const char *complaint) {
    int answer = ask(question, tensor);
    if (answer > 0) PyErr_SetString(PyExc_BufferError, complaint);
    return !answer;
}

bool tensor_check_resolved(PyObject *tensor, bool is_complex) {
    return find_hooks() && check_not(torch.is_neg, tensor, "it is a negated view; call resolve_neg()") &&
           (!is_complex || check_not(torch.is_conj, tensor, "it is a lazy conjugate; call resolve_conj()"));
}

bool tensor_mark_written(PyObject *tensor) {
    PyObject *tensors = find_hooks() ? PyTuple_Pack(1, tensor) : NULL;
    bool done = tensors && ask(torch.increment_version, tensors) >= 0;
    Py_XDECREF(tensors);
    return done;
}

bool tensors_find_tracer(const char **tracer) {
    *tracer = NULL;
    int by_jit = find_hooks() ? ask(torch.jit_is_tracing, NULL) : -1;
    if (by_jit < 0) return false;
    if (!by_jit && PyDict_GetItem(torch.fx_globals, torch.fx_flag) == Py_False) return true;
    // The flag is the whole process's, and neither tracer looks inside an operation that it has recorded.
    PyObject *answer = call_adapter("torch_tracer_misses", "()");
    if (answer == Py_True) *tracer = by_jit ? "torch.jit.trace" : "make_fx or torch.export";
    Py_XDECREF(answer);
    return answer;
}
