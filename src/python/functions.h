// cuweld._core.Function, and how it is subscripted and called.
#pragma once

#include "python/function_objects.h"

bool add_function_types(PyObject *module);
// `instantiate` is None, or gives the Function for the arguments of a template.
PyObject *function_new(Part *part, const char *name, PyObject *instantiate);
// Takes two Python functions, and makes them what looking up Function.__getitem__ and Launch.__call__ finds.
PyObject *show_to_dynamo(PyObject *module, PyObject *arguments);
