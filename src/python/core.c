// cuweld._core: the C library as Python calls it. python/cuweld/_core.pyi describes the functions.
#include "python/core.h"

#include "base/env.h"
#include "cache/recording.h"
#include "driver/build.h"
#include "driver/progress.h"
#include "driver/recorded/recorder.h"
#include "driver/reload.h"
#include "driver/torch/commands.h"
#include "driver/torch/compiler_variables.h"
#include "driver/torch/conventions.h"
#include "kernels/extensions.h"
#include "os/system.h"
#include "plan/frameworks/torch_paths.h"
#include "project/project.h"
#include "toolchain/choose/choose.h"

static PyObject *error_type;

// Compilers write whatever bytes they like, and the result must be printable.
PyObject *text_or_none(const char *text) {
    if (!text) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

void list_append(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item) < 0)) Py_CLEAR(*list);
    Py_XDECREF(item);
}

PyObject *path_list(Strs paths) {
    PyObject *list = PyList_New(0);
    EACH(i, paths) list_append(&list, PyUnicode_DecodeFSDefault(paths.items[i]));
    return list;
}

PyObject *call_python(const char *module, const char *function, PyObject *arguments) {
    PyObject *imported = arguments ? PyImport_ImportModule(module) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, arguments) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(arguments);
    return result;
}

static PyObject *exception_from(const Error *error) {
    PyObject *exception = PyObject_CallFunction(error_type, "N", text_or_none(error_text(error)));
    const char *names[] = {"code", "hint", "output"};
    const char *values[] = {error_code_name(error->code), error->hint, error->output};
    for (size_t i = 0; exception && i < COUNT_OF(names); i++) {
        PyObject *value = text_or_none(values[i]);
        if (!value || PyObject_SetAttrString(exception, names[i], value) < 0) Py_CLEAR(exception);
        Py_XDECREF(value);
    }
    return exception;
}

PyObject *raise_error(const Error *error) {
    PyObject *exception = PyErr_Occurred() ? NULL : exception_from(error);
    if (exception) PyErr_SetObject(error_type, exception);
    Py_XDECREF(exception);
    return NULL;
}

// The text of a str, bytes, path, bool or int.
static const char *option_text(Arena *arena, const char *key, PyObject *value, Error *error) {
    if (PyLong_Check(value)) {
        long number = PyLong_AsLong(value);
        return PyErr_Occurred() ? NULL : str_format(arena, "%ld", number);
    }
    PyObject *bytes = NULL;
    if (!PyUnicode_FSConverter(value, (void *)&bytes)) {
        PyErr_Clear();
        PyObject *shown = PyUnicode_FromFormat("%A", value);
        const char *text = shown ? PyUnicode_AsUTF8AndSize(shown, NULL) : NULL;
        if (text) fail(error, ERR_USAGE, "%s cannot be %.200s", key, text);
        Py_XDECREF(shown);
        return NULL;
    }
    const char *text = str_copy(arena, PyBytes_AsString(bytes));
    Py_DECREF(bytes);
    return text;
}

static bool read_value(Arena *arena, Request *request, const char *key, PyObject *value, Error *error) {
    if (value == Py_None) return true;
    if (PyList_Check(value)) {
        for (Py_ssize_t i = 0; i < PyList_Size(value); i++) {
            if (!read_value(arena, request, key, PyList_GetItem(value, i), error)) return false;
        }
        return true;
    }
    if (str_equal(key, "text")) {
        const char *name, *content;
        Py_ssize_t size;
        return PyArg_ParseTuple(value, "ss#", &name, &content, &size) &&
               request_add_text(arena, request, name, (Bytes){content, (size_t)size}, error);
    }
    if (str_equal(key, "setting")) {
        Setting setting;
        if (!PyArg_ParseTuple(value, "sO", &setting.key, &value)) return false;
        setting.value = option_text(arena, setting.key, value, error);
        return setting.value && settings_apply(arena, (Settings){&setting, 1, 1}, request, error);
    }
    const char *text = option_text(arena, key, value, error);
    return text && request_set(arena, request, key, text, error);
}

bool read_request(Arena *arena, PyObject *options, Request *request, Error *error) {
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(options, &at, &key, &value);) {
        const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
        if (!name || !read_value(arena, request, name, value, error)) return false;
    }
    return true;
}

typedef struct {
    PyThreadState *thread;
    PyObject *loading;
    Progress progress;
} Console;

static bool write_text(const Console *console, const char *text) {
    if (!*text) return true;
    PyObject *result = PyObject_CallMethod(console->loading, "write_progress", "N", text_or_none(text));
    Py_XDECREF(result);
    return result;
}

static bool hear(void *context, Event event) {
    Console *console = context;
    const char *text = progress_text(&console->progress, event);
    PyEval_RestoreThread(console->thread);
    bool goes_on = PyErr_CheckSignals() == 0 && write_text(console, text);
    console->thread = PyEval_SaveThread();
    return goes_on;
}

bool run_job(Arena *arena, bool redraws, JobWork work, void *context, Error *error) {
    static PyObject *loading;
    if (!loading && !(loading = PyImport_ImportModule("cuweld._loading"))) return false;
    PyObject *width = redraws ? PyObject_CallMethod(loading, "status_width", NULL) : PyLong_FromLong(0);
    if (!width) return false;
    Console console = {.loading = loading,
                       .progress = {.out = {.arena = arena_new()}, .width = (int)PyLong_AsLong(width)}};
    Py_DECREF(width);
    console.thread = PyEval_SaveThread();
    bool succeeded = job_run(arena, (Listener){hear, &console}, work, context, error);
    PyEval_RestoreThread(console.thread);
    if (!PyErr_Occurred() && !write_text(&console, progress_end(&console.progress))) succeeded = false;
    arena_free(console.progress.out.arena);
    return succeeded;
}

bool run_on_request(Arena *arena, PyObject *arguments, Request *request, JobWork work, void *context,
                    Error *error) {
    PyObject *options;
    return PyArg_ParseTuple(arguments, "O!", &PyDict_Type, &options) &&
           read_request(arena, options, request, error) && run_job(arena, false, work, context, error);
}

static PyObject *describe_built(Arena *arena, const Built *built) {
    const char *ldflags = strs_join(arena, built->request.ldflags, " ");
    bool uses_origin = strstr(ldflags, "$ORIGIN") || strstr(ldflags, "${ORIGIN}");
    return Py_BuildValue("{sNsNsNsNsNsNsNsNsN}", "uses_origin", PyBool_FromLong(uses_origin), "dll_dirs",
                         path_list(built->plan.dll_dirs), "name", PyUnicode_DecodeFSDefault(built->plan.name),
                         "binary", PyUnicode_DecodeFSDefault(built->outcome.binary), "path",
                         PyUnicode_DecodeFSDefault(built->path), "uses_torch",
                         PyBool_FromLong(built->inputs.needs.uses_torch), "uses_nanobind",
                         PyBool_FromLong(built->inputs.needs.binding == BINDING_NANOBIND), "registers_ops",
                         PyBool_FromLong(built->outcome.registers_ops), "op_namespaces",
                         path_list(built->outcome.op_namespaces));
}

static bool read_build_job(Arena *arena, PyObject *arguments, BuildJob *job, Error *error) {
    PyObject *list;
    int verbose;
    if (!PyArg_ParseTuple(arguments, "O!pi", &PyList_Type, &list, &verbose, &job->options.jobs)) return false;
    job->options.verbose = verbose;
    job->count = (size_t)PyList_Size(list);
    Request *requests = NEW_ARRAY(arena, Request, job->count);
    job->requests = requests;
    for (size_t i = 0; i < job->count; i++) {
        if (!read_request(arena, PyList_GetItem(list, (Py_ssize_t)i), &requests[i], error)) return false;
    }
    return true;
}

static const char *module_suffix(Arena *arena, Error *error) {
    PyObject *suffixes = call_python("_imp", "extension_suffixes", PyTuple_New(0));
    PyObject *first = suffixes ? PyList_GetItem(suffixes, 0) : NULL;
    const char *suffix = first ? option_text(arena, "a suffix", first, error) : NULL;
    Py_XDECREF(suffixes);
    return suffix;
}

PyObject *build_in(Arena *arena, PyObject *arguments, Error *error) {
    BuildJob job = {.options.module_suffix = module_suffix(arena, error)};
    if (!job.options.module_suffix || !read_build_job(arena, arguments, &job, error) ||
        !run_job(arena, true, torch_aware_build_job, &job, error))
        return NULL;
    PyObject *results = PyList_New(0);
    for (size_t i = 0; results && i < job.count; i++)
        list_append(&results, describe_built(arena, &job.built[i]));
    return results;
}

PyObject *build_extensions_in(Arena *arena, PyObject *arguments, Error *error) {
    ExtensionsJob job = {0};
    if (!read_build_job(arena, arguments, &job.build, error) ||
        !run_job(arena, true, extensions_job, &job, error))
        return NULL;
    PyObject *results = PyList_New(0);
    for (size_t i = 0; i < job.build.count; i++)
        list_append(&results, Py_BuildValue("NN", text_or_none(extension_json(arena, &job.results[i])),
                                            path_list(job.results[i].files)));
    return results;
}

bool read_strings(Arena *arena, PyObject *list, const char *what, Strs *strings, Error *error) {
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
        const char *text = option_text(arena, what, PyList_GetItem(list, i), error);
        if (!text) return false;
        strs_add(arena, strings, text);
    }
    return true;
}

PyObject *run_commands_in(Arena *arena, PyObject *arguments, Error *error) {
    PyObject *options, *lines;
    int has_ninja, verbose;
    CommandsJob job = {0};
    if (!PyArg_ParseTuple(arguments, "O!O!pp", &PyDict_Type, &options, &PyList_Type, &lines, &has_ninja,
                          &verbose))
        return NULL;
    job.has_ninja = has_ninja;
    job.options.verbose = verbose;
    if (!read_request(arena, options, &job.request, error) ||
        !read_strings(arena, lines, "a command", &job.lines, error) ||
        !run_job(arena, true, commands_job, &job, error))
        return NULL;
    return PyBool_FromLong(!job.left_to_ninja);
}

static bool warn_if_recording(Arena *arena, const Machine *machine, void *name, Error *error) {
    (void)error;
    if (env_get(machine->env, RECORD_VARIABLE))
        warn_unrecorded(arena, machine, name,
                        "torch's own builder makes its commands, and needs the compilers for that");
    return true;
}

PyObject *note_left_to_torch_in(Arena *arena, PyObject *arguments, Error *error) {
    char *name;
    if (!PyArg_ParseTuple(arguments, "s", &name) || !run_job(arena, false, warn_if_recording, name, error))
        return NULL;
    Py_RETURN_NONE;
}

PyObject *copy_for_reload_in(Arena *arena, PyObject *arguments, Error *error) {
    PyObject *binary, *others;
    ReloadJob job = {0};
    if (!PyArg_ParseTuple(arguments, "OO!i", &binary, &PyList_Type, &others, &job.serial)) return NULL;
    job.binary = option_text(arena, "a path", binary, error);
    if (!job.binary || !read_strings(arena, others, "a path", &job.others, error) ||
        !run_job(arena, false, reload_job, &job, error))
        return NULL;
    return PyUnicode_DecodeFSDefault(job.copy);
}

typedef struct {
    Request request;
    Toolchain toolchain;
    Strs include_dirs, library_dirs;
} Choice;

static bool choose(Arena *arena, const Machine *machine, void *context, Error *error) {
    Choice *choice = context;
    const Request *request = &choice->request;
    Needs needs = {.cuda = request->cuda,
                   .python = request->python,
                   .python_search_path = request->python_path,
                   .uses_cuda = true,
                   .compiles_cuda = request->with_cuda,
                   .uses_torch = true,
                   .torch_conventions = true};
    if (!toolchain_choose(arena, machine, &needs, &choice->toolchain, error)) return false;
    choice->include_dirs = torch_cuda_include_dirs(arena, machine, &choice->toolchain, request->cudnn);
    choice->library_dirs = torch_cuda_library_dirs(arena, machine, &choice->toolchain, request->cudnn);
    return true;
}

PyObject *toolkit_for_torch_in(Arena *arena, PyObject *arguments, Error *error) {
    Choice choice = {0};
    if (!run_on_request(arena, arguments, &choice.request, choose, &choice, error)) return NULL;
    return Py_BuildValue(
        "{sNsNsNsNsN}", "arch_flags", path_list(arch_nvcc_flags(arena, choice.toolchain.archs)), "notes",
        path_list(choice.toolchain.notes), "root", PyUnicode_DecodeFSDefault(choice.toolchain.toolkit->root),
        "include_dirs", path_list(choice.include_dirs), "library_dirs", path_list(choice.library_dirs));
}

PyObject *is_torch_cuda_source_in(Arena *arena, PyObject *arguments, Error *error) {
    PyObject *value;
    if (!PyArg_ParseTuple(arguments, "O", &value)) return NULL;
    const char *path = option_text(arena, "a source", value, error);
    return path ? PyBool_FromLong(torch_is_cuda_source(path)) : NULL;
}

PyObject *has_wrapped_nvcc_in(Arena *arena, PyObject *arguments, Error *error) {
    (void)arguments, (void)error;
    return PyBool_FromLong(torch_nvcc_is_wrapped(arena, os_environment(arena)));
}

PyObject *error_in(Arena *arena, PyObject *arguments, Error *error) {
    (void)arena;
    const char *code;
    if (!PyArg_ParseTuple(arguments, "sszz", &code, &error->message, &error->output, &error->hint))
        return NULL;
    error->code = error_code_named(code);
    return error->code ? exception_from(error)
                       : PyErr_Format(PyExc_ValueError, "%s is not in the error table", code);
}

PyObject *trial_load_in(Arena *arena, PyObject *arguments, Error *error) {
    (void)error;
    PyObject *path;
    if (!PyArg_ParseTuple(arguments, "O&", PyUnicode_FSConverter, &path)) return NULL;
    const char *last_words = "";
    bool survives = os_survives_loading(arena, PyBytes_AsString(path), &last_words);
    Py_DECREF(path);
    return text_or_none(survives ? NULL : last_words);
}

PyObject *terminal_width_in(Arena *arena, PyObject *arguments, Error *error) {
    (void)arena, (void)arguments, (void)error;
    return PyLong_FromLong(os_terminal_width());
}

#define DEFINE_ENTRY(name)                                                                                   \
    static PyObject *name##_entry(PyObject *module, PyObject *arguments) {                                   \
        (void)module;                                                                                        \
        Error error = {.arena = &(Arena){0}};                                                                \
        PyObject *result = name##_in(error.arena, arguments, &error);                                        \
        if (!result) raise_error(&error);                                                                    \
        arena_clear(error.arena);                                                                            \
        return result;                                                                                       \
    }
CORE_FUNCTIONS(DEFINE_ENTRY)

#define METHOD(name) {#name, name##_entry, METH_VARARGS, NULL},
static PyMethodDef methods[] = {CORE_FUNCTIONS(METHOD){0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "cuweld._core", .m_size = -1,
                                 .m_methods = methods};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *defaults = Py_BuildValue("{sssOsO}", "code", "", "hint", Py_None, "output", Py_None);
    if (!defaults) return NULL;
    error_type = PyErr_NewExceptionWithDoc(
        "cuweld.Error", "A failure, with a stable `code`, a `hint` and the compiler's `output`.", NULL,
        defaults);
    Py_DECREF(defaults);
    PyObject *module = error_type ? PyModule_Create(&definition) : NULL;
    if (module &&
        (PyModule_AddObjectRef(module, "Error", error_type) < 0 ||
         PyModule_AddStringConstant(module, "version", CUWELD_VERSION) < 0 || !add_kernel_api(module)))
        Py_CLEAR(module);
    return module;
}
