// What torch has to be asked and told about a call that it cannot see. Each leaves an exception set if it
// returns false.
#pragma once

#include "python/core.h"

// Torch negates and conjugates views lazily, and its export does not say so.
bool tensor_check_resolved(PyObject *tensor, bool is_complex);
// Raises its version, so that autograd refuses a gradient that needs the old values.
bool tensor_mark_written(PyObject *tensor);
// Whether one of torch's tracers or modes may be at work, so that cuweld._tracing must look at a call with
// these arguments. Either may be NULL. It never imports torch, and never raises.
bool tensors_may_be_traced(PyObject *given, PyObject *named);
