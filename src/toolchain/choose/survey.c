#include "toolchain/choose/survey.h"

#include "host/interpreter.h"
#include "toolchain/choose/trial.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/python.h"
#include "toolchain/find/search.h"
#include "toolchain/find/toolkit.h"

static Probe begin_python(Survey *survey) {
    survey->asked_python = true;
    Pin pin = {.origin = "--python", .value = survey->needs->python};
    if (!pin.value) pin = choice_preferred(survey->needs, "python");
    const char *interpreter =
        python_find(survey->arena, survey->machine, pin.value, pin.origin, &survey->python_error);
    return interpreter ? python_probe(survey->arena, survey->machine, interpreter) : (Probe){0};
}

static void finish_python(Survey *survey, const Probe *probe) {
    if (!probe->look) return;
    Inventory *inventory = &survey->inventory;
    inventory->python = python_from_facts(survey->arena, probe->facts, survey->needs->python_search_path,
                                          &survey->python_error);
    if (inventory->python && survey->needs->uses_torch)
        inventory->torch = torch_find(survey->arena, survey->machine, inventory->python);
    const TensorFlow *tensorflow = inventory->python && survey->needs->uses_tensorflow
                                       ? tensorflow_find(survey->arena, survey->machine, inventory->python)
                                       : NULL;
    if (tensorflow) survey->wishes.tensorflow_cuda = tensorflow->cuda.major;
}

// A build that needs no Python may still use what is installed in its environment.
void survey_python(Survey *survey) {
    if (survey->asked_python) return;
    Probe probe = begin_python(survey);
    probes_run(survey->arena, survey->machine, &probe, 1);
    finish_python(survey, &probe);
}

// Probes, all at once, the candidates that have no facts and the `extra` probes.
static void probe_candidates(Survey *survey, Probe *extra, size_t extra_count) {
    Arena *arena = survey->arena;
    const Machine *machine = survey->machine;
    Inventory *inventory = &survey->inventory;
    size_t count = extra_count + inventory->toolkits.count + inventory->compilers.count;
    Probe *probes = NEW_ARRAY(arena, Probe, count), *toolkits = probes + extra_count,
          *compilers = toolkits + inventory->toolkits.count;
    for (size_t i = 0; i < extra_count; i++) probes[i] = extra[i];
    EACH(i, inventory->toolkits) {
        if (!inventory->toolkits.items[i].facts)
            toolkits[i] = toolkit_probe(arena, machine, inventory->toolkits.items[i].path);
    }
    EACH(i, inventory->compilers) {
        if (!inventory->compilers.items[i].facts)
            compilers[i] = compiler_probe(arena, machine, inventory->compilers.items[i].path);
    }
    probes_run(arena, machine, probes, count);
    for (size_t i = 0; i < extra_count; i++) extra[i] = probes[i];
    EACH(i, inventory->toolkits) {
        if (toolkits[i].look)
            inventory->toolkits.items[i].facts = toolkit_from_facts(arena, toolkits[i].facts);
    }
    EACH(i, inventory->compilers) {
        if (compilers[i].look)
            inventory->compilers.items[i].facts =
                compiler_from_facts(arena, machine->env, compilers[i].facts);
    }
}

bool survey_begin(Arena *arena, const Machine *machine, const Needs *given, Survey *survey, Error *error) {
    Needs *needs = NEW(arena, Needs);
    *needs = *given;
    bool readable = needs->only_preferences || saved_read(arena, machine, &needs->preferences, error);
    *survey =
        (Survey){.arena = arena, .machine = machine, .needs = needs, .python_error = {.arena = error->arena}};
    Wishes *wishes = &survey->wishes;
    // The first error is the one to report.
    readable &= wishes_read(arena, machine, needs, wishes, readable ? error : &(Error){.arena = arena});
    if (wishes->uses_cuda) search_first_toolkits(arena, machine, needs, wishes, &survey->inventory);
    search_first_compilers(arena, machine, needs, wishes, &survey->inventory);

    bool python =
        needs->uses_python || needs->uses_torch || needs->uses_tensorflow || needs->binding != BINDING_NONE;
    Probe probes[2] = {0};
    if (wishes->uses_cuda) probes[0] = driver_probe(arena, machine);
    if (python) probes[1] = begin_python(survey);
    probe_candidates(survey, probes, COUNT_OF(probes));
    survey->inventory.driver = driver_from_facts(arena, probes[0].facts);
    finish_python(survey, &probes[1]);
    return readable;
}

void survey_trial(Survey *survey, const Toolkit *toolkit, const HostCompiler *compiler, TrialKind kind,
                  bool run) {
    Trial *known = (Trial *)trial_of(&survey->inventory, toolkit, compiler, kind);
    if (known && (known->ran || !run)) return;
    Trial trial = trial_result(survey->arena, survey->machine, toolkit, compiler, kind, run);
    if (known)
        *known = trial;
    else
        PUSH(survey->arena, &survey->inventory.trials, trial);
}

static void supply(Survey *survey, const Wishes *wishes, const Solution *want) {
    Arena *arena = survey->arena;
    const Machine *machine = survey->machine;
    Inventory *inventory = &survey->inventory;
    if (want->answer == WANT_ALL_TOOLKITS || want->answer == WANT_ALL_COMPILERS) {
        survey_python(survey);
        (want->answer == WANT_ALL_TOOLKITS ? search_all_toolkits : search_all_compilers)(arena, machine,
                                                                                         inventory);
    } else if (want->answer == WANT_TOOLKIT_FACTS) {
        ToolkitCandidate *candidate = &inventory->toolkits.items[want->toolkit];
        candidate->facts = toolkit_facts(arena, machine, candidate->path);
    } else if (want->answer == WANT_COMPILER_FACTS) {
        CompilerCandidate *candidate = &inventory->compilers.items[want->compiler];
        candidate->facts = compiler_facts(arena, machine, candidate->path);
    } else {
        survey_trial(survey, inventory->toolkits.items[want->toolkit].facts,
                     inventory->compilers.items[want->compiler].facts, wishes->trial,
                     want->answer == WANT_TRIAL);
    }
}

Solution survey_solve(Survey *survey, const Wishes *wishes) {
    for (;;) {
        Solution solution = solve(survey->arena, &survey->inventory, wishes);
        if (solution.answer == SOLVED || solution.answer == UNSOLVABLE) return solution;
        supply(survey, wishes, &solution);
    }
}

void survey_everything(Survey *survey) {
    Inventory *inventory = &survey->inventory;
    survey_python(survey);
    if (inventory->python && !inventory->torch)
        inventory->torch = torch_find(survey->arena, survey->machine, inventory->python);
    if (!inventory->has_all_toolkits) search_all_toolkits(survey->arena, survey->machine, inventory);
    if (!inventory->has_all_compilers) search_all_compilers(survey->arena, survey->machine, inventory);
    probe_candidates(survey, NULL, 0);
    EACH(i, inventory->toolkits) {
        EACH(k, inventory->compilers)
            survey_trial(survey, inventory->toolkits.items[i].facts, inventory->compilers.items[k].facts,
                         survey->wishes.trial, false);
    }
}

bool needs_with_cuda_torch(Arena *arena, const Machine *machine, Needs needs, Needs *with_torch) {
    *with_torch = needs;
    with_torch->uses_torch = true;
    Survey survey;
    survey_begin(arena, machine, with_torch, &survey, &(Error){.arena = arena});
    return survey.inventory.torch && survey.inventory.torch->cuda.major;
}
