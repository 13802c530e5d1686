// The functions of cuweld._core that serve projects and wheels, and prepare or explain an import.
#include "python/core.h"

#include "base/path.h"
#include "diagnose/inspect/inspection.h"
#include "host/settings.h"
#include "loader/dlls.h"
#include "loader/wheel_needs.h"
#include "os/files.h"
#include "os/library.h"
#include "os/system.h"
#include "plan/binary_name.h"
#include "plan/configured.h"
#include "plan/inputs.h"
#include "plan/installed.h"
#include "project/project.h"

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

PyObject *read_project_in(Arena *arena, PyObject *arguments, Error *error) {
    Work work = {0};
    if (!run_on_request(arena, arguments, &work.request, read_project, &work, error)) return NULL;
    PyObject *extensions = PyList_New(0);
    EACH(i, work.project.extensions) {
        const Extension *extension = &work.project.extensions.items[i];
        PyObject *settings = PyList_New(0);
        EACH(j, extension->settings) {
            Setting setting = extension->settings.items[j];
            list_append(&settings,
                        Py_BuildValue("(sN)", setting.key, PyUnicode_DecodeFSDefault(setting.value)));
        }
        list_append(&extensions, Py_BuildValue("(sN)", extension->name, settings));
    }
    return extensions;
}

// As a library, the sources need no binding.
static bool survey(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    work->request.kind = KIND_SHARED;
    return inputs_read(arena, machine, &work->request, &work->inputs, error);
}

PyObject *survey_in(Arena *arena, PyObject *arguments, Error *error) {
    Work work = {0};
    if (!run_on_request(arena, arguments, &work.request, survey, &work, error)) return NULL;
    return Py_BuildValue("{sNsN}", "has_main", PyBool_FromLong(work.inputs.has_main), "has_torch_library",
                         PyBool_FromLong(work.inputs.has_torch_library));
}

static bool read_inputs(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    if (!request_add_every_feature(arena, machine, &work->request, error)) return false;
    return inputs_read(arena, machine, &work->request, &work->inputs, error) ||
           (error->code == ERR_NO_BINDING && survey(arena, machine, context, error));
}

PyObject *included_files_in(Arena *arena, PyObject *arguments, Error *error) {
    Work work = {0};
    if (!run_on_request(arena, arguments, &work.request, read_inputs, &work, error)) return NULL;
    // A feature's sources are not among the extension's own.
    EACH(i, work.inputs.sources)
        strs_add(arena, &work.inputs.included_files, work.inputs.sources.items[i].path);
    Strs own = {0};
    EACH(i, work.inputs.included_files) {
        const char *path = os_real_path(arena, work.inputs.included_files.items[i]);
        if (path && !path_is_installed(path, (Strs){0})) strs_add(arena, &own, path);
    }
    return path_list(own);
}

PyObject *binary_file_name_in(Arena *arena, PyObject *arguments, Error *error) {
    (void)error;
    const char *name;
    int is_program;
    if (!PyArg_ParseTuple(arguments, "sp", &name, &is_program)) return NULL;
    return text_or_none(is_program ? program_file_name(arena, THIS_PLATFORM, name)
                                   : shared_library_file_name(arena, THIS_PLATFORM, name));
}

static Version version_in(PyObject *report, const char *key) {
    PyObject *value = PyDict_GetItemString(report, key);
    bool is_text = value && PyUnicode_Check(value);
    return version_of(is_text ? PyUnicode_AsUTF8AndSize(value, NULL) : NULL);
}

static NewWheel read_wheel(Arena *arena, Strs paths, PyObject *reports) {
    NewWheel wheel = {0};
    for (Py_ssize_t i = 0; i < PyList_Size(reports); i++) {
        PyObject *report = PyList_GetItem(reports, i);
        Version torch = version_in(report, "torch"), target = version_in(report, "torch_target");
        int abi3 = version_in(report, "abi3").minor;
        if (!target.major) target = torch;
        if (!wheel.cuda.major) wheel.cuda = version_in(report, "cuda");
        if (!wheel.torch.major) wheel.torch = torch;
        if (release_compare(target, wheel.torch_floor) > 0) wheel.torch_floor = target;
        if (abi3 > wheel.abi3) wheel.abi3 = abi3;
    }
    if (!wheel.abi3) wheel.abi3 = version_of(Py_GetVersion()).minor;
    EACH(i, paths) {
        WheelBinary *binary = NEW(arena, WheelBinary);
        binary->path = paths.items[i];
        if (contents_of_file(arena, binary->path, binary->path, &binary->contents, &(Error){.arena = arena}))
            PUSH(arena, &wheel.binaries, binary);
    }
    return wheel;
}

static PyObject *describe_guard(Arena *arena, const NewWheel *wheel, const ImportGuard *guard) {
    PyObject *libraries = PyList_New(0), *dlls = PyList_New(0);
    EACH(i, guard->nvidia_libraries) {
        const char *name = guard->nvidia_libraries.items[i];
        NvidiaWheel nvidia;
        if (nvidia_wheel_with(arena, name, wheel->cuda.major, &nvidia))
            list_append(&libraries, Py_BuildValue("Nss", PyUnicode_DecodeFSDefault(name), nvidia.folder,
                                                  nvidia.requirement));
    }
    EACH(i, guard->dlls) {
        GuardedDll dll = guard->dlls.items[i];
        list_append(&dlls, Py_BuildValue("NNs", PyUnicode_DecodeFSDefault(dll.needed_by),
                                         PyUnicode_DecodeFSDefault(dll.name), dll.remedy));
    }
    return Py_BuildValue("{szsisNsNsN}", "torch", guard->torch, "torch_cuda", guard->torch_cuda, "cxx11_abi",
                         PyBool_FromLong(guard->checks_cxx11_abi), "libraries", libraries, "dlls", dlls);
}

PyObject *describe_wheel_in(Arena *arena, PyObject *arguments, Error *error) {
    PyObject *files, *reports;
    WheelTags tags;
    Strs paths = {0}, arch_names = {0};
    if (!PyArg_ParseTuple(arguments, "O!O!(sss)", &PyList_Type, &files, &PyList_Type, &reports, &tags.python,
                          &tags.abi, &tags.platform) ||
        !read_strings(arena, files, "a path", &paths, error))
        return NULL;
    NewWheel wheel = read_wheel(arena, paths, reports);
    PyObject *guards = PyList_New(0);
    CxxAbi cxx_abi = CXX_ABI_UNSEEN;
    EACH(i, wheel.binaries) {
        const WheelBinary *binary = wheel.binaries.items[i];
        Archs archs = contents_archs(arena, &binary->contents);
        EACH(j, archs) strs_add_new(arena, &arch_names, archs_text(arena, (Archs){&archs.items[j], 1, 1}));
        if (!cxx_abi) cxx_abi = binary->contents.cxx_abi;
        ImportGuard guard;
        if (wheel_import_guard(arena, &wheel, binary, &guard))
            list_append(&guards, Py_BuildValue("NN", PyUnicode_DecodeFSDefault(binary->path),
                                               describe_guard(arena, &wheel, &guard)));
    }
    strs_sort(&arch_names);
    tags = wheel_tags_deserved(arena, &wheel, tags);
    return Py_BuildValue("{s(sss)sssNsNszsNszsN}", "tags", tags.python, tags.abi, tags.platform,
                         "local_version", wheel_local_version(arena, &wheel), "requirements",
                         path_list(wheel_requirements(arena, &wheel)), "stray_libraries",
                         path_list(wheel_stray_libraries(arena, &wheel)), "torch_requirement",
                         wheel_torch_requirement(arena, &wheel), "archs", path_list(arch_names), "cxx_abi",
                         cxx_abi_name(cxx_abi), "guards", guards);
}

static bool inspect_source(Arena *arena, const Machine *machine, void *context, Error *error) {
    Work *work = context;
    work->inspection = (Inspection){
        .file = work->request.file_name,
        .needs = {.python = work->request.python, .python_search_path = work->request.python_path},
        .only_import = true};
    return inspection_job(arena, machine, &work->inspection, error);
}

PyObject *explain_import_in(Arena *arena, PyObject *arguments, Error *error) {
    Work work = {0};
    if (!run_on_request(arena, arguments, &work.request, inspect_source, &work, error)) return NULL;
    if (!work.inspection.problems.count) Py_RETURN_NONE;
    const Problem *problem = &work.inspection.problems.items[0];
    const char *cause = problem->finding.cause;
    return Py_BuildValue(
        "(NN)", text_or_none(cause ? str_format(arena, "%s: %s", problem->message, cause) : problem->message),
        text_or_none(problem->finding.remedy));
}

// Python looks for a module's DLLs in few places, but takes those that the process has. So each is loaded
// first, by its path: adding folders to the search would leave their order, and so the copy, to chance.
PyObject *load_dlls_in(Arena *arena, PyObject *arguments, Error *error) {
    PyObject *options;
    Request request = {0};
    if (!PyArg_ParseTuple(arguments, "O!", &PyDict_Type, &options) ||
        !read_request(arena, options, &request, error))
        return NULL;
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
        fail(error, ERR_IMPORT_FAILED, "%s was built but cannot be imported", request.name);
        error_cause(
            error, "%s needs %s, which %s", path_name(dll->needed_by), dll->path ? dll->path : dll->name,
            dll->path ? str_format(arena, "cannot be loaded: %s", os_library_error()) : "is not found");
        Strs places = dll_search_places(&search, dll);
        if (!dll->path) {
            EACH(k, places) error_cause(error, "looked in %s", places.items[k]);
            error_cause(error, "looked in each folder on PATH");
            error_hint(error, "%s", dll_remedy(arena, dll->name));
        }
        return NULL;
    }
    Py_RETURN_NONE;
}
