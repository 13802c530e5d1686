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

bool remedy_gcc_limit(Case *c, const Match *match, Finding *finding) {
    Version stated = version_of(match->captures[0]);
    int limit = stated.major - (strstr(match->line, "and up") && !stated.minor);
    const Release *newer = release_first_for_gcc(limit + 1);
    finding->cause =
        str_format(c->arena, "this CUDA toolkit accepts gcc up to %d, and nvcc ran a newer one", limit);
    finding->remedy = str_format(c->arena, "%s; or use a newer toolkit%s", gcc_up_to(c, limit),
                                 newer ? str_format(c->arena, " (gcc %d needs CUDA %s)", limit + 1,
                                                    release_text(c->arena, newer->version))
                                       : "");
    return true;
}

bool remedy_clang_limit(Case *c, const Match *match, Finding *finding) {
    int limit = leading_number(match->captures[0], NULL) - 1;
    const Release *release = release_first_for_clang(limit);
    finding->cause =
        str_format(c->arena, "this CUDA toolkit accepts clang up to %d, and nvcc ran a newer one", limit);
    finding->remedy = gcc_up_to(c, release ? release->max_gcc : gcc_limit(c));
    return true;
}

bool remedy_other_host(Case *c, const Match *match, Finding *finding) {
    if (needs_platform(&c->needs)->uses_msvc) {
        finding->remedy = msvc_toolset_remedy(case_discovery(c), case_toolkit(c));
        return true;
    }
    bool packs = strstr(match->line, "std_function.h");
    int limit = packs ? 10 : gcc_limit(c);
    // The C++ library that failed is named in its path, as c++/14 or .../14.2.0/include/c++.
    Match library;
    if (finding->code == ERR_HOST_HEADERS_CLASH &&
        (log_find(c->arena, &c->log, 0, "include/c++/1%", &library) ||
         log_find(c->arena, &c->log, 0, "-linux-gnu/1%/include/c++", &library))) {
        int failed = 10 + (*library.captures[0] - '0');
        if (is_digit(*library.captures[0]) && failed <= limit) limit = failed - 1;
    }
    finding->remedy =
        str_format(c->arena, "%s%s", gcc_up_to(c, limit), packs ? "; or use CUDA 11.7 or newer" : "");
    return true;
}

bool remedy_glibc(Case *c, const Match *match, Finding *finding) {
    if (!str_starts_any(match->captures[0], LIST("cospi", "sinpi", "rsqrt"))) return false;
    int limit = gcc_limit(c);
    const HostCompiler *host = newest_gcc(c, limit, CLASHING_GLIBC);
    finding->remedy = str_format(c->arena, "%s; or use CUDA %s or newer",
                                 host ? use_compiler(c, host) : install(c, (Additions){.gcc = limit}),
                                 str_starts(match->captures[0], "rsqrt") ? "13.2" : "13.0");
    return true;
}

bool remedy_toolkit(Case *c, const Match *match, Finding *finding) {
    (void)match;
    finding->remedy = remedy_with_toolkit(c, constraints_for_any_toolkit(c));
    return true;
}

bool remedy_torch_cuda(Case *c, const Match *match, Finding *finding) {
    Arena *arena = c->arena;
    const Torch *torch = case_discovery(c)->inventory.torch;
    Version wanted = *match->captures[1] ? version_of(match->captures[1])
                     : torch             ? torch->cuda
                                         : (Version){0};
    if (!wanted.major) return true;
    Constraints constraints = constraints_for_any_toolkit(c);
    constraints.uses_torch = false;
    constraints.toolkit = (Pin){.origin = "torch", .version = wanted, .version_parts = 1};
    const char *remedy = remedy_with_toolkit(c, constraints);
    finding->cause = str_format(arena,
                                "the build found the nvcc of CUDA %s, and torch was built with CUDA %s; the "
                                "major versions must agree",
                                match->captures[0], release_text(arena, wanted));
    finding->remedy = str_format(
        arena, "%s; or install a torch built for CUDA %d",
        remedy ? remedy
               : str_format(arena, "install CUDA %s with NVIDIA's installer and set CUDA_HOME to it",
                            release_text(arena, wanted)),
        version_of(match->captures[0]).major);
    return true;
}

bool remedy_mixed_wheels(Case *c, const Match *match, Finding *finding) {
    (void)match;
    const Inventory *inventory = &case_discovery(c)->inventory;
    EACH(i, inventory->toolkits) {
        const Toolkit *toolkit = inventory->toolkits.items[i].facts;
        if ((toolkit->defect.code != ERR_TOOLKIT_MIXED && !toolkit->doubt) ||
            !str_equal(toolkit->layout, "wheels"))
            continue;
        finding->cause = str_format(c->arena, "in %s, %s", toolkit->root,
                                    toolkit->doubt ? toolkit->doubt : toolkit->defect.text);
        finding->remedy = matching_wheels_remedy(case_discovery(c), toolkit);
        return true;
    }
    const char *remedy = remedy_with_toolkit(c, constraints_for_any_toolkit(c));
    if (remedy)
        finding->remedy = str_format(
            c->arena, "%s; or install nvidia-cuda-nvcc, nvidia-nvvm and nvidia-cuda-crt at one version",
            remedy);
    return true;
}

bool remedy_ninja(Case *c, const Match *match, Finding *finding) {
    (void)match;
    Arena *arena = c->arena;
    const Python *python = case_discovery(c)->inventory.python;
    const char *programs = python
                               ? path_join(arena, python->prefix, needs_platform(&c->needs)->programs_folder)
                               : NULL,
               *ninja = programs ? str_format(arena, "%s/ninja%s", programs,
                                              needs_platform(&c->needs)->program_suffix)
                                 : NULL;
    if (!ninja || !os_is_file(ninja)) ninja = find_tool(arena, c->machine, "ninja");
    if (ninja)
        finding->remedy =
            str_format(arena, "run `%s`; running an environment's python does not put its programs on PATH",
                       shell_prepend_command(arena, "PATH", path_parent(arena, ninja)));
    else if (python)
        finding->remedy = str_format(arena, "run `%s -m pip install ninja` and `%s`",
                                     shell_quote(arena, python->executable),
                                     shell_prepend_command(arena, "PATH", programs));
    return true;
}

bool remedy_driver(Case *c, const Match *match, Finding *finding) {
    (void)match;
    const Driver *driver = case_discovery(c)->inventory.driver;
    int next = release_lowest_driver(driver->cuda.major + 1);
    if (!driver->cuda.major) {
        finding->remedy = str_format(c->arena,
                                     "here, %s: install or update the driver (CUDA 12 needs %d, CUDA 13 "
                                     "needs %d); a container needs `--gpus all`",
                                     driver->absence, release_lowest_driver(12), release_lowest_driver(13));
    } else if (next) {
        finding->remedy = str_format(
            c->arena, "the driver here knows CUDA %s: update it to %d or newer, or use a build for CUDA %d",
            release_text(c->arena, driver->cuda), next, driver->cuda.major);
    }
    return true;
}
