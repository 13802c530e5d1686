// Methods of a launch that check its arguments and launch nothing. Placeholders of cuweld._arrays stand for
// the arrays that a tracer has yet to make.
#pragma once

#include "python/function_objects.h"

// The `index` of each placeholder that the kernel may write to.
PyObject *rehearse_for_torch(PyObject *launch, PyObject *given, PyObject *named);
// The attribute for runtime/xla.h. A placeholder's `index` is its buffer there.
PyObject *rehearse_for_xla(PyObject *launch, PyObject *given, PyObject *named);
