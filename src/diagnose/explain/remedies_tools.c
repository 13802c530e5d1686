// Remedies that choose or install a toolkit or a compiler.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/choose/msvc_remedies.h"
#include "toolchain/find/compiler.h"
#include "toolchain/releases.h"

// torch reads CC and CXX, CMake reads CUDAHOSTCXX, and nvcc itself the last.
static const char *use_compiler(Case *c, const HostCompiler *host) {
    Arena *arena = c->arena;
    const char *cxx = shell_quote(arena, host->cxx), *title = compiler_title(arena, host);
    if (c->toolchain) return str_format(arena, "use %s with `--host-compiler %s`", title, cxx);
    return str_format(
        arena,
        "use %s with `export CC=%s CXX=%s CUDAHOSTCXX=%s NVCC_APPEND_FLAGS=%s`, and build in a clean folder",
        title, shell_quote(arena, host->cc), cxx, cxx,
        shell_quote(arena, str_format(arena, "-ccbin=%s", host->cxx)));
}

static const char *use_toolkit(Case *c, const Toolkit *toolkit) {
    Arena *arena = c->arena;
    const char *root = shell_quote(arena, toolkit_home(toolkit));
    const char *release = release_text(arena, toolkit->version);
    if (c->toolchain) return str_format(arena, "use CUDA %s with `--cuda %s`", release, root);
    return str_format(
        arena, "use CUDA %s with `%s && %s`", release,
        shell_set_command(arena, LIST("CUDA_HOME", toolkit_home(toolkit), "CUDACXX", toolkit->nvcc)),
        shell_prepend_command(arena, "PATH", path_parent(arena, toolkit->nvcc)));
}

static const char *install(Case *c, Additions additions) {
    return str_format(c->arena, "run `%s`%s", additions_command(c->arena, additions),
                      c->toolchain ? "" : ", then `cuweld explain` again for the variables to set");
}

const char *remedy_with_toolkit(Case *c, Constraints constraints) {
    Discovery *discovery = case_discovery(c);
    constraints.compiler = (Pin){0};
    Solution solution = discovery_solve(discovery, &constraints);
    if (solution.answer == SOLVED)
        return use_toolkit(c, discovery->inventory.toolkits.items[solution.toolkit].facts);
    Additions additions = additions_for(discovery, &constraints);
    return additions.cuda.major || additions.gcc ? install(c, additions) : NULL;
}

Constraints constraints_for_any_toolkit(Case *c) {
    Constraints constraints = case_discovery(c)->constraints;
    constraints.toolkit = (Pin){0};
    constraints.archs = (ArchRequest){0};
    constraints.uses_cuda = true;
    constraints.uses_torch |= !c->toolchain && log_has(c->arena, &c->log, "torch");
    return constraints;
}

const char *any_toolkit_remedy(Case *c) { return remedy_with_toolkit(c, constraints_for_any_toolkit(c)); }

// The newest installed gcc up to that version, with an older glibc if one is given.
static const HostCompiler *newest_gcc(Case *c, int limit, Version below_glibc) {
    const Inventory *inventory = &case_discovery(c)->inventory;
    const HostCompiler *best = NULL;
    EACH(i, inventory->compilers) {
        const HostCompiler *host = inventory->compilers.items[i].facts;
        if (host->defect.code || host->family != COMPILER_GCC || host->version.major > limit) continue;
        if (below_glibc.major && release_compare(host->glibc, below_glibc) >= 0) continue;
        if (!best || version_compare(host->version, best->version) > 0) best = host;
    }
    return best;
}

enum { OLDEST_PACKAGED_GCC = 7, SAFE_GCC = 12 };

static const char *gcc_up_to(Case *c, int limit) {
    const HostCompiler *host = newest_gcc(c, limit, (Version){0});
    if (host) return use_compiler(c, host);
    if (limit >= OLDEST_PACKAGED_GCC) return install(c, (Additions){.gcc = limit});
    return str_format(c->arena, "install gcc %d", limit);
}

static int gcc_limit(Case *c) {
    Match match;
    const Release *release = log_find(c->arena, &c->log, 0, "required version by CUDA %", &match)
                                 ? release_find(version_of(match.captures[0]))
                                 : NULL;
    const Toolkit *toolkit = release ? NULL : case_toolkit(c);
    return release ? release->max_gcc : toolkit && toolkit->max_gcc ? toolkit->max_gcc : SAFE_GCC;
}

bool remedy_gcc_limit(Case *c) {
    Version stated = version_of(c->match.captures[0]);
    int limit = stated.major - (strstr(c->match.line, "and up") && !stated.minor);
    const Release *newer = release_first_for_gcc(limit + 1);
    case_cause(c, "this CUDA toolkit accepts gcc up to %d, and nvcc ran a newer one", limit);
    return case_remedy(c, "%s; or use a newer toolkit%s", gcc_up_to(c, limit),
                       newer ? str_format(c->arena, " (gcc %d needs CUDA %s)", limit + 1,
                                          release_text(c->arena, newer->version))
                             : "");
}

bool remedy_clang_limit(Case *c) {
    int limit = leading_number(c->match.captures[0], NULL) - 1;
    const Release *release = release_first_for_clang(limit);
    case_cause(c, "this CUDA toolkit accepts clang up to %d, and nvcc ran a newer one", limit);
    c->finding.remedy = gcc_up_to(c, release ? release->max_gcc : gcc_limit(c));
    return true;
}

bool remedy_other_host(Case *c) {
    if (needs_platform(&c->needs)->uses_msvc) {
        c->finding.remedy = msvc_toolset_remedy(case_discovery(c), case_toolkit(c));
        return true;
    }
    bool packs = strstr(c->match.line, "std_function.h");
    int limit = packs ? 10 : gcc_limit(c);
    // The C++ library that failed is named in its path, as c++/14 or .../14.2.0/include/c++.
    Match library;
    if (c->finding.code == ERR_HOST_HEADERS_CLASH &&
        (log_find(c->arena, &c->log, 0, "include/c++/1%", &library) ||
         log_find(c->arena, &c->log, 0, "-linux-gnu/1%/include/c++", &library))) {
        int failed = 10 + (*library.captures[0] - '0');
        if (is_digit(*library.captures[0]) && failed <= limit) limit = failed - 1;
    }
    return case_remedy(c, "%s%s", gcc_up_to(c, limit), packs ? "; or use CUDA 11.7 or newer" : "");
}

bool remedy_glibc(Case *c) {
    if (!str_starts_any(c->match.captures[0], LIST("cospi", "sinpi", "rsqrt"))) return false;
    int limit = gcc_limit(c);
    const HostCompiler *host = newest_gcc(c, limit, CLASHING_GLIBC);
    return case_remedy(c, "%s; or use CUDA %s or newer",
                       host ? use_compiler(c, host) : install(c, (Additions){.gcc = limit}),
                       str_starts(c->match.captures[0], "rsqrt") ? "13.2" : "13.0");
}

bool remedy_toolkit(Case *c) {
    c->finding.remedy = any_toolkit_remedy(c);
    return true;
}

bool remedy_torch_cuda(Case *c) {
    Arena *arena = c->arena;
    const Torch *torch = case_discovery(c)->inventory.torch;
    Version wanted = *c->match.captures[1] ? version_of(c->match.captures[1])
                     : torch               ? torch->cuda
                                           : (Version){0};
    if (!wanted.major) return true;
    Constraints constraints = constraints_for_any_toolkit(c);
    constraints.uses_torch = false;
    constraints.toolkit = (Pin){.origin = "torch", .version = wanted, .version_parts = 1};
    const char *remedy = remedy_with_toolkit(c, constraints);
    case_cause(c,
               "the build found the nvcc of CUDA %s, and torch was built with CUDA %s; the "
               "major versions must agree",
               c->match.captures[0], release_text(arena, wanted));
    return case_remedy(c, "%s; or install a torch built for CUDA %d",
                       remedy ? remedy
                              : str_format(arena,
                                           "install CUDA %s with NVIDIA's installer and set CUDA_HOME to it",
                                           release_text(arena, wanted)),
                       version_of(c->match.captures[0]).major);
}

bool remedy_mixed_wheels(Case *c) {
    const Inventory *inventory = &case_discovery(c)->inventory;
    EACH(i, inventory->toolkits) {
        const Toolkit *toolkit = inventory->toolkits.items[i].facts;
        if ((toolkit->defect.code != ERR_TOOLKIT_MIXED && !toolkit->doubt) ||
            !str_equal(toolkit->layout, "wheels"))
            continue;
        case_cause(c, "in %s, %s", toolkit->root, toolkit->doubt ? toolkit->doubt : toolkit->defect.text);
        c->finding.remedy = matching_wheels_remedy(case_discovery(c), toolkit);
        return true;
    }
    const char *remedy = any_toolkit_remedy(c);
    if (remedy)
        case_remedy(c, "%s; or install nvidia-cuda-nvcc, nvidia-nvvm and nvidia-cuda-crt at one version",
                    remedy);
    return true;
}

bool remedy_ninja(Case *c) {
    Arena *arena = c->arena;
    const Python *python = case_discovery(c)->inventory.python;
    const Platform *platform = needs_platform(&c->needs);
    const char *programs = python ? path_join(arena, python->prefix, platform->programs_folder) : NULL;
    const char *ninja = python ? str_format(arena, "%s/ninja%s", programs, platform->program_suffix) : NULL;
    if (!ninja || !os_is_file(ninja)) ninja = find_tool(arena, c->machine, "ninja");
    if (ninja)
        case_remedy(c, "run `%s`; running an environment's python does not put its programs on PATH",
                    shell_prepend_command(arena, "PATH", path_parent(arena, ninja)));
    else if (python)
        case_remedy(c, "run `%s -m pip install ninja` and `%s`", shell_quote(arena, python->executable),
                    shell_prepend_command(arena, "PATH", programs));
    return true;
}

bool remedy_driver(Case *c) {
    const Driver *driver = case_discovery(c)->inventory.driver;
    int next = release_lowest_driver(driver->cuda.major + 1);
    if (!driver->cuda.major)
        case_remedy(c,
                    "here, %s: install or update the driver (CUDA 12 needs %d, CUDA 13 "
                    "needs %d); a container needs `--gpus all`",
                    driver->absence, release_lowest_driver(12), release_lowest_driver(13));
    else if (next)
        case_remedy(c, "the driver here knows CUDA %s: update it to %d or newer, or use a build for CUDA %d",
                    release_text(c->arena, driver->cuda), next, driver->cuda.major);
    return true;
}
