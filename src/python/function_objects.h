// The objects behind cuweld._core.Function and its launches.
#pragma once

#include "python/arguments.h"

// All the kernels, host functions and templates of one name.
typedef struct {
    PyObject_HEAD Part *part;
    const char *name; // this and the lists live in the part's arena
    Overloads kernels, host_functions;
    VEC(const Offer *) templates;
    PyObject *instantiate, *instances; // NULL unless it has templates
    PyObject *key;                     // names it in any process that has loaded the same build
    PyObject *overloads;               // a Function for each kernel, once that is asked for
} Function;

// What `function[grid, block]` gives.
typedef struct {
    PyObject_HEAD Function *function;
    PyObject *subscript;
    Shape shape;
    bool has_stream;
    void *stream;
} KernelLaunch;
