// Finds the memory of an array of any library, without copying it.
#pragma once

#include "python/core.h"
#include "runtime/arrays.h"

typedef enum { VIEW_FAILED = -1, VIEW_NO_ARRAY, VIEW_FOUND } ViewResult;

// What a library last named as its current stream, so that the arrays of one call ask once. All zero is
// empty.
typedef struct {
    const struct DlExchange *api;
    int gpu;
    void *stream;
} KnownStream;

typedef struct {
    Array array;
    PyObject *owner;     // NULL, or a new reference that keeps the view valid
    PyObject *object;    // borrowed: what was viewed, without a cuweld.pointer around it
    bool is_tensor;      // torch's
    bool is_placeholder; // it stands for an array that a tracer has yet to make
} ArrayView;

// Who could be tracing a call, judged by the type of one argument.
typedef enum {
    TRACED_BY_NONE,     // a number, or an array of another library
    TRACED_BY_RECORDER, // a plain tensor, which only a tracer that records real calls cares for
    TRACED_BY_ANY       // all else: it may be fake, or hold something that is
} Traceable;

Traceable argument_traceable(PyObject *object);
// VIEW_FAILED leaves an exception set. `array` holds only with VIEW_FOUND, but for its `as_is`.
ViewResult array_view(PyObject *object, KnownStream *current, ArrayView *view);
// The name of a dtype that a library has added to NumPy's, such as "bfloat16"; else NULL.
const char *added_dtype_name(Arena *arena, PyObject *object);

// Calls a function of cuweld._arrays, which knows each library's ways. `format` is Py_BuildValue's, for a
// tuple.
PyObject *call_adapter(const char *function, const char *format, ...);
// CUDA has two handles for the default stream.
static inline void *plain_stream(void *stream) { return (uintptr_t)stream == 1 ? NULL : stream; }
