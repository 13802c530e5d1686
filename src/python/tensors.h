// What torch has to be asked and told about a call that it cannot see. Each leaves an exception set if it
// returns false.
#pragma once

#include "python/core.h"

// Torch negates and conjugates views lazily, and its export does not say so.
bool tensor_check_resolved(PyObject *tensor, bool is_complex);
// Raises its version, so that autograd refuses a gradient that needs the old values.
bool tensor_mark_written(PyObject *tensor);
// `*tracer` is NULL, or names what is recording this thread's operations and would miss the call.
bool tensors_find_tracer(const char **tracer);
