#include "toolchain/choose/conflict.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/settings.h"
#include "os/files.h"
#include "os/system.h"
#include "toolchain/choose/msvc_remedies.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/toolkit.h"
#include "toolchain/releases.h"

// What can be installed, in order of preference: the oldest 13.x runs on the most drivers, and the last
// 12.x knows the most GPUs and compilers.
static const Version installable[] = {{13, 0, 0}, {12, 9, 0}, {13, 1, 0}, {13, 2, 0}, {12, 8, 0},
                                      {12, 6, 0}, {12, 4, 0}, {12, 2, 0}, {12, 1, 0}, {12, 0, 0}};

enum { NEWEST_INSTALLED_GCC = 14, OLDEST_INSTALLED_GCC = 9 };

const char *additions_command(Arena *arena, Additions additions) {
    Buf command = {.arena = arena};
    buf_add_str(&command, "cuweld toolchain install");
    if (additions.cuda.major) buf_format(&command, " --cuda %s", release_text(arena, additions.cuda));
    if (additions.gcc) buf_format(&command, " --gcc %d", additions.gcc);
    EACH(i, additions.libraries) buf_format(&command, " --library %s", additions.libraries.items[i]);
    return buf_str(&command);
}

// The root is nvidia/cu13 in an environment's site-packages.
const char *matching_wheels_remedy(const Discovery *discovery, const Toolkit *toolkit) {
    Arena *arena = discovery->arena;
    const Platform *platform = discovery->platform;
    const char *prefix =
        os_real_path(arena, str_format(arena, "%s/../../%s", toolkit->root, platform->prefix_from_packages));
    const char *python = prefix ? path_join(arena, prefix, platform->environment_pythons[0]) : NULL;
    return str_format(arena, "run `%s -m pip install %ccuda-toolkit[" TOOLKIT_WHEELS "]==%s.*%c`",
                      python && os_is_file(python) ? shell_quote(arena, python) : platform->python_command,
                      platform->quote, release_text(arena, toolkit->version), platform->quote);
}

Version installable_release(const Pin *pin, const Torch *torch) {
    if (pin->version_parts > 1) return (Version){pin->version.major, pin->version.minor, 0};
    Version best = pin->version;
    for (size_t i = COUNT_OF(installable); i--;) {
        if (installable[i].major != pin->version.major) continue;
        if (torch && release_compare(installable[i], torch->cuda) == 0) return installable[i];
        best = installable[i];
    }
    return best;
}

// Whether a compiler that is present will do, as far as can be told without the toolkit. One with a new
// glibc may clash, which only the test compile after installing shows.
static bool has_compiler_for(Discovery *discovery, const Constraints *constraints, const Toolkit *toolkit) {
    EACH(i, discovery->inventory.compilers) {
        const CompilerCandidate *candidate = &discovery->inventory.compilers.items[i];
        if (compiler_serves(discovery->arena, &discovery->inventory, constraints, candidate) &&
            !pair_objection(discovery->arena, &discovery->inventory, constraints, toolkit, candidate->facts)
                 .code)
            return true;
    }
    return false;
}

// A gcc that the toolkit accepts and that has not already failed with it. conda-forge's brings an old
// glibc of its own, so it also cures a clash with the system's.
static int gcc_for(Discovery *discovery, const Constraints *constraints, const Toolkit *toolkit) {
    if (constraints->trial == TRIAL_CLANG || discovery->platform->uses_msvc) return 0;
    if (constraints->compiler.origin) {
        const Pin *pin = &constraints->compiler;
        bool accepted = !toolkit || !toolkit->max_gcc || pin->version.major <= toolkit->max_gcc;
        return str_equal(pin->family, "gcc") && accepted ? pin->version.major : 0;
    }
    int gcc = toolkit && toolkit->max_gcc && toolkit->max_gcc < NEWEST_INSTALLED_GCC ? toolkit->max_gcc
                                                                                     : NEWEST_INSTALLED_GCC;
    EACH(i, discovery->inventory.trials) {
        const Trial *trial = &discovery->inventory.trials.items[i];
        if (trial->toolkit != toolkit || !trial->failure || trial->compiler->family != COMPILER_GCC) continue;
        ErrorCode code =
            pair_objection(discovery->arena, &discovery->inventory, constraints, toolkit, trial->compiler)
                .code;
        if (code == ERR_TOOLKIT_MIXED) return 0;
        if (code != ERR_GLIBC_CLASH && trial->compiler->version.major <= gcc)
            gcc = trial->compiler->version.major - 1;
    }
    return gcc >= OLDEST_INSTALLED_GCC ? gcc : 0;
}

static bool is_installed(const Inventory *inventory, Version version) {
    EACH(i, inventory->toolkits) {
        const Toolkit *toolkit = inventory->toolkits.items[i].facts;
        if (!toolkit->defect.code && !toolkit->doubt && release_compare(toolkit->version, version) == 0)
            return true;
    }
    return false;
}

bool can_install(const Platform *platform, Version cuda) {
    return cuda.major >= platform->oldest_installable_cuda;
}

static Additions with_new_toolkit(Discovery *discovery, const Constraints *constraints) {
    Arena *arena = discovery->arena;
    const Inventory *inventory = &discovery->inventory;
    VEC(Version) versions = {0};
    // torch's own release comes first even for a build without torch: the next build may use it.
    for (size_t i = 0; i < COUNT_OF(installable) && inventory->torch; i++)
        if (release_compare(installable[i], inventory->torch->cuda) == 0)
            PUSH(arena, &versions, installable[i]);
    for (size_t i = 0; i < COUNT_OF(installable); i++) PUSH(arena, &versions, installable[i]);
    if (constraints->toolkit.version_parts >= 2 && constraints->toolkit.version.major >= 13)
        PUSH(arena, &versions,
             (Version){constraints->toolkit.version.major, constraints->toolkit.version.minor, 0});
    for (int pass = 0; pass < 2; pass++) {
        EACH(i, versions) {
            ToolkitCandidate candidate = {.facts = toolkit_of_release(arena, versions.items[i])};
            ToolkitFit fit = toolkit_fit(arena, inventory, constraints, candidate.facts);
            if (!pin_admits_toolkit(&constraints->toolkit, &candidate) || fit.objection.code ||
                !can_install(discovery->platform, versions.items[i]) || (fit.drawback && !pass) ||
                is_installed(inventory, versions.items[i]))
                continue;
            if (has_compiler_for(discovery, constraints, candidate.facts))
                return (Additions){.cuda = versions.items[i]};
            int gcc = gcc_for(discovery, constraints, candidate.facts);
            if (gcc) return (Additions){.cuda = versions.items[i], .gcc = gcc};
        }
    }
    return (Additions){0};
}

Additions additions_for(Discovery *discovery, const Constraints *constraints) {
    discovery_everything(discovery);
    // Nothing says which toolkits a clang can use, short of trying.
    if (constraints->trial == TRIAL_CLANG && discovery->inventory.toolkits.count) return (Additions){0};
    if (!constraints->uses_cuda) return (Additions){.gcc = gcc_for(discovery, constraints, NULL)};
    EACH(i, discovery->inventory.toolkits) {
        const ToolkitCandidate *candidate = &discovery->inventory.toolkits.items[i];
        if (!toolkit_serves(discovery->arena, &discovery->inventory, constraints, candidate)) continue;
        int gcc = gcc_for(discovery, constraints, candidate->facts);
        if (gcc) return (Additions){.gcc = gcc};
    }
    return with_new_toolkit(discovery, constraints);
}

static void describe_toolkit(const ToolkitCandidate *candidate, const HostCompiler *host, Error *error) {
    Arena *arena = error->arena;
    const Toolkit *toolkit = candidate->facts;
    int limit = host ? toolkit_limit_for(toolkit, host) : 0;
    const char *accepts = "";
    if (limit)
        accepts = str_format(arena, "; accepts %s up to %d", compiler_family_name(host->family), limit);
    if (host && host->family == COMPILER_MSVC && toolkit->max_msvc)
        accepts = str_format(arena, "; accepts MSVC %s", msvc_range_text(arena, toolkit));
    if (toolkit->nvcc)
        error_cause(error, "nvcc   %s   from %s%s", candidate->path, candidate->origin, accepts);
}

static void describe_other_side(const Discovery *discovery, ErrorCode code, Error *error) {
    const Inventory *inventory = &discovery->inventory;
    const Driver *driver = inventory->driver;
    if (code == ERR_TORCH_CUDA_MISMATCH || code == ERR_CXX_STANDARD)
        error_cause(error, "torch  %s", inventory->torch->root);
    if (code == ERR_DRIVER_TOO_OLD)
        error_cause(error, "driver %s   for CUDA %s", driver->version ? driver->version : DRIVER_LIBRARY,
                    release_text(error->arena, driver->cuda));
    if ((code == ERR_ARCH_TOO_NEW || code == ERR_ARCH_TOO_OLD || code == ERR_ARCH_INVALID) &&
        discovery->constraints.archs.origin)
        error_cause(error, "the architecture is from %s", discovery->constraints.archs.origin);
}

// A compiler that could serve with some other toolkit tells more than one that is broken.
static const CompilerCandidate *first_compiler(Discovery *discovery) {
    const Constraints *constraints = &discovery->constraints;
    const CompilerCandidate *first = NULL;
    EACH(i, discovery->inventory.compilers) {
        const CompilerCandidate *candidate = &discovery->inventory.compilers.items[i];
        if (compiler_serves(discovery->arena, &discovery->inventory, constraints, candidate))
            return candidate;
        if (!first && pin_admits_compiler(&constraints->compiler, candidate)) first = candidate;
    }
    return first;
}

static void describe_compiler_conflict(Discovery *discovery, const ToolkitCandidate *toolkit, Error *error) {
    const Inventory *inventory = &discovery->inventory;
    const Constraints *constraints = &discovery->constraints;
    const CompilerCandidate *host = first_compiler(discovery);
    if (!host && constraints->compiler.origin) {
        fail(error, ERR_HOST_COMPILER_NOT_FOUND, "%s is %s, and no such compiler is installed",
             constraints->compiler.origin, constraints->compiler.value);
    } else if (!host && discovery->platform->uses_msvc) {
        msvc_describe_absence(discovery, error);
    } else if (!host) {
        fail(error, ERR_HOST_COMPILER_NOT_FOUND,
             "no C++ compiler was found on PATH or in the standard places");
    } else {
        Objection objection = compiler_objection(discovery->arena, inventory, constraints, host->facts);
        bool of_pair = !objection.code && toolkit;
        fail_with(error, of_pair ? pair_objection(discovery->arena, inventory, constraints, toolkit->facts,
                                                  host->facts)
                                 : objection);
        if (of_pair) describe_toolkit(toolkit, constraints->trial == TRIAL_CLANG ? NULL : host->facts, error);
        if (error->code != ERR_HOST_COMPILER_NOT_FOUND)
            error_cause(error, "%-6s %s   from %s", LIST("g++", "clang", "cl")[host->facts->family],
                        host->path, host->origin);
        const Trial *trial =
            of_pair ? trial_of(inventory, toolkit->facts, host->facts, constraints->trial) : NULL;
        if (trial && trial->failure) error_cause(error, "%s", trial->failure);
    }
}

// The first toolkit that lacks only a compiler; all zero if there is none.
static ToolkitCandidate toolkit_in_need(Discovery *discovery) {
    EACH(i, discovery->inventory.toolkits) {
        const ToolkitCandidate *candidate = &discovery->inventory.toolkits.items[i];
        if (toolkit_serves(discovery->arena, &discovery->inventory, &discovery->constraints, candidate))
            return *candidate;
    }
    return (ToolkitCandidate){0};
}

// For when no toolkit serves: the conflict of the first that the user's choice admits.
static void describe_toolkit_conflict(Discovery *discovery, Error *error) {
    Arena *arena = discovery->arena;
    const Constraints *constraints = &discovery->constraints;
    const ToolkitCandidate *first = NULL;
    Strs installed = {0};
    EACH(i, discovery->inventory.toolkits) {
        const ToolkitCandidate *candidate = &discovery->inventory.toolkits.items[i];
        if (!candidate->facts->defect.code)
            strs_add_new(arena, &installed, release_text(arena, candidate->facts->version));
        if (!first && pin_admits_toolkit(&constraints->toolkit, candidate)) first = candidate;
    }
    if (first) {
        fail_with(error, toolkit_fit(arena, &discovery->inventory, constraints, first->facts).objection);
        describe_toolkit(first, NULL, error);
        describe_other_side(discovery, error->code, error);
    } else if (constraints->toolkit.origin) {
        fail(error, ERR_TOOLKIT_NOT_FOUND, "%s is %s, and no such CUDA toolkit is installed",
             constraints->toolkit.origin, constraints->toolkit.value);
        if (installed.count) error_cause(error, "installed: %s", strs_join(arena, installed, ", "));
    } else {
        fail(error, ERR_TOOLKIT_NOT_FOUND, "no CUDA toolkit was found");
        error_cause(
            error,
            "looked for nvcc in CUDA_HOME, on PATH, in Python's environment and in the standard places");
    }
}

enum { FREE_COMPILER = 1, FREE_TOOLKIT = 2, FREE_ARCHS = 4 };

// The constraints without some of the user's choices. False if they did not make them all.
static bool relax(const Constraints *constraints, int freed, Constraints *relaxed) {
    *relaxed = *constraints;
    relaxed->confirms = true;
    if (freed & FREE_COMPILER) relaxed->compiler = (Pin){0};
    if (freed & FREE_TOOLKIT) relaxed->toolkit = (Pin){0};
    if (freed & FREE_ARCHS) relaxed->archs = (ArchRequest){0};
    return (!(freed & FREE_COMPILER) || constraints->compiler.origin) &&
           (!(freed & FREE_TOOLKIT) || constraints->toolkit.origin) &&
           (!(freed & FREE_ARCHS) || constraints->archs.origin);
}

static const char *undo_all(Discovery *discovery, int freed) {
    Arena *arena = discovery->arena;
    const Constraints *constraints = &discovery->constraints;
    Strs steps = {0};
    if (freed & FREE_TOOLKIT) strs_add(arena, &steps, undo_setting(arena, constraints->toolkit.origin));
    if (freed & FREE_COMPILER) strs_add(arena, &steps, undo_setting(arena, constraints->compiler.origin));
    if (freed & FREE_ARCHS) strs_add(arena, &steps, undo_setting(arena, constraints->archs.origin));
    return strs_join(arena, steps, " and ");
}

static const char *outcome_text(Discovery *discovery, int freed, const Solution *solution) {
    Arena *arena = discovery->arena;
    if (freed == FREE_ARCHS)
        return str_format(arena, "to build for %s", archs_text(arena, solution->fit.archs));
    Strs parts = {0};
    if (freed & FREE_TOOLKIT) {
        const Toolkit *toolkit = discovery->inventory.toolkits.items[solution->toolkit].facts;
        strs_add_format(arena, &parts, "CUDA %s in %s", release_text(arena, toolkit->version), toolkit->root);
    }
    if (freed & FREE_COMPILER)
        strs_add(arena, &parts, discovery->inventory.compilers.items[solution->compiler].path);
    return str_format(arena, "to use %s%s", strs_join(arena, parts, " with "),
                      discovery->constraints.compiles_cuda ? ", which passed a test compile" : "");
}

// "unset CXX to use /usr/bin/g++-12", if undoing those choices is enough.
static const char *change_of_settings(Discovery *discovery, int freed) {
    Constraints relaxed;
    if (!relax(&discovery->constraints, freed, &relaxed)) return NULL;
    Solution solution = discovery_solve(discovery, &relaxed);
    if (solution.answer != SOLVED) return NULL;
    return str_format(discovery->arena, "%s %s", undo_all(discovery, freed),
                      outcome_text(discovery, freed, &solution));
}

typedef struct {
    const char *settings; // a change that needs no download, or NULL
    Additions additions;
    int freed; // the choices to undo besides installing
} Changes;

static Changes smallest_changes(Discovery *discovery) {
    enum { FREE_BOTH = FREE_COMPILER | FREE_TOOLKIT };
    Changes changes = {0};
    for (int freed = FREE_COMPILER; freed <= FREE_BOTH && !changes.settings; freed++)
        changes.settings = change_of_settings(discovery, freed);
    for (; changes.freed <= (changes.settings ? 0 : FREE_BOTH); changes.freed++) {
        Constraints relaxed;
        if (relax(&discovery->constraints, changes.freed, &relaxed))
            changes.additions = additions_for(discovery, &relaxed);
        if (changes.additions.cuda.major || changes.additions.gcc) break;
    }
    return changes;
}

Additions conflict_additions(Discovery *discovery) {
    discovery_everything(discovery);
    return smallest_changes(discovery).additions;
}

// What lies outside cuweld's choosing and installing.
static const char *outside_change(Discovery *discovery, ErrorCode code) {
    Arena *arena = discovery->arena;
    if (code == ERR_ARCH_INVALID)
        return "give what `nvidia-smi --query-gpu=compute_cap --format=csv` prints, such as 8.6";
    EACH(i, discovery->inventory.toolkits) {
        const ToolkitCandidate *candidate = &discovery->inventory.toolkits.items[i];
        const Toolkit *toolkit = candidate->facts;
        if (!pin_admits_toolkit(&discovery->constraints.toolkit, candidate) ||
            toolkit_fit(arena, &discovery->inventory, &discovery->constraints, toolkit).objection.code !=
                code)
            continue;
        int series = release_lowest_driver(toolkit->version.major);
        if (code == ERR_DRIVER_TOO_OLD)
            return str_format(arena, "update the driver%s, or give --arch to build for another machine",
                              series ? str_format(arena, " to %d or newer", series) : "");
        if (code == ERR_TORCH_CUDA_MISMATCH)
            return str_format(arena, "install a torch built for CUDA %d", toolkit->version.major);
        if (code == ERR_TOOLKIT_MIXED && str_equal(toolkit->layout, "wheels"))
            return matching_wheels_remedy(discovery, toolkit);
    }
    return code == ERR_CLANG_CUDA_UNSUPPORTED
               ? "compile with nvcc, or install a clang that is newer than the toolkit"
               : NULL;
}

static const char *visual_studio_change(Discovery *discovery, ErrorCode code) {
    if (code == ERR_WINDOWS_SDK_NOT_FOUND)
        return "in the Visual Studio Installer, add the component \"Windows 11 SDK\" "
               "(Microsoft.VisualStudio.Component.Windows11SDK.22621)";
    bool of_compiler = code == ERR_HOST_COMPILER_NOT_FOUND || code == ERR_HOST_COMPILER_UNUSABLE ||
                       code == ERR_HOST_COMPILER_TOO_NEW || code == ERR_HOST_COMPILER_TOO_OLD;
    const Toolkit *toolkit = discovery->constraints.compiles_cuda ? toolkit_in_need(discovery).facts : NULL;
    const char *remedy = of_compiler ? msvc_toolset_remedy(discovery, toolkit) : NULL;
    const char *origin = discovery->constraints.compiler.origin;
    return remedy && origin
               ? str_format(discovery->arena, "%s and %s", undo_setting(discovery->arena, origin), remedy)
               : remedy;
}

static const char *cuda_installer_change(Discovery *discovery, ErrorCode code) {
    bool helps = code == ERR_HOST_COMPILER_TOO_NEW || code == ERR_HOST_COMPILER_TOO_OLD ||
                 code == ERR_TOOLKIT_NOT_FOUND || code == ERR_TORCH_CUDA_MISMATCH ||
                 code == ERR_ARCH_TOO_NEW || code == ERR_ARCH_TOO_OLD;
    const char *remedy = helps && discovery->constraints.uses_cuda ? msvc_cuda_remedy(discovery) : NULL;
    const char *origin = discovery->constraints.toolkit.origin;
    return remedy && origin
               ? str_format(discovery->arena, "%s, and %s", remedy, undo_setting(discovery->arena, origin))
               : remedy;
}

// Dropping the architectures changes the result, so it is offered only when no other setting helps.
void conflict_explain(Discovery *discovery, Error *error) {
    Arena *arena = discovery->arena;
    discovery_everything(discovery);
    ToolkitCandidate in_need = toolkit_in_need(discovery);
    if (!discovery->constraints.uses_cuda)
        describe_compiler_conflict(discovery, NULL, error);
    else if (in_need.facts)
        describe_compiler_conflict(discovery, &in_need, error);
    else
        describe_toolkit_conflict(discovery, error);
    if (!os_has_cuda() && discovery->constraints.uses_cuda) {
        error_hint(error, "there is no CUDA for macOS; build CUDA sources on Linux");
        return;
    }
    Changes changes = smallest_changes(discovery);
    const char *install = changes.additions.cuda.major || changes.additions.gcc
                              ? str_format(arena, "run `%s`%s%s", additions_command(arena, changes.additions),
                                           changes.freed ? " and " : "", undo_all(discovery, changes.freed))
                              : NULL;
    bool installers = discovery->platform->uses_msvc && !changes.settings;
    const char *options[] = {changes.settings,
                             installers ? visual_studio_change(discovery, error->code) : NULL,
                             install,
                             installers ? cuda_installer_change(discovery, error->code) : NULL,
                             changes.settings ? NULL : change_of_settings(discovery, FREE_ARCHS),
                             outside_change(discovery, error->code)};
    Strs hints = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (options[i]) strs_add(arena, &hints, options[i]);
    error_hint(error, "%s",
               hints.count ? strs_join(arena, hints, "; or ")
                           : "`cuweld doctor` shows what was found and why each one lost");
}
