#include "cli/cli.h"

#include "base/path.h"
#include "diagnose/doctor/checkup.h"
#include "diagnose/doctor/package_check.h"
#include "driver/build.h"
#include "toolchain/install/install.h"

#include <stdio.h>

enum { RUN_TIMEOUT_MS = 120000 };

static const CliOption doctor_options[] = {
    {"--fix", NULL, NULL, "fix", "download and install what is missing, without root"},
    {"--no-build", NULL, NULL, "no_build", "leave out the test build"},
    {"--all", NULL, NULL, "all", "check every installed package that has compiled code"},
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
    EACH(i, checkup->problems) json_error(&json, NULL, &checkup->problems.items[i]);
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

typedef struct {
    Environment environment;
    Strs names;
    PackageChecks checks;
} PackageVisit;

static bool examine_packages(Arena *arena, const Machine *machine, void *context, Error *error) {
    PackageVisit *visit = context;
    visit->environment.arena = arena;
    visit->environment.machine = machine;
    visit->environment.folder = visit->names.count ? machine->cwd : NULL;
    visit->checks = (PackageChecks){0};
    return environment_open(&visit->environment, error) &&
           packages_check(&visit->environment, visit->names, &visit->checks, error);
}

// A shell completes a package's name as a folder's.
static bool read_package_name(Arena *arena, const char *operand, Strs *names, Error *error) {
    Strs parts = str_split(arena, str_starts(operand, "./") ? operand + 2 : operand, "/\\");
    const char *name = parts.count == 1 ? parts.items[0] : "";
    bool valid = is_word_char(*name) && !path_is_absolute(operand) && !is_binary_name(name) &&
                 !str_ends(name, ".whl") && !str_ends(name, ".") && !strstr(name, "..");
    for (const char *at = name; *at; at++)
        valid &= is_word_char(*at) || *at == '.' || *at == '-' || (uint8_t)*at > '~';
    strs_add(arena, names, name);
    if (valid) return true;
    fail(error, ERR_USAGE, "'%s' is not the name of a package", operand);
    return error_hint(error, "write it as `import` or `pip` takes it; `cuweld inspect` takes a file");
}

static bool run_for_packages(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    PackageVisit visit = {.environment.needs = cli_needs(call)};
    if (cli_value(call, "all") && call->operands.count)
        return fail(error, ERR_USAGE, "give either --all or the names of packages");
    if (cli_value(call, "fix"))
        return fail(error, ERR_USAGE,
                    "--fix installs toolchains; for a package, run the command that the hint gives");
    EACH(i, call->operands) {
        if (!read_package_name(arena, call->operands.items[i], &visit.names, error)) return false;
    }
    if (!cli_run_job(arena, examine_packages, &visit, error)) return false;
    EACH(i, visit.checks) {
        if (visit.checks.items[i].problems.count) call->status = EXIT_FAILED;
    }
    if (!call->json) {
        (void)fputs(package_checks_text(arena, &visit.environment, visit.checks), stdout);
        return true;
    }
    Json json = report_begin(arena);
    json_bool(&json, "ok", call->status == EXIT_FINE);
    package_checks_json(&json, &visit.environment, visit.checks);
    puts(report_end(&json));
    return true;
}

static bool run(CliCall *call, Error *error) {
    Arena *arena = call->arena;
    if (call->operands.count || cli_value(call, "all")) return run_for_packages(call, error);
    Visit visit = {.call = call};
    if (!cli_run_job(arena, examine, &visit, error)) return false;
    (call->json ? print_json : print_text)(arena, &visit);
    if (visit.checkup.problems.count) call->status = EXIT_FAILED;
    return true;
}

const CliCommand doctor_command = {
    .name = "doctor",
    .operands = "[PACKAGE...]",
    .summary = "Check the tools, or say why a package's compiled part does not load",
    .options = CLI_OPTIONS(doctor_options, cli_choice_options, cli_json_option),
    .run = run};
