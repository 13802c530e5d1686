#include "toolchain/choose/discovery.h"

#include "host/interpreter.h"
#include "toolchain/choose/trial.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/python.h"
#include "toolchain/find/search.h"
#include "toolchain/find/toolkit.h"

static Probe begin_python(Discovery *discovery) {
    discovery->asked_python = true;
    Pin pin = {.origin = "--python", .value = discovery->needs->python};
    if (!pin.value) pin = choice_preferred(discovery->needs, "python");
    const char *interpreter =
        python_find(discovery->arena, discovery->machine, pin.value, pin.origin, &discovery->python_error);
    return interpreter ? python_probe(discovery->arena, discovery->machine, interpreter) : (Probe){0};
}

static void finish_python(Discovery *discovery, const Probe *probe) {
    if (!probe->look) return;
    Inventory *inventory = &discovery->inventory;
    inventory->python = python_from_facts(discovery->arena, probe->facts,
                                          discovery->needs->python_search_path, &discovery->python_error);
    if (inventory->python && discovery->needs->uses_torch)
        inventory->torch = torch_find(discovery->arena, discovery->machine, inventory->python);
    const TensorFlow *tensorflow =
        inventory->python && discovery->needs->uses_tensorflow
            ? tensorflow_find(discovery->arena, discovery->machine, inventory->python)
            : NULL;
    if (tensorflow) discovery->constraints.tensorflow_cuda = tensorflow->cuda.major;
}

// A build that needs no Python may still use what is installed in its environment.
void discovery_python(Discovery *discovery) {
    if (discovery->asked_python) return;
    Probe probe = begin_python(discovery);
    probes_run(discovery->arena, discovery->machine, &probe, 1);
    finish_python(discovery, &probe);
}

// Probes, all at once, the candidates that have no facts and the `extra` probes.
static void probe_candidates(Discovery *discovery, Probe *extra, size_t extra_count) {
    Arena *arena = discovery->arena;
    const Machine *machine = discovery->machine;
    Inventory *inventory = &discovery->inventory;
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

bool discovery_begin(Arena *arena, const Machine *machine, const Needs *given, Discovery *discovery,
                     Error *error) {
    Needs *needs = NEW(arena, Needs);
    *needs = *given;
    bool readable = needs->only_preferences || saved_read(arena, machine, &needs->preferences, error);
    *discovery = (Discovery){.arena = arena,
                             .machine = machine,
                             .needs = needs,
                             .platform = needs_platform(needs),
                             .python_error = {.arena = error->arena}};
    Constraints *constraints = &discovery->constraints;
    // The first error is the one to report.
    readable &=
        constraints_read(arena, machine, needs, constraints, readable ? error : &(Error){.arena = arena});
    if (constraints->uses_cuda)
        search_first_toolkits(arena, machine, needs, constraints, &discovery->inventory);
    search_first_compilers(arena, machine, needs, constraints, &discovery->inventory);

    bool python = needs->uses_python || needs->uses_torch || needs->uses_tensorflow || needs->uses_xla ||
                  needs->binding != BINDING_NONE;
    Probe probes[2] = {0};
    if (constraints->uses_cuda) probes[0] = driver_probe(arena, machine);
    if (python) probes[1] = begin_python(discovery);
    probe_candidates(discovery, probes, COUNT_OF(probes));
    discovery->inventory.driver = driver_from_facts(arena, probes[0].facts);
    finish_python(discovery, &probes[1]);
    return readable;
}

void discovery_trial(Discovery *discovery, const Toolkit *toolkit, const HostCompiler *compiler,
                     TrialKind kind, bool run) {
    Trial *known = (Trial *)trial_of(&discovery->inventory, toolkit, compiler, kind);
    if (known && (known->ran || !run)) return;
    Trial trial = trial_result(discovery->arena, discovery->machine, toolkit, compiler, kind, run);
    if (known)
        *known = trial;
    else
        PUSH(discovery->arena, &discovery->inventory.trials, trial);
}

static void supply(Discovery *discovery, const Constraints *constraints, const Solution *want) {
    Arena *arena = discovery->arena;
    const Machine *machine = discovery->machine;
    Inventory *inventory = &discovery->inventory;
    if (want->answer == WANT_ALL_TOOLKITS || want->answer == WANT_ALL_COMPILERS) {
        discovery_python(discovery);
        (want->answer == WANT_ALL_TOOLKITS ? search_all_toolkits : search_all_compilers)(arena, machine,
                                                                                         inventory);
    } else if (want->answer == WANT_TOOLKIT_FACTS) {
        ToolkitCandidate *candidate = &inventory->toolkits.items[want->toolkit];
        candidate->facts = toolkit_facts(arena, machine, candidate->path);
    } else if (want->answer == WANT_COMPILER_FACTS) {
        CompilerCandidate *candidate = &inventory->compilers.items[want->compiler];
        candidate->facts = compiler_facts(arena, machine, candidate->path);
    } else {
        discovery_trial(discovery, inventory->toolkits.items[want->toolkit].facts,
                        inventory->compilers.items[want->compiler].facts, constraints->trial,
                        want->answer == WANT_TRIAL);
    }
}

Solution discovery_solve(Discovery *discovery, const Constraints *constraints) {
    for (;;) {
        Solution solution = solve(discovery->arena, &discovery->inventory, constraints);
        if (solution.answer == SOLVED || solution.answer == UNSOLVABLE) return solution;
        supply(discovery, constraints, &solution);
    }
}

void discovery_everything(Discovery *discovery) {
    Inventory *inventory = &discovery->inventory;
    discovery_python(discovery);
    if (inventory->python && !inventory->torch)
        inventory->torch = torch_find(discovery->arena, discovery->machine, inventory->python);
    if (!inventory->has_all_toolkits) search_all_toolkits(discovery->arena, discovery->machine, inventory);
    if (!inventory->has_all_compilers) search_all_compilers(discovery->arena, discovery->machine, inventory);
    probe_candidates(discovery, NULL, 0);
    EACH(i, inventory->toolkits) {
        EACH(k, inventory->compilers)
            discovery_trial(discovery, inventory->toolkits.items[i].facts,
                            inventory->compilers.items[k].facts, discovery->constraints.trial, false);
    }
}

bool needs_with_cuda_torch(Arena *arena, const Machine *machine, Needs needs, Needs *with_torch) {
    *with_torch = needs;
    with_torch->uses_torch = true;
    Discovery discovery;
    discovery_begin(arena, machine, with_torch, &discovery, &(Error){.arena = arena});
    return discovery.inventory.torch && discovery.inventory.torch->cuda.major;
}
