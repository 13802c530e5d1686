// Runs the cases in tests/plans/*.txt, as linux.txt describes them. No tool is run, or needs to exist.
#include "base/path.h"
#include "host/probe.h"
#include "os/files.h"
#include "plan/aged_archs.h"
#include "plan/plan_tools.h"
#include "plan/planner.h"
#include "verify/verify_plans.h"

#include <setjmp.h>

#include <cmocka.h>

typedef struct {
    Arena *arena;
    Strs lines;
    Machine machine;
    Request request;
    Inputs inputs;
    Plan plan;
    FlagRepairs repairs;
    Error error;
} Case;

// What follows that first word, on each line that has it.
static Strs lines_of(const Case *c, const char *word) {
    Strs found = {0};
    EACH(i, c->lines) {
        const char *rest = str_after(c->lines.items[i], word);
        if (rest && *rest == ' ') strs_add(c->arena, &found, rest + 1);
    }
    return found;
}

static Strs words_of_lines(const Case *c, const char *word) {
    return str_split(c->arena, strs_join(c->arena, lines_of(c, word), " "), " ");
}

static const char *take_word(Arena *arena, const char **line) {
    const char *word = str_slice(arena, *line, strcspn(*line, " "));
    *line += strlen(word) + ((*line)[strlen(word)] == ' ');
    return word;
}

static Strs one(Arena *arena, const char *item) { return strs_copy(arena, (Strs){&item, 1, 0}); }

// The disk

static const Case *current;

static bool is_file(const char *path) {
    return strs_contain(words_of_lines(current, "disk"),
                        str_replace(current->arena, path, current->machine.cwd, "."));
}

static const char *real_path(Arena *arena, const char *path) { return str_copy(arena, path); }

static const char *library_file(Arena *arena, const Toolchain *tools, const char *name) {
    for (const char *const *suffix = LIST(".so", ".a", ".so.12"); tools->toolkit && *suffix; suffix++) {
        const char *path = str_format(arena, "/cuda/lib/lib%s%s", name, *suffix);
        if (is_file(path)) return path;
    }
    const char *path = str_format(arena, "/cuda/lib/%s.lib", name);
    return is_file(path) ? path : NULL;
}

// The tools

static const HostCompiler *host_compiler(Arena *arena, const char *family) {
    HostCompiler *host = NEW(arena, HostCompiler);
    *host = str_equal(family, "msvc")
                ? (HostCompiler){"/vs/cl.exe", "/vs/cl.exe", COMPILER_MSVC, .version = {14, 42, 0}}
            : str_equal(family, "clang")
                ? (HostCompiler){"clang++", "clang", COMPILER_CLANG, .version = {17, 0, 0}}
                : (HostCompiler){"g++", "gcc", COMPILER_GCC, .version = {12, 2, 0}};
    host->include_dirs = one(arena, "/usr/include");
    return host;
}

static const Toolkit *toolkit(Arena *arena, Facts facts) {
    Toolkit *kit = NEW(arena, Toolkit);
    *kit = (Toolkit){"nvcc", "/cuda", version_of(fact_get(facts, "cuda") ? fact_get(facts, "cuda") : "12.4"),
                     .include_dirs = one(arena, "/cuda/include"), .library_dirs = one(arena, "/cuda/lib")};
    for (const char *const *name = LIST("75", "80", "90"); *name; name++)
        archs_add(arena, &kit->archs, (Arch){leading_number(*name, NULL), .cubin = true});
    return kit;
}

// Only the parts that the sources need, as toolchain_choose gives them.
static Toolchain toolchain(const Case *c) {
    Arena *arena = c->arena;
    Facts facts = words_of_lines(c, "tools");
    const Needs *needs = &c->inputs.needs;
    bool windows = c->request.platform == &WINDOWS_PLATFORM;
    Toolchain tools = {c->request.platform,
                       .host = host_compiler(arena, windows ? "msvc" : fact_get(facts, "host"))};
    if (needs->uses_cuda) tools.toolkit = toolkit(arena, facts);
    if (needs->compiles_cuda) {
        const char *family = fact_get(facts, "cuda_host");
        tools.cuda_host = family ? host_compiler(arena, family) : tools.host;
        tools.cuda_clang = fact_get(facts, "cuda_clang");
        archs_add(arena, &tools.archs, (Arch){90, .cubin = true});
    }
    if (needs->uses_python) {
        Python *python = NEW(arena, Python);
        *python = (Python){.include_dirs = one(arena, "/py/include"),
                           .module_suffix = windows ? ".cp312-win_amd64.pyd" : ".cpython-312.so",
                           .prefix = "/venv",
                           .base_prefix = "/py"};
        tools.python = python;
    }
    if (needs->uses_torch) {
        Torch *torch = NEW(arena, Torch);
        *torch = (Torch){"/torch",
                         "/torch/lib",
                         one(arena, "/torch/include"),
                         .version = {2, 9, 0},
                         .cuda = {fact_get(facts, "cpu_torch") ? 0 : 12, 0, 0},
                         .standard = 17};
        tools.torch = torch;
    } else if (needs->binding == BINDING_PYBIND11) {
        tools.binding.include_dirs = one(arena, "/pybind11/include");
    } else if (needs->binding == BINDING_NANOBIND) {
        tools.binding = (Binding){one(arena, "/nanobind/include"), one(arena, "/nanobind/nb_combined.cpp")};
    }
    return tools;
}

// A case

static bool read_request(Case *c) {
    Strs options = lines_of(c, "set"), sources = lines_of(c, "source"), headers = lines_of(c, "file");
    Strs files = both_lists(c->arena, sources, headers);
    EACH(i, files) {
        const char *text = files.items[i], *name = take_word(c->arena, &text);
        assert_true(os_write_file(path_join(c->arena, c->machine.cwd, name),
                                  bytes_of(str_replace(c->arena, text, "\\n", "\n"))));
        if (i < sources.count) strs_add(c->arena, &c->request.sources, name);
    }
    EACH(i, options) {
        const char *value = options.items[i], *key = take_word(c->arena, &value);
        if (!request_set(c->arena, &c->request, key, value, &c->error)) return false;
    }
    return true;
}

static bool repair(Case *c, const Toolchain *tools) {
    RequestFlags *flags = &c->inputs.flags;
    ArchGoal goal = {.alone = lines_of(c, "only-gpus").count, .repairs = true};
    Strs gpus = words_of_lines(c, goal.alone ? "only-gpus" : "gpus");
    goal.is_default = !gpus.count;
    if (goal.is_default) strs_add(c->arena, &gpus, "7.5+PTX");
    EACH(i, gpus) {
        Arch arch;
        assert_true(arch_read(gpus.items[i], &arch));
        archs_add(c->arena, &goal.archs, arch);
    }
    if (tools->host->family != COMPILER_MSVC &&
        !(respell_msvc_flags(c->arena, &flags->host, DIALECT_GCC, &c->repairs, &c->error) &&
          respell_msvc_flags(c->arena, &flags->cuda, DIALECT_NVCC, &c->repairs, &c->error)))
        return false;
    flags->host = with_current_standard(c->arena, tools->torch, flags->host, DIALECT_GCC, &c->repairs);
    flags->cuda = with_current_standard(c->arena, tools->torch, flags->cuda, DIALECT_NVCC, &c->repairs);
    if (tools->toolkit) flags->cuda = fit_archs(c->arena, tools->toolkit, flags->cuda, &goal, &c->repairs);
    return true;
}

static void make_plan(Case *c) {
    static const PlanDisk disk = {is_file, real_path, library_file, strs_copy};
    if (!read_request(c)) return;
    request_add_framework_flags(c->arena, &c->request);
    if (!inputs_read(c->arena, &c->machine, &c->request, &c->inputs, &c->error)) return;
    Toolchain tools = toolchain(c);
    if (request_builder(&c->request)->repairs_aged_code && !repair(c, &tools)) return;
    c->plan = plan_commands(c->arena, &c->machine, &c->request, &c->inputs, &tools, &disk);
    plan_describe_tools(c->arena, c->machine.env, &tools, &c->plan);
}

static Strs ability_names(Arena *arena, Abilities abilities) {
    Strs names = {0};
    if (abilities.resumes_preprocessing) strs_add(arena, &names, "resumes-preprocessing");
    if (abilities.links_binding_core) strs_add(arena, &names, "links-binding-core");
    if (abilities.saves_temps) strs_add(arena, &names, "saves-temps");
    if (abilities.runs_nvcc_steps) strs_add(arena, &names, "runs-nvcc-steps");
    return names;
}

static Strs subject_words(const Case *c, const char *subject) {
    Arena *arena = c->arena;
    Plan plan = c->plan;
    if (str_equal(subject, "error")) return one(arena, error_code_name(c->error.code));
    if (c->error.code) fail_msg("%s: %s", c->lines.items[0], c->error.message);
    if (str_equal(subject, "link-with-symbols")) plan_keep_symbols(arena, &plan);
    if (str_in(subject, LIST("link", "link-with-symbols")))
        return both_lists(arena, plan.link, plan.link_libraries);
    if (str_equal(subject, "device-link")) return plan.device_link;
    if (str_equal(subject, "output")) return one(arena, plan.file_name);
    if (str_equal(subject, "dll-folders")) return plan.dll_dirs;
    if (str_equal(subject, "notes")) return c->repairs.notes;
    if (str_equal(subject, "archs"))
        return one(arena, archs_text(arena, archs_of_flags(arena, c->inputs.flags.cuda)));
    if (str_equal(subject, "abilities")) return ability_names(arena, plan.abilities);
    Strs names = {0};
    EACH(i, plan.units) {
        strs_add(arena, &names, path_name(plan.units.items[i].source));
        if (str_equal(subject, names.items[i])) return plan.units.items[i].command;
    }
    if (!str_equal(subject, "units")) fail_msg("%s: there is no %s", c->lines.items[0], subject);
    return names;
}

// The words of a command are joined by spaces, and one that has a space stands in <>.
static bool holds(const Case *c, const char *line) {
    Arena *arena = c->arena;
    const char *wanted = line, *subject = take_word(arena, &wanted), *verb = take_word(arena, &wanted);
    Strs words = strs_copy(arena, subject_words(c, subject));
    for (size_t i = 0; i < words.count && !str_in(subject, LIST("notes", "archs")); i++)
        if (strchr(words.items[i], ' ')) words.items[i] = str_format(arena, "<%s>", words.items[i]);
    const char *found = str_replace(arena, strs_join(arena, words, " "), c->machine.cwd, ".");
    bool right = str_equal(verb, "is") ? str_equal(found, wanted)
                 : str_equal(verb, "has")
                     ? strstr(str_format(arena, " %s ", found), str_format(arena, " %s ", wanted)) != NULL
                     : str_equal(verb, "lacks") && !strstr(found, wanted);
    if (!right) print_error("%s:\n  wanted %s\n  found  %s is %s\n", c->lines.items[0], line, subject, found);
    return right;
}

static int failures_of(Case *c) {
    Strs checks = lines_of(c, "->");
    assert_true(checks.count);
    c->machine.env = lines_of(c, "env");
    c->machine.cwd = os_make_temp_folder(c->arena, os_current_folder(c->arena));
    assert_non_null(c->machine.cwd);
    current = c;
    make_plan(c);
    os_remove_tree(c->arena, c->machine.cwd);
    int failures = 0;
    EACH(i, checks) failures += !holds(c, checks.items[i]);
    return failures;
}

static void run_file(const char *path, const Platform *platform) {
    Arena *arena = arena_new();
    Strs cases = str_split(arena, str_replace(arena, file_text(arena, path), "\ncase ", "\f"), "\f");
    assert_true(cases.count > 1);
    int failures = 0;
    for (size_t i = 1; i < cases.count; i++)
        failures += failures_of(&(Case){.arena = arena,
                                        .lines = str_split(arena, cases.items[i], "\n"),
                                        .request.platform = platform,
                                        .error.arena = arena});
    arena_free(arena);
    assert_int_equal(failures, 0);
}

static void linux_plans(void **state) {
    (void)state;
    run_file(TESTS_DIR "/plans/linux.txt", &LINUX_PLATFORM);
}

static void framework_plans(void **state) {
    (void)state;
    run_file(TESTS_DIR "/plans/frameworks.txt", &LINUX_PLATFORM);
    run_file(TESTS_DIR "/plans/aged.txt", &LINUX_PLATFORM);
}

static void windows_plans(void **state) {
    (void)state;
    run_file(TESTS_DIR "/plans/windows.txt", &WINDOWS_PLATFORM);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(linux_plans), cmocka_unit_test(framework_plans),
                                       cmocka_unit_test(windows_plans)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
