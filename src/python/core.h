// What the files of cuweld._core share.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "host/job.h"
#include "os/library.h"
#include "project/request.h"

PyObject *text_or_none(const char *text);
// Takes the item, which may be NULL. On failure the list becomes NULL.
void list_append(PyObject **list, PyObject *item);
PyObject *path_list(Strs paths);
// Imports the module and calls its function. Takes the tuple of arguments, which may be NULL after a failure.
PyObject *call_python(const char *module, const char *function, PyObject *arguments);
// Returns NULL. An exception that is already set, such as KeyboardInterrupt, comes first.
PyObject *raise_error(const Error *error);
bool read_strings(Arena *arena, PyObject *list, const char *what, Strs *strings, Error *error);
bool read_request(Arena *arena, PyObject *options, Request *request, Error *error);
// Runs without the GIL, and gives its progress to cuweld._loading; with `redraws`, as a status line where
// there can be one. False if the job failed or Python raised.
bool run_job(Arena *arena, bool redraws, JobWork work, void *context, Error *error);
// The same for a function whose only argument is a request.
bool run_on_request(Arena *arena, PyObject *arguments, Request *request, JobWork work, void *context,
                    Error *error);

// NAME_in gets an arena that lasts for the call. If it returns NULL, its error is raised.
// clang-format off
#define CORE_FUNCTIONS(X) \
    X(build) X(build_extensions) X(survey) X(run_commands) X(copy_for_reload) X(error) X(trial_load) X(terminal_width) \
    X(toolkit_for_torch) X(is_torch_cuda_source) X(has_wrapped_nvcc) X(note_left_to_torch) \
    X(read_project) X(included_files) X(binary_file_name) X(describe_wheel) X(explain_import) X(load_dlls) \
    X(read_variable) X(write_variable)
// clang-format on
#define DECLARE_FUNCTION(name) PyObject *name##_in(Arena *arena, PyObject *arguments, Error *error);
CORE_FUNCTIONS(DECLARE_FUNCTION)

// ISO C has no cast from a function to void *.
static inline void *address_of_function(AnyFunction function) {
    void *address;
    memcpy((void *)&address, (const void *)&function, sizeof address);
    return address;
}

// kernels.c
bool add_kernel_api(PyObject *module);
