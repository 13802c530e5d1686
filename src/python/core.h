// What the files of cuweld._core share.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "host/job.h"
#include "project/request.h"

PyObject *text_or_none(const char *text);
// Takes the item, which may be NULL. On failure the list becomes NULL.
void list_append(PyObject **list, PyObject *item);
PyObject *path_list(Strs paths);
// Returns NULL. An exception that is already set, such as KeyboardInterrupt, comes first.
PyObject *raise_error(const Error *error);
bool read_strings(Arena *arena, PyObject *list, const char *what, Strs *strings, Error *error);
bool read_request(Arena *arena, PyObject *options, Request *request, Error *error);
// Runs without the GIL, and gives its progress to `write`. False if the job failed or Python raised.
bool run_job(Arena *arena, PyObject *write, int width, JobWork work, void *context, Error *error);
// The same for arguments that are a request and `write`. False with an exception set.
bool run_on_request(Arena *arena, PyObject *arguments, Request *request, JobWork work, void *context);

// packaging.c
PyObject *read_project_in(Arena *arena, PyObject *arguments);
PyObject *included_files_in(Arena *arena, PyObject *arguments);
PyObject *binary_file_name_in(Arena *arena, PyObject *arguments);
PyObject *describe_wheel_in(Arena *arena, PyObject *arguments);
PyObject *explain_import_in(Arena *arena, PyObject *arguments);
PyObject *load_dlls_in(Arena *arena, PyObject *arguments);

// kernels.c
bool add_kernel_api(PyObject *module);
