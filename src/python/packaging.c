// The functions of cuweld._core that serve projects and wheels, and prepare or explain an import.
#include "python/core.h"

#include "base/path.h"
#include "diagnose/inspect/inspection.h"
#include "host/folders.h"
#include "loader/dlls.h"
#include "loader/loader.h"
#include "loader/wheel_rules.h"
#include "os/files.h"
#include "os/library.h"
#include "os/system.h"
#include "plan/configured.h"
#include "plan/inputs.h"
#include "project/project.h"

// Takes the item, which may be NULL. On failure the list becomes NULL.
static void append(PyObject **list, PyObject *item) {
    if (*list && (!item || PyList_Append(*list, item) < 0)) Py_CLEAR(*list);
    Py_XDECREF(item);
}

static bool run_on_request(Arena *arena, PyObject *arguments, Request *request, JobWork work, void *context) {
    PyObject *options, *write;
    Error error = {.arena = arena};
    return (PyArg_ParseTuple(arguments, "O!O", &PyDict_Type, &options, &write) &&
            read_request(arena, options, request, &error) &&
            run_job(arena, write, 0, work, context, &error)) ||
           raise_error(&error);
}

typedef struct {
    Request request;
    Project project;
    Inputs inputs;
    Inspection inspection;
} Work;

static bool read_project(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    return project_read(arena, machine, work->request.python, "pyproject.toml", &work->project, error);
}

PyObject *read_project_in(Arena *arena, PyObject *arguments) {
    Work work = {0};
    if (!run_on_request(arena, arguments, &work.request, read_project, &work)) return NULL;
    PyObject *extensions = PyList_New(0);
    EACH(i, work.project.extensions) {
        const Extension *extension = &work.project.extensions.items[i];
        PyObject *settings = PyList_New(0);
        EACH(j, extension->settings) {
            Setting setting = extension->settings.items[j];
            append(&settings, Py_BuildValue("(sN)", setting.key, PyUnicode_DecodeFSDefault(setting.value)));
        }
        append(&extensions, Py_BuildValue("(sN)", extension->name, settings));
    }
    return extensions;
}

static bool read_inputs(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    return request_add_every_feature(arena, machine, &work->request, error) &&
           inputs_read(arena, machine, &work->request, &work->inputs, error);
}

PyObject *included_files_in(Arena *arena, PyObject *arguments) {
    Work work = {0};
    if (!run_on_request(arena, arguments, &work.request, read_inputs, &work)) return NULL;
    // A feature's sources are not among the extension's own.
    EACH(i, work.inputs.sources)
        strs_add(arena, &work.inputs.included_files, work.inputs.sources.items[i].path);
    return path_list(work.inputs.included_files);
}

static PyObject *describe_library(Arena *arena, const char *name, int cuda_major) {
    NvidiaWheel wheel = {0};
    bool of_system =
        ON_WINDOWS ? is_system_dll(arena, name) : is_manylinux_library(name) || is_driver_library(name);
    const char *source = of_system                                                          ? "system"
                         : is_torch_library(name)                                           ? "torch"
                         : cuda_major && nvidia_wheel_with(arena, name, cuda_major, &wheel) ? "nvidia"
                                                                                            : "other";
    return Py_BuildValue("{sNssszszszsN}", "name", PyUnicode_DecodeFSDefault(name), "source", source,
                         "if_absent",
                         ON_WINDOWS && dll_may_be_absent(arena, name) ? dll_remedy(arena, name) : NULL,
                         "requirement", wheel.requirement, "folder", wheel.folder, "torch_loads_it",
                         PyBool_FromLong(wheel.torch_loads_it || str_equal(name, "libgomp.so.1")));
}

PyObject *describe_binary_in(Arena *arena, PyObject *arguments) {
    PyObject *encoded;
    int cuda_major;
    if (!PyArg_ParseTuple(arguments, "O&i", PyUnicode_FSConverter, &encoded, &cuda_major)) return NULL;
    const char *path = str_copy(arena, PyBytes_AsString(encoded));
    Py_DECREF(encoded);
    Contents contents;
    Error error = {.arena = arena};
    if (!contents_of_file(arena, path, path, &contents, &error)) return raise_error(&error);
    PyObject *libraries = PyList_New(0);
    EACH(i, contents.needed)
        append(&libraries, describe_library(arena, contents.needed.items[i], cuda_major));
    bool uses_torch_cxx = false;
    EACH(i, contents.imports) uses_torch_cxx |= is_torch_cxx_symbol(contents.imports.items[i]);
    Archs archs = contents_archs(arena, &contents);
    Strs arch_names = {0};
    EACH(i, archs) strs_add(arena, &arch_names, archs_text(arena, (Archs){&archs.items[i], 1, 1}));
    return Py_BuildValue("{sssisNsNsNsNsz}", "cpu", contents.cpu, "manylinux", manylinux_floor(&contents),
                         "is_module", PyBool_FromLong(contents.modules.count != 0), "libraries", libraries,
                         "uses_torch_cxx", PyBool_FromLong(uses_torch_cxx), "archs", path_list(arch_names),
                         "cxx_abi", cxx_abi_name(contents.cxx_abi));
}

static bool inspect_source(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    work->inspection = (Inspection){
        .file = work->request.file_name,
        .needs = {.python = work->request.python, .python_search_path = work->request.python_path},
        .only_import = true};
    return inspection_job(arena, machine, &work->inspection, error);
}

PyObject *explain_import_in(Arena *arena, PyObject *arguments) {
    Work work = {0};
    if (!run_on_request(arena, arguments, &work.request, inspect_source, &work)) return NULL;
    if (!work.inspection.problems.count) Py_RETURN_NONE;
    const Problem *problem = &work.inspection.problems.items[0];
    const char *cause = problem->finding.cause;
    return Py_BuildValue(
        "(NN)", text_or_none(cause ? str_format(arena, "%s: %s", problem->message, cause) : problem->message),
        text_or_none(problem->finding.remedy));
}

// Python looks for a module's DLLs in few places, but takes those that the process has. So each is loaded
// first, by its path: adding folders to the search would leave their order, and so the copy, to chance.
PyObject *load_dlls_in(Arena *arena, PyObject *arguments) {
    PyObject *options;
    Request request = {0};
    Error error = {.arena = arena};
    if (!PyArg_ParseTuple(arguments, "O!", &PyDict_Type, &options)) return NULL;
    if (!read_request(arena, options, &request, &error)) return raise_error(&error);
    Machine machine = {.env = os_environment(arena), .cwd = os_current_folder(arena)};
    DllSearch search = {
        .arena = arena, .last_resorts = setting_folders(arena, &machine, "PATH"), .skips_loaded = true};
    EACH(i, request.library_dirs)
        strs_add(arena, &search.folders, path_absolute(arena, machine.cwd, request.library_dirs.items[i]));
    dll_search_add(&search, request.file_name);
    EACH(i, search.dlls) {
        const Dll *dll = &search.dlls.items[i];
        // One that is not found may lie in a folder that the user has added to Python's search.
        if (os_load_library(dll->path ? dll->path : dll->name) || dll->delayed) continue;
        fail(&error, ERR_IMPORT_FAILED, "%s was built but cannot be imported", request.name);
        error_cause(
            &error, "%s needs %s, which %s", path_name(dll->needed_by), dll->path ? dll->path : dll->name,
            dll->path ? str_format(arena, "cannot be loaded: %s", os_library_error()) : "is not found");
        Strs places = dll_search_places(&search, dll);
        if (!dll->path) {
            EACH(k, places) error_cause(&error, "looked in %s", places.items[k]);
            error_cause(&error, "looked in each folder on PATH");
            error_hint(&error, "%s", dll_remedy(arena, dll->name));
        }
        return raise_error(&error);
    }
    Py_RETURN_NONE;
}
