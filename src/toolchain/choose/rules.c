#include "toolchain/choose/rules.h"

#include "toolchain/find/compiler.h"
#include "toolchain/releases.h"

// Every GPU since Turing runs it, through its PTX, and every toolkit since 10.0 compiles it.
enum { DEFAULT_ARCH = 75 };

#define OBJECT(code, ...) ((Objection){(code), str_format(arena, __VA_ARGS__)})

// The third number is not compared: CUDA 12.4.1 holds nvcc 12.4.131.
bool pin_admits_toolkit(const Pin *pin, const ToolkitCandidate *candidate) {
    if (!pin->version_parts) return !pin->origin || candidate->named;
    return !candidate->facts || pin_admits_version(pin, candidate->facts->version);
}

bool pin_admits_compiler(const Pin *pin, const CompilerCandidate *candidate) {
    if (!pin->family) return !pin->origin || candidate->named;
    const HostCompiler *facts = candidate->facts;
    return !facts || (!facts->defect.code && str_equal(pin->family, compiler_family_name(facts->family)) &&
                      (!pin->version_parts || pin_admits_version(pin, facts->version)));
}

PRINTF_LIKE(3, 4) static void set_drawback(Arena *arena, ToolkitFit *fit, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = str_vformat(arena, format, arguments);
    va_end(arguments);
    if (!fit->drawback) fit->drawback = text;
    strs_add_new(arena, &fit->notes, text);
}

static Objection arch_objection(Arena *arena, const Toolkit *toolkit, Arch arch) {
    const char *cuda = release_text(arena, toolkit->version), *name = arch_name(arena, arch);
    const Release *first = release_first_for_arch(arch), *last = release_last_for_arch(arch);
    if (last && release_compare(last->version, toolkit->version) < 0 &&
        (arch.number == 101 || arch.number < toolkit->archs.items[0].number))
        return OBJECT(ERR_ARCH_TOO_OLD, "CUDA %s no longer compiles for %s; the last to do so is %s", cuda,
                      name, release_text(arena, last->version));
    if (first)
        return OBJECT(ERR_ARCH_TOO_NEW, "CUDA %s does not know %s, which needs CUDA %s or newer", cuda, name,
                      release_text(arena, first->version));
    bool like_release = !arch.suffix && release_find((Version){arch.number / 10, arch.number % 10, 0});
    if (arch.number >= FUTURE_ARCH && !like_release)
        return OBJECT(ERR_ARCH_TOO_NEW, "CUDA %s does not know %s", cuda, name);
    return OBJECT(ERR_ARCH_INVALID, "there is no architecture %s%s", name,
                  like_release ? "; that looks like a CUDA version, not a GPU's compute capability" : "");
}

// The newest architecture whose cubin runs on that GPU; failing that, whose PTX does; or 0.
static int newest_for(const Toolkit *toolkit, int gpu) {
    int by_cubin = 0, by_ptx = 0;
    EACH(i, toolkit->archs) {
        int known = toolkit->archs.items[i].number;
        if (arch_cubin_runs_on((Arch){.number = known, .cubin = true}, gpu)) by_cubin = known;
        if (known < gpu && !arch_is_tegra(known)) by_ptx = known;
    }
    return by_cubin ? by_cubin : by_ptx;
}

static void add_native(Arena *arena, const Driver *driver, const Constraints *constraints,
                       const Toolkit *toolkit, ToolkitFit *fit) {
    int newest = 0;
    EACH(i, driver->gpus) {
        Gpu gpu = driver->gpus.items[i];
        Arch own = {.number = gpu.capability, .cubin = true};
        Arch arch = {.number = newest_for(toolkit, gpu.capability), .cubin = true};
        if (!arch.number) {
            Objection objection = arch_objection(arena, toolkit, own);
            fit->objection =
                OBJECT(objection.code, "%s, and this machine has a %s", objection.text, gpu.name);
            return;
        }
        arch.ptx = !arch_cubin_runs_on(arch, gpu.capability);
        if (arch.ptx)
            set_drawback(arena, fit,
                         "CUDA %s is older than the %s (%s); building PTX for %s, which the driver "
                         "compiles at the first launch",
                         release_text(arena, toolkit->version), gpu.name, arch_name(arena, own),
                         arch_name(arena, arch));
        archs_add(arena, &fit->archs, arch);
        if (arch.number > newest) newest = arch.number;
    }
    if (newest && constraints->adds_newest_ptx)
        archs_add(arena, &fit->archs, (Arch){.number = newest, .ptx = true});
    if (driver->gpus.count) return;
    Arch arch = {.number = newest_for(toolkit, DEFAULT_ARCH), .cubin = true, .ptx = true};
    if (!arch.number) arch.number = toolkit->archs.items[0].number;
    archs_add(arena, &fit->archs, arch);
    strs_add_format(arena, &fit->notes,
                    "no GPU found (%s); building for %s and its PTX, which later GPUs run too. "
                    "Name others with --arch or CUDAARCHS",
                    driver->absence, arch_name(arena, arch));
}

// As nvcc's -arch=all and all-major: PTX for the highest major version only.
static void add_all(Arena *arena, const Toolkit *toolkit, bool major_only, ToolkitFit *fit) {
    int highest = LAST(toolkit->archs).number / 10 * 10;
    EACH(i, toolkit->archs) {
        Arch arch = toolkit->archs.items[i];
        arch.ptx = arch.number == highest;
        if (!arch.suffix && (!major_only || arch.number % 10 == 0 || i == 0))
            archs_add(arena, &fit->archs, arch);
    }
}

// Adds those of `wanted` that the toolkit knows. Unless `any_will_do`, it must know them all.
static void add_wanted(Arena *arena, const Constraints *constraints, const Toolkit *toolkit, Archs wanted,
                       bool any_will_do, ToolkitFit *fit) {
    Archs known = {0};
    EACH(i, wanted) {
        if (archs_contain(toolkit->archs, wanted.items[i])) PUSH(arena, &known, wanted.items[i]);
    }
    EACH(i, wanted) {
        if (archs_contain(known, wanted.items[i])) continue;
        Objection objection = arch_objection(arena, toolkit, wanted.items[i]);
        if (any_will_do && known.count)
            LAST(known).ptx |= wanted.items[i].ptx;
        else if (constraints->drops_aged_archs && objection.code == ERR_ARCH_TOO_OLD)
            set_drawback(arena, fit, "%s; leaving it out of %s", objection.text, constraints->archs.origin);
        else if (!fit->objection.code)
            fit->objection = objection;
    }
    EACH(i, known) archs_add(arena, &fit->archs, known.items[i]);
}

// A dropped entry's PTX was there for all later GPUs, so the oldest that remains takes it over.
static void keep_aged_ptx(Arena *arena, const Toolkit *toolkit, Archs wanted, ToolkitFit *fit) {
    EACH(i, wanted) {
        Arch arch = wanted.items[i],
             heir = {.number = archs_next_after(toolkit->archs, arch.number), .ptx = true};
        if (arch.ptx && !arch.suffix && heir.number && !archs_contain(toolkit->archs, arch) &&
            arch_objection(arena, toolkit, arch).code == ERR_ARCH_TOO_OLD)
            archs_add(arena, &fit->archs, heir);
    }
}

// nvcc refuses sm_100 beside sm_100f, whose code runs on the same GPUs.
static void merge_family_targets(Archs *archs) {
    size_t kept = 0;
    EACH(i, *archs) {
        Arch arch = archs->items[i];
        for (size_t k = i + 1; k < archs->count && !arch.suffix; k++)
            if (archs->items[k].number == arch.number && archs->items[k].suffix == 'f' &&
                archs->items[k].cubin)
                arch.cubin = false;
        if (arch.cubin || arch.ptx) archs->items[kept++] = arch;
    }
    archs->count = kept;
}

static void choose_archs(Arena *arena, const Driver *driver, const Constraints *constraints,
                         const Toolkit *toolkit, ToolkitFit *fit) {
    const ArchRequest *request = &constraints->archs;
    if (!toolkit->archs.count) {
        // A release that neither lists its targets nor is in the table: nvcc will judge.
        fit->archs = request->exact.count ? request->exact : driver_archs(arena, driver);
        return;
    }
    add_wanted(arena, constraints, toolkit, request->exact, false, fit);
    EACH(i, request->families)
        add_wanted(arena, constraints, toolkit, request->families.items[i].members, true, fit);
    if (request->all || request->all_major) add_all(arena, toolkit, !request->all, fit);
    if (!fit->objection.code && (request->native || !fit->archs.count))
        add_native(arena, driver, constraints, toolkit, fit);
    if (constraints->drops_aged_archs) {
        keep_aged_ptx(arena, toolkit, request->exact, fit);
        EACH(i, request->families) keep_aged_ptx(arena, toolkit, request->families.items[i].members, fit);
    }
    merge_family_targets(&fit->archs);
}

static void check_runs_here(Arena *arena, const Driver *driver, const Toolkit *toolkit, ToolkitFit *fit) {
    for (size_t i = 0; i < driver->gpus.count && fit->archs.count; i++) {
        Gpu gpu = driver->gpus.items[i];
        bool cubin = false, ptx = false;
        EACH(k, fit->archs) {
            cubin |= arch_cubin_runs_on(fit->archs.items[k], gpu.capability);
            ptx |= arch_ptx_runs_on(fit->archs.items[k], gpu.capability);
        }
        if (!cubin && !ptx)
            strs_add_new(arena, &fit->notes,
                         str_format(arena, "code for %s will not run on this machine's %s, which is sm_%d",
                                    archs_text(arena, fit->archs), gpu.name, gpu.capability));
        else if (!cubin && release_compare(driver->cuda, toolkit->version) < 0)
            set_drawback(arena, fit,
                         "the driver knows CUDA %s and cannot compile the PTX of CUDA %s; add "
                         "sm_%d to run on this machine's %s",
                         release_text(arena, driver->cuda), release_text(arena, toolkit->version),
                         gpu.capability, gpu.name);
    }
}

// With architectures named, the build may be for another machine, so the driver here cannot forbid it.
static void check_driver(Arena *arena, const Driver *driver, const Constraints *constraints,
                         const Toolkit *toolkit, ToolkitFit *fit) {
    if (!driver->gpus.count || driver->cuda.major >= toolkit->version.major) return;
    Objection objection =
        OBJECT(ERR_DRIVER_TOO_OLD, "the NVIDIA driver runs programs of CUDA %d and older, not of CUDA %s",
               driver->cuda.major, release_text(arena, toolkit->version));
    if (constraints->chooses_archs && (!constraints->archs.origin || constraints->archs.native))
        fit->objection = objection;
    else
        set_drawback(arena, fit, "%s", objection.text);
}

static Objection torch_objection(Arena *arena, const Torch *torch, const Constraints *constraints,
                                 const Toolkit *toolkit) {
    const char *cuda = release_text(arena, toolkit->version), *own = version_text(arena, torch->version);
    if (torch->cuda.major && torch->cuda.major != toolkit->version.major)
        return OBJECT(ERR_TORCH_CUDA_MISMATCH, "torch %s was built with CUDA %s and cannot use CUDA %s", own,
                      release_text(arena, torch->cuda), cuda);
    if (constraints->compiles_cuda && constraints->trial != TRIAL_CLANG &&
        torch->standard > toolkit->max_standard)
        return OBJECT(ERR_CXX_STANDARD, "torch %s needs C++%d, and CUDA %s stops at C++%d", own,
                      torch->standard, cuda, toolkit->max_standard);
    return (Objection){0};
}

ToolkitFit toolkit_fit(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                       const Toolkit *toolkit) {
    ToolkitFit fit = {.objection = toolkit->defect};
    const Driver *driver = inventory->driver;
    if (!fit.objection.code && constraints->uses_torch && inventory->torch)
        fit.objection = torch_objection(arena, inventory->torch, constraints, toolkit);
    if (!fit.objection.code) check_driver(arena, driver, constraints, toolkit, &fit);
    if (!fit.objection.code && constraints->chooses_archs)
        choose_archs(arena, driver, constraints, toolkit, &fit);
    if (fit.objection.code) return fit;
    check_runs_here(arena, driver, toolkit, &fit);
    if (constraints->tensorflow_cuda && constraints->tensorflow_cuda != toolkit->version.major)
        set_drawback(arena, &fit, "TensorFlow was built with CUDA %d, and this is CUDA %s",
                     constraints->tensorflow_cuda, release_text(arena, toolkit->version));
    if (toolkit->doubt) set_drawback(arena, &fit, "%s", toolkit->doubt);
    return fit;
}

// /std:c++20 came with toolset 14.29, and torch 2 is not built with Visual Studio 2017.
static Objection msvc_torch_objection(Arena *arena, const Torch *torch, const HostCompiler *compiler) {
    int oldest = torch->standard >= 20 ? 29 : torch->standard >= 17 ? 20 : 10;
    if (compiler->version.minor >= oldest) return (Objection){0};
    return OBJECT(ERR_HOST_COMPILER_TOO_OLD, "torch %s needs MSVC 14.%d or newer, not %s",
                  version_text(arena, torch->version), oldest, compiler_title(arena, compiler));
}

Objection compiler_objection(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                             const HostCompiler *compiler) {
    if (compiler->defect.code) return compiler->defect;
    bool clang = compiler->family == COMPILER_CLANG;
    if (constraints->trial == TRIAL_CLANG && !clang)
        return OBJECT(ERR_CLANG_CUDA_UNSUPPORTED, "%s is not clang, which was asked to compile CUDA",
                      compiler_title(arena, compiler));
    const Torch *torch = constraints->uses_torch ? inventory->torch : NULL;
    if (!torch) return (Objection){0};
    if (compiler->family == COMPILER_MSVC) return msvc_torch_objection(arena, torch, compiler);
    // What torch's headers check for, or the first release with that -std.
    int oldest = torch->standard >= 20 ? 10 : torch->standard >= 17 ? 9 : 5;
    if (compiler->version.major >= oldest) return (Objection){0};
    return OBJECT(ERR_HOST_COMPILER_TOO_OLD, "torch %s needs %s %d or newer, not %s",
                  version_text(arena, torch->version), compiler_family_name(compiler->family), oldest,
                  compiler_title(arena, compiler));
}

bool toolkit_serves(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                    const ToolkitCandidate *candidate) {
    return pin_admits_toolkit(&constraints->toolkit, candidate) &&
           !toolkit_fit(arena, inventory, constraints, candidate->facts).objection.code;
}

bool compiler_serves(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                     const CompilerCandidate *candidate) {
    return pin_admits_compiler(&constraints->compiler, candidate) &&
           !compiler_objection(arena, inventory, constraints, candidate->facts).code;
}

const Trial *trial_of(const Inventory *inventory, const Toolkit *toolkit, const HostCompiler *compiler,
                      TrialKind kind) {
    EACH(i, inventory->trials) {
        const Trial *trial = &inventory->trials.items[i];
        if (trial->toolkit == toolkit && trial->compiler == compiler && trial->kind == kind) return trial;
    }
    return NULL;
}

static const char *with_library(Arena *arena, const HostCompiler *compiler) {
    const char *title = compiler_title(arena, compiler);
    if (compiler->family != COMPILER_CLANG || !compiler->libstdcxx) return title;
    return str_format(arena, "%s and the C++ library of gcc %d", title, compiler->libstdcxx);
}

Objection msvc_pair_objection(Arena *arena, const Constraints *constraints, const Toolkit *toolkit,
                              const HostCompiler *compiler) {
    const char *cuda = release_text(arena, toolkit->version), *host = compiler_title(arena, compiler);
    int toolset = compiler->version.minor;
    bool checked = constraints->trial == TRIAL_NVCC && toolkit->max_msvc;
    if (checked && (toolset < toolkit->min_msvc || toolset > toolkit->max_msvc))
        return OBJECT(toolset < toolkit->min_msvc ? ERR_HOST_COMPILER_TOO_OLD : ERR_HOST_COMPILER_TOO_NEW,
                      "CUDA %s cannot use %s", cuda, host);
    if (constraints->overrides_library_check || release_compare(toolkit->version, compiler->min_cuda) >= 0)
        return (Objection){0};
    return OBJECT(ERR_HOST_COMPILER_TOO_NEW, "the C++ library of %s needs CUDA %s or newer, not %s", host,
                  release_text(arena, compiler->min_cuda), cuda);
}

Objection pair_objection(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                         const Toolkit *toolkit, const HostCompiler *compiler) {
    if (!constraints->compiles_cuda) return (Objection){0};
    const char *cuda = release_text(arena, toolkit->version), *host = compiler_title(arena, compiler);
    Objection stated = compiler->family == COMPILER_MSVC
                           ? msvc_pair_objection(arena, constraints, toolkit, compiler)
                           : (Objection){0};
    if (stated.code) return stated;
    int limit = toolkit_limit_for(toolkit, compiler);
    if (constraints->trial == TRIAL_NVCC && limit && compiler->version.major > limit)
        return OBJECT(ERR_HOST_COMPILER_TOO_NEW, "CUDA %s cannot use %s", cuda, host);
    const Trial *trial = trial_of(inventory, toolkit, compiler, constraints->trial);
    if (!trial || !trial->failure) return (Objection){0};
    if (constraints->trial == TRIAL_CLANG)
        return OBJECT(ERR_CLANG_CUDA_UNSUPPORTED, "%s cannot compile CUDA with the toolkit %s", host, cuda);
    if (strstr(trial->failure, "exception specification is incompatible"))
        return OBJECT(ERR_GLIBC_CLASH, "CUDA %s cannot use the headers of glibc %s, which %s includes", cuda,
                      release_text(arena, compiler->glibc), host);
    if (strstr(trial->failure, "Unsupported .version") || toolkit->doubt)
        return OBJECT(ERR_TOOLKIT_MIXED, "the parts of CUDA %s in %s do not work together", cuda,
                      toolkit->root);
    if ((limit && compiler->version.major > limit) || strstr(trial->failure, "unsupported GNU version"))
        return OBJECT(ERR_HOST_COMPILER_TOO_NEW, "CUDA %s cannot use %s, even without its version check",
                      cuda, host);
    return OBJECT(ERR_HOST_HEADERS_CLASH, "CUDA %s fails a test compile with %s", cuda,
                  with_library(arena, compiler));
}

const char *pair_drawback(Arena *arena, const Inventory *inventory, const Constraints *constraints,
                          const Toolkit *toolkit, const HostCompiler *compiler) {
    const Trial *trial =
        constraints->compiles_cuda ? trial_of(inventory, toolkit, compiler, constraints->trial) : NULL;
    if (!trial || !trial->flaw) return NULL;
    return str_format(arena, "CUDA %s with %s fails on code that uses std::vector or std::function",
                      release_text(arena, toolkit->version), with_library(arena, compiler));
}

bool pair_is_risky(const Constraints *constraints, const Toolkit *toolkit, const HostCompiler *compiler) {
    if (compiler->family == COMPILER_MSVC)
        return constraints->trial != TRIAL_NVCC || !toolkit->max_msvc || toolkit->doubt;
    bool new_math_functions = release_compare(compiler->glibc, CLASHING_GLIBC) >= 0;
    return constraints->trial != TRIAL_NVCC || compiler->family == COMPILER_CLANG ||
           toolkit->version.major < 12 || !toolkit_limit_for(toolkit, compiler) || toolkit->doubt ||
           new_math_functions;
}
