#include "toolchain/choose/choose.h"

#include "base/path.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"
#include "os/system.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/choose/library_choice.h"
#include "toolchain/choose/trial.h"
#include "toolchain/find/compiler.h"
#include "toolchain/find/msvc.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/python.h"
#include "toolchain/find/search.h"

static bool choose_python(Discovery *discovery, Toolchain *toolchain, Error *error) {
    const Needs *needs = discovery->needs;
    const Python *python = discovery->inventory.python;
    bool headers = needs->uses_python || needs->binding != BINDING_NONE;
    if (!headers && !needs->uses_torch && !needs->uses_xla) return true;
    if (!python) {
        *error = discovery->python_error;
        return false;
    }
    if (headers && !python->has_headers) {
        fail(error, ERR_PYTHON_HEADERS_MISSING, "Python %s at %s has no Python.h",
             release_text(discovery->arena, python->version), python->executable);
        return error_hint(error, "%s", python_headers_remedy(discovery->arena, discovery->machine, python));
    }
    toolchain->python = python;
    toolchain->torch = needs->uses_torch ? discovery->inventory.torch : NULL;
    if (needs->uses_torch && !toolchain->torch) return package_missing(python, "torch", error);
    Arena *arena = discovery->arena;
    if (!binding_find(arena, discovery->machine, python, toolchain->torch, needs->binding,
                      &toolchain->binding, error))
        return false;
    // Without jaxlib, the system may still have XLA's headers.
    const char *jaxlib = needs->uses_xla ? package_folder(arena, python, "jaxlib", "include/xla") : NULL;
    if (jaxlib) strs_add(arena, &toolchain->binding.include_dirs, path_join(arena, jaxlib, "include"));
    return true;
}

static bool fail_on_variable(const char *name, const char *value, const char *instead, Error *error) {
    if (!error->code)
        fail(error, ERR_HOST_COMPILER_NOT_FOUND, "%s is %s, which is not a program", name, value);
    return error_hint(error, "unset %s to use %s", name, instead);
}

// CXX and CC keep their meaning for C++ and C files when something else chose nvcc's host compiler.
static bool choose_host(Discovery *discovery, Toolchain *toolchain, Error *error) {
    Arena *arena = discovery->arena;
    const Machine *machine = discovery->machine;
    const char *origin = discovery->constraints.compiler.origin;
    const char *cxx = setting_get(arena, machine, "CXX"), *cc = setting_get(arena, machine, "CC");
    const Pin *pin = &discovery->constraints.compiler;
    if (origin && strstr(pin->value, " -") && !find_tool(arena, machine, pin->value))
        strs_add_format(arena, &toolchain->notes, "the flags in %s are not used; give them as cflags",
                        origin);
    if (str_equal(origin, "--host-compiler") || discovery->needs->only_preferences) return true;
    if (cxx && !str_equal(origin, "CXX")) {
        const char *program = compiler_named(arena, machine, cxx);
        const HostCompiler *host = program ? host_compiler_at(arena, machine, program, error) : NULL;
        if (!host) return fail_on_variable("CXX", cxx, toolchain->host->cxx, error);
        Constraints plain = discovery->constraints;
        plain.trial = TRIAL_NVCC;
        Objection objection = compiler_objection(arena, &discovery->inventory, &plain, host);
        if (objection.code) fail_with(error, objection);
        if (objection.code) return fail_on_variable("CXX", cxx, toolchain->host->cxx, error);
        if (!str_equal(host->cxx, toolchain->host->cxx)) toolchain->host = host;
    }
    const char *program = cc ? program_named(arena, machine, cc) : toolchain->host->cc;
    if (!program) return fail_on_variable("CC", cc, toolchain->host->cc, error);
    if (str_equal(program, toolchain->host->cc)) return true;
    HostCompiler *host = NEW(arena, HostCompiler);
    *host = *toolchain->host;
    host->cc = program;
    Hasher identity = hash_begin();
    hash_digest(&identity, "C++", host->identity);
    hash_tool(&identity, program);
    host->identity = hash_end(&identity);
    toolchain->host = host;
    return true;
}

static bool choose_compilers(Discovery *discovery, Toolchain *toolchain, Error *error) {
    const Constraints *constraints = &discovery->constraints;
    Solution solution = discovery_solve(discovery, constraints);
    if (solution.answer != SOLVED) {
        conflict_explain(discovery, error);
        return false;
    }
    toolchain->host = discovery->inventory.compilers.items[solution.compiler].facts;
    toolchain->archs = solution.fit.archs;
    toolchain->notes = solution.fit.notes;
    if (constraints->uses_cuda)
        toolchain->toolkit = discovery->inventory.toolkits.items[solution.toolkit].facts;
    if (constraints->compiles_cuda) toolchain->cuda_host = toolchain->host;
    if (toolchain->host->family == COMPILER_MSVC) {
        if (constraints->compiles_cuda)
            toolchain->cuda_flags = msvc_cuda_flags(discovery->arena, toolchain->toolkit, toolchain->host);
        return true; // objects of two toolsets would not share one C++ library
    }
    if (constraints->trial == TRIAL_CLANG) {
        toolchain->cuda_clang = toolchain->host->cxx;
        toolchain->cuda_flags =
            clang_cuda_flags(discovery->arena, discovery->machine, toolchain->toolkit, toolchain->host);
    }
    return choose_host(discovery, toolchain, error);
}

// Debian's pyconfig.h includes the real one from /usr/include, which conda's compilers do not search.
static void reach_multiarch_config(Discovery *discovery, Toolchain *toolchain) {
    Arena *arena = discovery->arena;
    const Python *python = toolchain->python;
    if (!python || !python->has_headers) return;
    const char *headers = python->include_dirs.items[0], *parent = path_parent(arena, headers);
    const char *name = str_format(arena, "%s-linux-gnu/%s/pyconfig.h", os_cpu_name(), path_name(headers));
    const HostCompiler *cuda_host = toolchain->cuda_host ? toolchain->cuda_host : toolchain->host;
    Bytes content;
    if ((strs_contain(toolchain->host->include_dirs, parent) &&
         strs_contain(cuda_host->include_dirs, parent)) ||
        !os_read_file(arena, path_join(arena, parent, name), &content))
        return;
    const char *folder = cache_named_path(arena, &discovery->machine->cache, digest_of(content), "include");
    const char *copy = path_join(arena, folder, name);
    if (!os_is_file(copy)) cache_put_named(arena, copy, content, false);
    Python *extended = NEW(arena, Python);
    *extended = *python;
    extended->include_dirs = strs_copy(arena, python->include_dirs);
    strs_add(arena, &extended->include_dirs, folder);
    toolchain->python = extended;
}

bool discovery_choose(Discovery *discovery, Toolchain *toolchain, Error *error) {
    *toolchain = (Toolchain){.platform = discovery->platform};
    bool chosen = choose_python(discovery, toolchain, error) &&
                  choose_compilers(discovery, toolchain, error) && libraries_add(discovery, toolchain, error);
    if (chosen) reach_multiarch_config(discovery, toolchain);
    return os_group_stopped(discovery->machine->processes) ? fail(error, ERR_INTERRUPTED, "interrupted")
                                                           : chosen;
}

bool toolchain_choose(Arena *arena, const Machine *machine, const Needs *needs, Toolchain *toolchain,
                      Error *error) {
    Discovery discovery;
    return discovery_begin(arena, machine, needs, &discovery, error) &&
           discovery_choose(&discovery, toolchain, error);
}

bool toolchain_at_fault(Arena *arena, const Machine *machine, const Toolchain *toolchain) {
    const HostCompiler *host = toolchain->cuda_host;
    if (!host || toolchain->cuda_clang) return false;
    if (host->family == COMPILER_MSVC &&
        msvc_pair_objection(arena, &(Constraints){0}, toolchain->toolkit, host).code)
        return false;
    // A pair beyond the limits was let through by -allow-unsupported-compiler, and has been tried.
    if ((host->family != COMPILER_MSVC &&
         host->version.major > toolkit_limit_for(toolchain->toolkit, host)) ||
        trial_result(arena, machine, toolchain->toolkit, host, TRIAL_NVCC, false).ran)
        return false;
    Trial trial = trial_result(arena, machine, toolchain->toolkit, host, TRIAL_NVCC, true);
    return trial.failure || trial.flaw;
}
