// What a Function tells about itself: its name, its parameters, and a kernel's resources and code.
#pragma once

#include "python/function_objects.h"

extern PyGetSetDef function_facts[];
PyObject *function_repr(PyObject *self);
