#include "diagnose/doctor/checkup.h"

#include "base/env.h"
#include "host/settings.h"
#include "toolchain/choose/choose.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/choose/library_choice.h"
#include "toolchain/choose/msvc_remedies.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/toolkit.h"

Needs checkup_needs(Needs choices) {
    choices.compiles_cuda = choices.uses_cuda = choices.uses_python = true;
    choices.binding = BINDING_C_API;
    return choices;
}

static void reject(Item *item, Objection objection) {
    if (!objection.code || item->standing != STANDING_USABLE) return;
    item->standing = STANDING_REJECTED;
    item->code = objection.code;
    item->reason = objection.text;
}

// Why one that is usable was not chosen; NULL if nothing was. `against` is the user's choice if it excludes
// it.
static const char *why_passed_over(Arena *arena, const Pin *against, const char *drawback,
                                   bool other_chosen) {
    if (against) return str_format(arena, "%s is %s", against->origin, against->value);
    return drawback ? drawback : other_chosen ? "later in the search order" : NULL;
}

// Why no admitted compiler suits this toolkit, if none does.
static Objection no_compiler(Discovery *discovery, const Toolkit *toolkit) {
    Objection first = {0};
    EACH(i, discovery->inventory.compilers) {
        const CompilerCandidate *host = &discovery->inventory.compilers.items[i];
        if (!pin_admits_compiler(&discovery->constraints.compiler, host) || host->facts->defect.code)
            continue;
        Objection objection = pair_objection(discovery->arena, &discovery->inventory, &discovery->constraints,
                                             toolkit, host->facts);
        if (!objection.code) return objection;
        if (!first.code) first = objection;
    }
    return first;
}

static void add_toolkits(Discovery *discovery, Checkup *checkup) {
    Arena *arena = discovery->arena;
    const Pin *pin = &discovery->constraints.toolkit;
    Strs roots = {0};
    EACH(i, discovery->inventory.toolkits) {
        const ToolkitCandidate *candidate = &discovery->inventory.toolkits.items[i];
        const Toolkit *toolkit = candidate->facts;
        // A wrapper and the nvcc behind it are one toolkit.
        bool listed = strs_contain(roots, toolkit->root), chosen = toolkit == checkup->chosen.toolkit;
        if (listed && !chosen) continue;
        strs_add(arena, &roots, toolkit->root);
        Item item = {"toolkits",
                     "CUDA",
                     known_version_text(arena, toolkit->version),
                     candidate->path,
                     candidate->origin,
                     .standing = chosen ? STANDING_CHOSEN : STANDING_USABLE};
        ToolkitFit fit = toolkit_fit(arena, &discovery->inventory, &discovery->constraints, toolkit);
        reject(&item, fit.objection);
        if (!fit.objection.code) reject(&item, no_compiler(discovery, toolkit));
        if (item.standing == STANDING_USABLE)
            item.reason = why_passed_over(arena, pin_admits_toolkit(pin, candidate) ? NULL : pin,
                                          fit.drawback, checkup->chosen.toolkit);
        fact_add(arena, &item.details, "layout", toolkit->layout);
        if (!toolkit->defect.code) {
            bool msvc = discovery->platform->uses_msvc;
            if (msvc && toolkit->max_msvc)
                fact_add(arena, &item.details, "msvc", msvc_range_text(arena, toolkit));
            if (!msvc && toolkit->max_gcc) fact_add_number(arena, &item.details, "max_gcc", toolkit->max_gcc);
            if (!msvc && toolkit->max_clang)
                fact_add_number(arena, &item.details, "max_clang", toolkit->max_clang);
            if (toolkit->archs.count)
                fact_add(arena, &item.details, "archs",
                         str_format(arena, "sm_%d to sm_%d", toolkit->archs.items[0].number,
                                    LAST(toolkit->archs).number));
        }
        PUSH(arena, &checkup->items, item);
    }
}

// The toolkit against which compilers and libraries are judged.
static const Toolkit *toolkit_in_view(Discovery *discovery, const Checkup *checkup) {
    if (checkup->chosen.toolkit) return checkup->chosen.toolkit;
    EACH(i, discovery->inventory.toolkits) {
        const ToolkitCandidate *candidate = &discovery->inventory.toolkits.items[i];
        if (pin_admits_toolkit(&discovery->constraints.toolkit, candidate) && !candidate->facts->defect.code)
            return candidate->facts;
    }
    return NULL;
}

static void add_compilers(Discovery *discovery, const Toolkit *toolkit, Checkup *checkup) {
    Arena *arena = discovery->arena;
    const Constraints *constraints = &discovery->constraints;
    const Pin *pin = &constraints->compiler;
    EACH(i, discovery->inventory.compilers) {
        const CompilerCandidate *candidate = &discovery->inventory.compilers.items[i];
        const HostCompiler *host = candidate->facts;
        Item item = {"compilers",
                     host->defect.code ? "C++" : compiler_family_name(host->family),
                     known_version_text(arena, host->version),
                     candidate->path,
                     candidate->origin,
                     .standing = host == checkup->chosen.cuda_host ? STANDING_CHOSEN : STANDING_USABLE};
        reject(&item, compiler_objection(arena, &discovery->inventory, constraints, host));
        if (toolkit) reject(&item, pair_objection(arena, &discovery->inventory, constraints, toolkit, host));
        if (toolkit && item.standing == STANDING_USABLE && constraints->confirms &&
            pair_is_risky(constraints, toolkit, host)) {
            discovery_trial(discovery, toolkit, host, constraints->trial, true);
            reject(&item, pair_objection(arena, &discovery->inventory, constraints, toolkit, host));
        }
        const char *drawback = pair_drawback(arena, &discovery->inventory, constraints, toolkit, host);
        if (item.standing == STANDING_USABLE)
            item.reason = why_passed_over(arena, pin_admits_compiler(pin, candidate) ? NULL : pin, drawback,
                                          checkup->chosen.cuda_host);
        const Trial *trial = trial_of(&discovery->inventory, toolkit, host, constraints->trial);
        if (trial && trial->ran)
            fact_add(arena, &item.details, "test_compile",
                     trial->failure ? trial->failure
                     : trial->flaw  ? trial->flaw
                                    : "passed");
        fact_add(arena, &item.details, "sdk", host->sdk);
        if (host->min_cuda.major)
            fact_add(arena, &item.details, "min_cuda", release_text(arena, host->min_cuda));
        if (host->family == COMPILER_CLANG && host->libstdcxx)
            fact_add_number(arena, &item.details, "libstdc++", host->libstdcxx);
        PUSH(arena, &checkup->items, item);
    }
}

static void add_framework(const Discovery *discovery, Checkup *checkup, Item item, Version cuda, int standard,
                          bool cxx11_abi) {
    Arena *arena = discovery->arena;
    item.section = "frameworks";
    item.standing = STANDING_FOUND;
    fact_add(arena, &item.details, "cuda", cuda.major ? release_text(arena, cuda) : "none");
    fact_add(arena, &item.details, "standard", str_format(arena, "c++%d", standard));
    if (!discovery->platform->uses_msvc) fact_add_number(arena, &item.details, "cxx11_abi", cxx11_abi);
    PUSH(arena, &checkup->items, item);
}

static void add_python(Discovery *discovery, const Toolkit *toolkit, Checkup *checkup) {
    Arena *arena = discovery->arena;
    const Python *python = discovery->inventory.python;
    if (!python) return;
    Item item = {"python", "Python", version_text(arena, python->version), python->executable,
                 .standing = STANDING_CHOSEN};
    fact_add(arena, &item.details, "headers",
             python->has_headers ? python->include_dirs.items[0] : "missing");
    PUSH(arena, &checkup->items, item);
    for (const char *const *name = LIST("pybind11", "nanobind"); *name; name++) {
        const char *folder = package_folder(arena, python, *name, "include");
        if (folder)
            PUSH(arena, &checkup->items,
                 (Item){"python", *name, package_version(arena, folder, *name), folder,
                        .standing = STANDING_FOUND});
    }
    const Torch *torch = discovery->inventory.torch;
    if (torch)
        add_framework(discovery, checkup,
                      (Item){.name = "torch",
                             .version = known_version_text(arena, torch->version),
                             .path = torch->root},
                      torch->cuda, torch->standard, torch->cxx11_abi);
    const TensorFlow *tensorflow = tensorflow_find(arena, discovery->machine, python);
    if (!tensorflow) return;
    item = (Item){.name = "TensorFlow",
                  .version = known_version_text(arena, tensorflow->version),
                  .path = tensorflow->root};
    if (tensorflow->cudnn) fact_add_number(arena, &item.details, "cudnn", tensorflow->cudnn);
    add_framework(discovery, checkup, item, tensorflow->cuda, tensorflow->standard, tensorflow->cxx11_abi);
    if (toolkit && tensorflow->cuda.major && tensorflow->cuda.major != toolkit->version.major)
        strs_add_format(arena, &checkup->warnings,
                        "TensorFlow was built with CUDA %s; build its ops with --cuda %d",
                        release_text(arena, tensorflow->cuda), tensorflow->cuda.major);
}

static void add_driver(Arena *arena, const Driver *driver, Checkup *checkup) {
    Item item = {"driver", "NVIDIA", driver->version, .standing = STANDING_FOUND};
    fact_add(arena, &item.details, "cuda", release_text(arena, driver->cuda));
    if (driver->cuda.major) PUSH(arena, &checkup->items, item);
    EACH(i, driver->gpus) {
        item = (Item){"gpus", driver->gpus.items[i].name, .standing = STANDING_FOUND};
        fact_add(arena, &item.details, "arch", str_format(arena, "sm_%d", driver->gpus.items[i].capability));
        PUSH(arena, &checkup->items, item);
    }
    // The test runs on the first GPU.
    for (size_t i = 0; driver->gpus.count && i < checkup->chosen.archs.count; i++) {
        Arch arch = checkup->chosen.archs.items[i];
        int gpu = driver->gpus.items[0].capability;
        checkup->runs_here |= arch_cubin_runs_on(arch, gpu) || arch_ptx_runs_on(arch, gpu);
    }
}

static void add_libraries(Discovery *discovery, const Toolkit *toolkit, Checkup *checkup) {
    Arena *arena = discovery->arena;
    for (const char *const *name = SEPARATE_LIBRARIES; *name; name++) {
        CudaLibraries found = libraries_find(discovery, toolkit, *name);
        bool have = false;
        EACH(i, found) {
            const CudaLibrary *library = &found.items[i];
            const char *objection = library_objection(discovery, toolkit, library);
            Standing standing = objection ? STANDING_REJECTED : have ? STANDING_USABLE : STANDING_CHOSEN;
            Item item = {"libraries",
                         library->title,
                         known_version_text(arena, library->version),
                         library->file,
                         library->origin,
                         standing,
                         .reason = why_passed_over(arena, NULL, objection, have)};
            fact_add(arena, &item.details, "headers", library->include_dir);
            PUSH(arena, &checkup->items, item);
            have |= !objection;
        }
    }
}

// Settings that look meant for a CUDA build and that no tool reads, or that would mix two toolkits.
static void check_environment(Discovery *discovery, const Toolkit *toolkit, Checkup *checkup) {
    Arena *arena = discovery->arena;
    static const char *const slips[][2] = {{"CUDAHOME", "CUDA_HOME"},
                                           {"cuda_home", "CUDA_HOME"},
                                           {"CUDA_DIR", "CUDA_HOME"},
                                           {"CUDA_CXX", "CUDACXX"},
                                           {"CUDA_ARCHS", "CUDAARCHS"},
                                           {"CUDA_ARCH_LIST", "TORCH_CUDA_ARCH_LIST"},
                                           {"TORCH_CUDA_ARCH", "TORCH_CUDA_ARCH_LIST"},
                                           {"TORCH_CUDA_ARCHS", "TORCH_CUDA_ARCH_LIST"},
                                           {"CMAKE_CUDA_ARCHITECTURES", "CUDAARCHS"},
                                           {"CUDA_HOST_CXX", "CUDAHOSTCXX"},
                                           {"CUDA_HOST_COMPILER", "CUDAHOSTCXX"},
                                           {"CUDA_VISIBLE_DEVICE", "CUDA_VISIBLE_DEVICES"}};
    Strs env = discovery->machine->env;
    for (size_t i = 0; i < COUNT_OF(slips); i++)
        if (env_get(env, slips[i][0]) && !env_get(env, slips[i][1]))
            strs_add_format(arena, &checkup->warnings, "%s is set but has no effect; the name is %s",
                            slips[i][0], slips[i][1]);
    for (const char *const *name = LIST("CPATH", "CPLUS_INCLUDE_PATH"); *name && toolkit; name++) {
        Strs folders = setting_folders(arena, discovery->machine, *name);
        EACH(i, folders) {
            Version other = runtime_headers_version(arena, folders.items[i]);
            if (other.major && release_compare(other, toolkit->version) != 0)
                strs_add_format(
                    arena, &checkup->warnings,
                    "%s holds %s, whose CUDA %s headers can mix with those of CUDA %s; take it out", *name,
                    folders.items[i], release_text(arena, other), release_text(arena, toolkit->version));
        }
    }
}

static void check_torch(Arena *arena, const Machine *machine, const Needs *plain, Checkup *checkup) {
    Needs needs;
    Discovery discovery;
    Error error = {.arena = arena};
    Toolchain *toolchain = NEW(arena, Toolchain);
    if (!needs_with_cuda_torch(arena, machine, *plain, &needs)) return;
    if (discovery_begin(arena, machine, &needs, &discovery, &error) &&
        discovery_choose(&discovery, toolchain, &error)) {
        checkup->for_torch = toolchain;
        Strs missing = libraries_missing_for_torch(&discovery, toolchain->toolkit);
        if (!missing.count) return;
        fail(&error, ERR_HEADER_NOT_FOUND,
             "torch's CUDA headers include those of %s, which are not installed for CUDA %s",
             strs_join(arena, missing, ", "), release_text(arena, toolchain->toolkit->version));
        if (discovery.platform->uses_msvc && !can_install(discovery.platform, toolchain->toolkit->version))
            error_hint(&error, "add them with NVIDIA's installer");
        else
            error_hint(&error, "run `%s`",
                       additions_command(
                           arena, (Additions){.cuda = toolchain->toolkit->version, .libraries = missing}));
    }
    if (checkup->solved) PUSH(arena, &checkup->problems, error);
}

bool checkup_run(Arena *arena, const Machine *machine, const Needs *needs, Checkup *checkup, Error *error) {
    Discovery discovery;
    *checkup = (Checkup){0};
    if (!discovery_begin(arena, machine, needs, &discovery, error)) return false;
    Error problem = {.arena = arena};
    checkup->solved = discovery_choose(&discovery, &checkup->chosen, &problem);
    if (!checkup->solved) PUSH(arena, &checkup->problems, problem);
    check_torch(arena, machine, needs, checkup);
    discovery_everything(&discovery);
    const Toolkit *toolkit = toolkit_in_view(&discovery, checkup);
    add_toolkits(&discovery, checkup);
    add_compilers(&discovery, toolkit, checkup);
    add_python(&discovery, toolkit, checkup);
    add_driver(arena, discovery.inventory.driver, checkup);
    add_libraries(&discovery, toolkit, checkup);
    strs_extend(arena, &checkup->warnings, checkup->chosen.notes);
    check_environment(&discovery, toolkit, checkup);
    return !os_group_stopped(machine->processes) || fail(error, ERR_INTERRUPTED, "interrupted");
}
