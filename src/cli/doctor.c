#include "cli/cli.h"

#include "base/path.h"
#include "diagnose/doctor/checkup.h"
#include "diagnose/explain/diagnose.h"
#include "driver/build.h"
#include "toolchain/install/install.h"

#include <stdio.h>

enum { RUN_TIMEOUT_MS = 120000 };

static const CliOption doctor_options[] = {
    {"--fix", NULL, NULL, "fix", "download and install what is missing, without root"},
    {"--no-build", NULL, NULL, "no_build", "leave out the test build"},
    {0}};

// The plain C API, so that the test needs no package and takes a few seconds.
static const char test_source[] =
    "#include <Python.h>\n"

    "__global__ void square(int *x) { x[threadIdx.x] = threadIdx.x * threadIdx.x; }\n"
    "static PyObject *run(PyObject *, PyObject *) {\n"
    "    int squares[32] = {}, *x = nullptr;\n"
    "    cudaError_t status = cudaMalloc(&x, 32 * sizeof(int));\n"
    "    if (!status) square<<<1, 32>>>(x);\n"
    "    if (!status) status = cudaGetLastError();\n"
    "    if (!status) status = cudaMemcpy(squares, x, 32 * sizeof(int), cudaMemcpyDeviceToHost);\n"
    "    if (!status && squares[31] == 31 * 31) Py_RETURN_NONE;\n"
    "    return PyErr_Format(PyExc_RuntimeError, \"%s\", status ? cudaGetErrorString(status) : \"wrong "
    "result\");\n"
    "}\n"
    "static PyMethodDef methods[] = {{\"run\", run, METH_NOARGS, nullptr}, {}};\n"
    "static PyModuleDef definition = {PyModuleDef_HEAD_INIT, \"cuweld_doctor\", nullptr, -1, methods};\n"
    "PyMODINIT_FUNC PyInit_cuweld_doctor() { return PyModule_Create(&definition); }\n";

typedef enum { TEST_SKIPPED, TEST_PASSED, TEST_FAILED } TestState;
enum { TEST_BUILD, TEST_IMPORT, TEST_KERNEL, TEST_COUNT };

static const char *const test_names[] = {"build", "import", "kernel"};
static const char *const state_names[] = {"skipped", "passed", "failed"};

typedef struct {
    const CliCall *call;
    Installation installation;
    Checkup checkup;
    TestState tests[TEST_COUNT];
} Visit;

static bool run_python(Arena *arena, const Machine *machine, const Built *built, const char *code,
                       Error *error) {
    Command command = {
        .env = machine->env, .cwd = path_parent(arena, built->path), .timeout_ms = RUN_TIMEOUT_MS};
    STRS_ADD(arena, &command.argv, built->toolchain.python->executable, "-c",
             str_format(arena, "import sys; sys.path.insert(0, '.'); import cuweld_doctor; %s", code));
    Completed completed;
    if (!os_run(arena, machine->processes, &command, &completed, error)) return false;
    if (!completed.status) return true;
    fail(error, *code ? ERR_KERNEL_FAILED : ERR_IMPORT_FAILED, "the test module was built but %s",
         *code ? "its kernel does not run" : "cannot be imported");
    error->output = completed.err.data;
    error_hint(error, "%s", error_code_remedy(error->code));
    diagnose_build(arena, machine, &built->inputs.needs, &built->toolchain, error);
    return false;
}

static bool record(Visit *visit, int test, bool passed) {
    visit->tests[test] = passed ? TEST_PASSED : TEST_FAILED;
    return passed;
}

// The report has the notes already.
static void pass_progress_only(void *context, Event event) {
    const Events *events = context;
    if (event.kind == EVENT_PROGRESS) events->send(events->context, event);
}

static bool test_build(Arena *arena, const Machine *machine, const Needs *needs, Visit *visit, Error *error) {
    Request request = {.arch = needs->arch,
                       .cuda = needs->cuda,
                       .host_compiler = needs->host_compiler,
                       .python = needs->python,
                       .compiler = needs->compiler,
                       .features.ignored = true};
    BuildJob job = {.requests = &request, .count = 1};
    Machine quiet = *machine;
    quiet.events = (Events){pass_progress_only, (void *)&machine->events};
    bool built = request_add_text(arena, &request, "cuweld_doctor.cu", bytes_of(test_source), error) &&
                 build_job(arena, &quiet, &job, error);
    return record(visit, TEST_BUILD, built) &&
           record(visit, TEST_IMPORT, run_python(arena, machine, job.built, "", error)) &&
           (!visit->checkup.runs_here ||
            record(visit, TEST_KERNEL, run_python(arena, machine, job.built, "cuweld_doctor.run()", error)));
}

static bool examine(Arena *arena, const Machine *machine, void *context, Error *error) {
    Visit *visit = context;
    Needs needs = checkup_needs(cli_needs(visit->call));
    needs.confirm = true;
    if (cli_value(visit->call, "fix") && !install_missing(arena, machine, needs, &visit->installation, error))
        return false;
    if (!checkup_run(arena, machine, &needs, &visit->checkup, error)) return false;
    Error problem = {.arena = arena};
    if (visit->checkup.solved && !cli_value(visit->call, "no_build") &&
        !test_build(arena, machine, &needs, visit, &problem))
        PUSH(arena, &visit->checkup.problems, problem);
    return true;
}

static void print_json(Arena *arena, const Visit *visit) {
    const Checkup *checkup = &visit->checkup;
    Json json = report_begin(arena);
    json_bool(&json, "ok", !checkup->problems.count);
    checkup_items_json(&json, checkup);
    checkup_choice_json(&json, "chosen", checkup->solved ? &checkup->chosen : NULL);
    checkup_choice_json(&json, "chosen_for_torch", checkup->for_torch);
    installation_json(&json, &visit->installation);
    json_begin_object(&json, "test");
    for (int i = 0; i < TEST_COUNT; i++) json_str(&json, test_names[i], state_names[visit->tests[i]]);
    json_end_object(&json);
    json_strs(&json, "warnings", checkup->warnings);
    json_begin_array(&json, "problems");
    EACH(i, checkup->problems) report_error_object(&json, NULL, &checkup->problems.items[i]);
    json_end_array(&json);
    puts(report_end(&json));
}

static void print_text(Arena *arena, const Visit *visit) {
    const Checkup *checkup = &visit->checkup;
    puts(checkup_items_text(arena, checkup));
    EACH(i, visit->installation.bundles)
        printf("Installed:  %s in %s\n", visit->installation.bundles.items[i].title,
               visit->installation.bundles.items[i].folder);
    if (checkup->solved) printf("Chosen:     %s\n", checkup_choice_text(arena, &checkup->chosen));
    if (checkup->for_torch) printf("With torch: %s\n", checkup_choice_text(arena, checkup->for_torch));
    for (int i = 0; i < TEST_COUNT && visit->tests[TEST_BUILD]; i++)
        printf("%s%s %s%s", i ? ", " : "Test:       ", test_names[i], state_names[visit->tests[i]],
               i + 1 == TEST_COUNT ? "\n" : "");
    EACH(i, checkup->warnings) printf("warning: %s\n", checkup->warnings.items[i]);
    EACH(i, checkup->problems) printf("%s\n", error_text(&checkup->problems.items[i]));
    if (!checkup->problems.count) puts("No problems found.");
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    Visit visit = {.call = call};
    if (!cli_run_job(arena, examine, &visit, error)) return false;
    (call->json ? print_json : print_text)(arena, &visit);
    if (visit.checkup.problems.count) call->status = EXIT_FAILED;
    return true;
}

const CliCommand doctor_command = {.name = "doctor",
                                   .operands = "",
                                   .summary = "Show what was found and chosen, what is wrong and the remedy",
                                   .options =
                                       CLI_OPTIONS(doctor_options, cli_choice_options, cli_json_option),
                                   .run = run};
