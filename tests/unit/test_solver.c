// Runs the cases in tests/solver/choices.txt.
#include "os/files.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/toolkit.h"

#include <setjmp.h>

#include <cmocka.h>
#undef fail

typedef struct {
    Arena *arena;
    Strs lines;
    Inventory inventory;
    Constraints constraints;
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

static Facts facts_of(const Case *c, const char *word) {
    return str_split(c->arena, strs_join(c->arena, lines_of(c, word), " "), " ");
}

static void read_machine(Case *c) {
    Arena *arena = c->arena;
    Strs toolkits = lines_of(c, "toolkit"), compilers = lines_of(c, "compiler");
    EACH(i, toolkits) {
        Facts facts = str_split(arena, toolkits.items[i], " ");
        if (fact_get(facts, "named")) c->constraints.toolkit.origin = "CUDA_HOME";
        PUSH(arena, &c->inventory.toolkits,
             (ToolkitCandidate){.path = "nvcc",
                                .origin = "PATH",
                                .named = fact_get(facts, "named"),
                                .facts = toolkit_from_facts(arena, facts)});
    }
    EACH(i, compilers) {
        Facts facts = str_split(arena, compilers.items[i], " ");
        fact_add(arena, &facts, "cxx", "none");
        if (fact_get(facts, "named")) c->constraints.compiler.origin = "CXX";
        PUSH(arena, &c->inventory.compilers,
             (CompilerCandidate){.path = "c++",
                                 .origin = "PATH",
                                 .named = fact_get(facts, "named"),
                                 .facts = compiler_from_facts(arena, (Strs){0}, facts)});
    }
    c->inventory.has_all_toolkits = c->inventory.has_all_compilers = true;
    c->inventory.driver = driver_from_facts(arena, facts_of(c, "driver"));
    c->constraints.uses_torch = facts_of(c, "torch").count;
    c->inventory.torch = torch_from_facts(arena, "torch", facts_of(c, "torch"));
}

static void read_constraints(Case *c) {
    Facts facts = facts_of(c, "wish");
    Constraints *constraints = &c->constraints;
    constraints->uses_cuda = constraints->compiles_cuda = constraints->chooses_archs = true;
    constraints->confirms = fact_get(facts, "confirm");
    constraints->drops_aged_archs = constraints->adds_newest_ptx = fact_get(facts, "torch_conventions");
    constraints->trial = fact_get(facts, "compiler")    ? TRIAL_CLANG
                         : fact_get(facts, "unchecked") ? TRIAL_NVCC_UNCHECKED
                                                        : TRIAL_NVCC;
    constraints->toolkit.version_parts = version_read(fact_get(facts, "cuda"), &constraints->toolkit.version);
    if (fact_get(facts, "arch"))
        assert_true(arch_request_read(c->arena, fact_get(facts, "arch"), "--arch", &constraints->archs,
                                      &(Error){.arena = c->arena}));
}

static const char *result_of(const Case *c, const char *word, const Solution *want) {
    Strs lines = lines_of(c, word);
    EACH(i, lines) {
        if (str_starts(lines.items[i], str_format(c->arena, "%zu %zu", want->toolkit, want->compiler)))
            return lines.items[i];
    }
    return NULL;
}

static Solution solve_with_trials(Case *c, int *trials) {
    for (;;) {
        Solution want = solve(c->arena, &c->inventory, &c->constraints);
        if (want.answer == SOLVED || want.answer == UNSOLVABLE) return want;
        assert_true(want.answer == WANT_TRIAL || want.answer == WANT_KNOWN_TRIAL);
        Trial trial = {c->inventory.toolkits.items[want.toolkit].facts,
                       c->inventory.compilers.items[want.compiler].facts, c->constraints.trial,
                       .ran = want.answer == WANT_TRIAL};
        trial.failure = trial.ran ? result_of(c, "fails", &want) : NULL;
        trial.flaw = trial.ran ? result_of(c, "flawed", &want) : NULL;
        *trials += trial.ran;
        PUSH(c->arena, &c->inventory.trials, trial);
    }
}

static const char *answer_text(const Case *c, const Solution *solution) {
    if (solution->answer == SOLVED)
        return str_format(c->arena, "%zu %zu %s", solution->toolkit, solution->compiler,
                          archs_text(c->arena, solution->fit.archs));
    const Toolkit *toolkit = c->inventory.toolkits.items[0].facts;
    ErrorCode code = toolkit_fit(c->arena, &c->inventory, &c->constraints, toolkit).objection.code;
    if (!code)
        code = pair_objection(c->arena, &c->inventory, &c->constraints, toolkit,
                              c->inventory.compilers.items[0].facts)
                   .code;
    return error_code_name(code);
}

// For a machine that has nothing but what the case lists, and on which every test compile passes.
static const char *hint_of(const Case *c) {
    Strs env = {(const char *[]){"CUWELD_SYSTEM_ROOT=" TESTS_DIR "/solver"}, 1, 0};
    Discovery discovery = {c->arena,
                           &(Machine){.env = env, .cwd = "/"},
                           c->constraints,
                           c->inventory,
                           .platform = lines_of(c, "on").count ? &WINDOWS_PLATFORM : &LINUX_PLATFORM,
                           .asked_python = true};
    EACH(i, c->inventory.toolkits) {
        EACH(k, c->inventory.compilers)
            PUSH(c->arena, &discovery.inventory.trials,
                 (Trial){c->inventory.toolkits.items[i].facts, c->inventory.compilers.items[k].facts,
                         c->constraints.trial, .ran = true});
    }
    Error error = {.arena = c->arena};
    conflict_explain(&discovery, &error);
    return error.hint;
}

static void run_case(Case *c) {
    read_machine(c);
    read_constraints(c);
    int trials = 0;
    Solution solution = solve_with_trials(c, &trials);
    const char *name = c->lines.items[0], *notes = strs_join(c->arena, solution.fit.notes, "\n");
    int stated = leading_number(strs_join(c->arena, lines_of(c, "trials"), ""), NULL);
    assert_string_equal(str_format(c->arena, "%s: %s, %d trials", name, answer_text(c, &solution), trials),
                        str_format(c->arena, "%s: %s, %d trials", name,
                                   strs_join(c->arena, lines_of(c, "->"), "; "), stated));
    if (!strstr(notes, strs_join(c->arena, lines_of(c, "note"), ""))) assert_string_equal(notes, name);
    Strs hints = lines_of(c, "hint");
    if (hints.count) assert_string_equal(hint_of(c), strs_join(c->arena, hints, " "));
}

static void all_cases(void **state) {
    (void)state;
    Arena *arena = arena_new();
    const char *text = file_text(arena, TESTS_DIR "/solver/choices.txt");
    Strs cases = str_split(arena, str_replace(arena, text, "\ncase ", "\f"), "\f");
    assert_true(cases.count > 1);
    for (size_t i = 1; i < cases.count; i++)
        run_case(&(Case){.arena = arena, .lines = str_split(arena, cases.items[i], "\n")});
    arena_free(arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(all_cases)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
