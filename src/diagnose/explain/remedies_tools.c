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
                      c->toolchain         ? ""
                      : c->facts.elsewhere ? ", and point CC, CXX and CUDAHOSTCXX at it"
                                           : ", then `cuweld explain` again for the variables to set");
}

const char *remedy_with_toolkit(Case *c, Constraints constraints) {
    if (c->facts.elsewhere) return NULL;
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
    if (c->facts.elsewhere) return NULL;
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
    if (!limit)
        return "use a gcc that the toolkit accepts, as `cuweld doctor --fix` on that machine installs";
    const HostCompiler *host = newest_gcc(c, limit, (Version){0});
    if (host) return use_compiler(c, host);
    if (limit >= OLDEST_PACKAGED_GCC) return install(c, (Additions){.gcc = limit});
    return str_format(c->arena, "install gcc %d, and point CC, CXX and CUDAHOSTCXX at it", limit);
}

// 0 for another machine's toolkit whose release the log does not show.
static int gcc_limit(Case *c) {
    const Release *release = release_find(c->facts.cuda);
    const Toolkit *toolkit = release ? NULL : case_toolkit(c);
    if (release) return release->max_gcc;
    return toolkit && toolkit->max_gcc ? toolkit->max_gcc : c->facts.elsewhere ? 0 : SAFE_GCC;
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
    if (c->facts.windows && c->facts.elsewhere)
        return case_remedy(
            c, "install Visual Studio's Build Tools in a version that the toolkit accepts, and build from "
               "its " DEVELOPER_PROMPT);
    if (needs_platform(&c->needs)->uses_msvc && !c->facts.elsewhere) {
        c->finding.remedy = msvc_toolset_remedy(case_discovery(c), case_toolkit(c));
        return true;
    }
    if (c->facts.elsewhere && c->finding.code == ERR_HOST_COMPILER_NOT_FOUND)
        return case_remedy(c, "install g++ of the version that `gcc --version` shows, and check CC and CXX");
    bool packs = strstr(c->match.line, "std_function.h"), clash = c->finding.code == ERR_HOST_HEADERS_CLASH;
    int limit = packs ? 10 : gcc_limit(c);
    // The C++ library that failed is named in its path.
    int failed = log_facts(c->arena, &c->log).gcc.major;
    if (clash && failed && (failed <= limit || !limit)) limit = failed - 1;
    return case_remedy(
        c, "%s%s", gcc_up_to(c, limit),
        packs   ? "; or use CUDA 11.7 or newer"
        : clash ? "; or use a newer toolkit, and check with `nvcc --version` that the build finds it"
                : "");
}

bool remedy_glibc(Case *c) {
    if (!str_starts_any(c->match.captures[0], LIST("cospi", "sinpi", "rsqrt"))) return false;
    int limit = gcc_limit(c) ? gcc_limit(c) : SAFE_GCC;
    const HostCompiler *host = newest_gcc(c, limit, CLASHING_GLIBC);
    return case_remedy(c, "%s; or use CUDA %s or newer",
                       host ? use_compiler(c, host) : install(c, (Additions){.gcc = limit}),
                       str_starts(c->match.captures[0], "rsqrt") ? "13.2" : "13.0");
}

static bool blame_cpu_torch(Case *c) {
    c->finding.code = ERR_TORCH_CUDA_MISMATCH;
    c->finding.cause =
        "the installed torch was built without CUDA, so its builder looks for no toolkit, whatever "
        "CUDA_HOME says";
    return case_remedy(c, CUDA_TORCH_REMEDY);
}

bool remedy_toolkit(Case *c) {
    // A CPU build of torch leaves its CUDA_HOME empty. PyPI's for Windows is one.
    bool asked_torch = !strstr(c->match.line, "bin/nvcc") && case_has(c, "torch\nCUDA_HOME");
    if (asked_torch && (c->facts.cpu_torch || c->facts.windows) && remedy_isolated_torch(c)) return true;
    if (asked_torch && c->facts.cpu_torch) return blame_cpu_torch(c);
    if (case_has_near(c, 0, 0, ":/usr/~bin/nvcc\n:/opt/~bin/nvcc\n:/bin/nvcc\n:/home/~bin/nvcc")) {
        c->finding.cause = "CUDA_HOME holds a list with a colon, as PATH does, and must be one folder";
        return case_remedy(c, "set it to that folder alone, as in `export CUDA_HOME=/usr/local/cuda`");
    }
    if (case_has_near(c, 0, 0, ".sh: ~/bin/nvcc: ")) {
        c->finding.cause = "the script runs an nvcc by a path that does not exist here";
        return case_remedy(c, "change that path in the script to a toolkit that `cuweld doctor` lists");
    }
    const Torch *torch = c->facts.elsewhere ? NULL : case_discovery(c)->inventory.torch;
    if (asked_torch && torch && !torch->cuda.major && !c->facts.isolated) return blame_cpu_torch(c);
    c->finding.remedy = any_toolkit_remedy(c);
    if (c->finding.remedy) return true;
    return case_remedy(
        c,
        "install a CUDA toolkit of torch's major version, as `cuweld doctor --fix` does, and set CUDA_HOME "
        "to the folder that holds bin/nvcc; a container needs a devel image%s",
        asked_torch ? ". If " SHOW_TORCH " ends in None, first install a CUDA build of torch" : "");
}

bool remedy_newer_toolkit(Case *c) {
    if (*c->match.captures[0] && !is_digit(*c->match.captures[0])) return false;
    return case_remedy(
        c, "install a newer toolkit of torch's major version, set CUDA_HOME to it and put its bin first "
           "on PATH; `nvcc --version` shows the one in use, which nvidia-smi does not");
}

bool remedy_unknown_standard(Case *c) {
    int standard = leading_number(c->match.captures[0], NULL);
    if (strstr(c->match.line, "is not defined for option")) {
        case_cause(c, "the nvcc that the build found is too old for C++%d, which needs CUDA %s", standard,
                   standard <= 14   ? "9"
                   : standard == 17 ? "11"
                   : standard == 20 ? "12"
                                    : "13 or later");
        return remedy_newer_toolkit(c);
    }
    return case_remedy(c, "use gcc %d or newer, by setting CC and CXX; or lower -std if the code allows",
                       standard <= 14   ? 5
                       : standard == 17 ? 9
                                        : 11);
}

bool remedy_torch_cuda(Case *c) {
    Arena *arena = c->arena;
    const Torch *torch = c->facts.elsewhere ? NULL : case_discovery(c)->inventory.torch;
    if (remedy_isolated_torch(c)) return true;
    Version wanted = *c->match.captures[1] ? version_of(c->match.captures[1])
                     : torch               ? torch->cuda
                                           : (Version){0};
    if (!wanted.major) return true;
    Constraints constraints = constraints_for_any_toolkit(c);
    constraints.uses_torch = false;
    constraints.toolkit =
        (Pin){.origin = "torch",
              .version = wanted,
              .version_parts = version_of(c->match.captures[0]).major == wanted.major ? 2 : 1};
    const char *remedy = remedy_with_toolkit(c, constraints);
    case_cause(c,
               "the build found the nvcc of CUDA %s, and torch was built with CUDA %s; the "
               "%sversions must agree",
               c->match.captures[0], release_text(arena, wanted),
               version_of(c->match.captures[0]).major == wanted.major ? "" : "major ");
    return case_remedy(c, "%s; or install a torch built for CUDA %s",
                       remedy ? remedy
                              : str_format(arena,
                                           "install CUDA %s with NVIDIA's installer and set CUDA_HOME to it",
                                           release_text(arena, wanted)),
                       c->match.captures[0]);
}

bool remedy_mixed_wheels(Case *c) {
    if (c->facts.elsewhere)
        return case_remedy(
            c, "make CUDA_HOME, PATH and CPATH name one toolkit; with pip or conda, install all its parts "
               "at one version");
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
    if (c->facts.elsewhere) return case_remedy(c, "run `pip install ninja`, and activate that environment");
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
    if (c->facts.elsewhere)
        return case_remedy(
            c,
            "if `nvidia-smi` fails, install the driver, or give the container `--gpus all`; if it shows "
            "an older CUDA than the program's, update the driver (CUDA 12 needs %d, CUDA 13 needs "
            "%d) or use a build for that CUDA",
            release_lowest_driver(12), release_lowest_driver(13));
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
