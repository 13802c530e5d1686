// Remedies that change the list of GPU architectures.
#include "diagnose/explain/symptoms.h"

#include "toolchain/releases.h"

// For cuweld's own build an option; for others, the variables that torch and CMake read.
static const char *set_archs(Case *c, Archs archs) {
    if (c->toolchain && !c->needs.torch_conventions)
        return str_format(c->arena, "`--arch %s`", archs_torch_list(c->arena, archs, ","));
    return str_format(c->arena, "`%s`", archs_set_command(c->arena, archs));
}

static const char *set_arch(Case *c, int number) {
    return set_archs(c, (Archs){&(Arch){.number = number, .cubin = true, .ptx = true}, 1, 1});
}

// The newest architecture that the failing nvcc knows for certain.
static int newest_known(Case *c, Arch unknown, const Release *first) {
    const Release *logged = release_find(c->facts.cuda);
    if (logged && logged->highest_arch < unknown.number)
        return logged->highest_arch == 87 ? 86 : logged->highest_arch;
    const Toolkit *toolkit = case_toolkit(c);
    bool same = toolkit && toolkit->archs.count && !archs_contain(toolkit->archs, unknown);
    if (same) return LAST(toolkit->archs).number;
    static const int steps[] = {120, 90, 86, 80, 75, 70, 61};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const Release *since = release_first_for_arch((Arch){.number = steps[i]});
        if (steps[i] < unknown.number && (!first || release_compare(since->version, first->version) < 0))
            return steps[i];
    }
    return 0;
}

bool remedy_unknown_arch(Case *c) {
    Arena *arena = c->arena;
    const char *word = c->match.captures[0];
    Arch arch;
    bool readable = arch_read(word, &arch);
    arch.cubin = true;
    const Release *first = release_first_for_arch(arch), *last = release_last_for_arch(arch);
    if (!readable || (!first && arch.number < FUTURE_ARCH)) {
        c->finding.code = ERR_ARCH_INVALID;
        case_cause(c, "'%s' is not an architecture as this tool writes them", word);
        return case_remedy(c, "write the list like %s", set_arch(c, 86));
    }
    const char *name = arch_name(arena, arch);
    // torch keeps a list of its own, and wants the point.
    bool of_torch = strstr(c->match.line, "Unknown CUDA");
    if (of_torch && !strchr(word, '.')) {
        c->finding.code = ERR_ARCH_INVALID;
        case_cause(c, "torch wants '%s' written with a point", word);
        return case_remedy(c, "run %s", set_archs(c, (Archs){&arch, 1, 1}));
    }
    if (of_torch) {
        case_cause(c, "this torch does not know %s, whatever the toolkit does", name);
        return case_remedy(c, "update torch, or build PTX for an older architecture with %s",
                           set_arch(c, newest_known(c, arch, first)));
    }
    Constraints constraints = constraints_for_any_toolkit(c);
    constraints.archs = (ArchRequest){.origin = "the log", .exact = {&arch, 1, 1}};
    constraints.chooses_archs = true;
    constraints.drops_aged_archs = false;
    const char *other = remedy_with_toolkit(c, constraints);
    // A toolkit from before the architecture refuses it in the same words as one that has dropped it.
    bool predates = first && (c->facts.cuda.major
                                  ? release_compare(c->facts.cuda, first->version) < 0
                                  : arch.number >= 50 && c->facts.python.major && c->facts.python.minor < 9);
    if (first && last && arch_was_dropped(arch) && !predates) {
        c->finding.code = ERR_ARCH_TOO_OLD;
        case_cause(c, "the build asks for %s, which toolkits after CUDA %s do not compile for", name,
                   release_text(arena, last->version));
        if (!c->toolchain && !c->facts.cuda.major && arch.number >= 60)
            case_cause(c, "%s; if `nvcc --version` shows one before %s, it is too old instead",
                       c->finding.cause, release_text(arena, first->version));
        return case_remedy(c, "take %s out of the build's -gencode flags and architecture lists%s%s", word,
                           other ? "; or " : "", other ? other : "");
    }
    int known = newest_known(c, arch, first);
    case_cause(c, "%s is newer than the toolkit%s", name,
               first ? str_format(arena, ": it needs CUDA %s", release_text(arena, first->version)) : "");
    return case_remedy(
        c, "%s%s",
        other ? other : "use a newer toolkit, by CUDA_HOME and PATH (`nvcc --version` shows the one in use)",
        known ? str_format(arena, "; or build PTX, which newer GPUs run, with %s", set_arch(c, known)) : "");
}

static Archs archs_here(Case *c) {
    return c->facts.elsewhere ? (Archs){0} : driver_archs(c->arena, case_discovery(c)->inventory.driver);
}

bool remedy_name_arch(Case *c) {
    Archs archs = archs_here(c);
    return case_remedy(c, "name the GPUs that will run it, with ENV in a Dockerfile or %s",
                       archs.count ? set_archs(c, archs) : set_arch(c, 75));
}

// Any Python program can raise this error, so a traceback must lead to torch's builder.
bool remedy_empty_arch_list(Case *c) {
    enum { TRACEBACK_END = 600 };
    size_t size = c->match.end < TRACEBACK_END ? c->match.end : TRACEBACK_END;
    const char *before = str_slice(c->arena, c->log.text + c->match.end - size, size);
    bool in_builder = strstr(before, "_get_cuda_arch_flags") || strstr(before, "arch_list[-1]");
    if (!in_builder && (size == TRACEBACK_END || !str_equal(str_trim(c->arena, c->log.text), c->match.line)))
        return false;
    if (!in_builder)
        case_cause(c, "one line cannot show it, but if torch's _get_cuda_arch_flags raised this, %s",
                   c->finding.cause);
    return remedy_name_arch(c);
}

bool remedy_rebuild_for_gpu(Case *c) {
    Archs archs = archs_here(c);
    const char *other =
        c->finding.code == ERR_PTX_TOO_NEW
            ? "; or update the driver"
            : "; `cuweld doctor --all` says which package lacks it, and if that is torch, install a "
              "build of torch that supports the GPU";
    if (strstr(c->match.line, "invalid device function"))
        case_cause(c, "%s, or was built with another CUDA than torch", c->finding.cause);
    if (archs.count)
        return case_remedy(c, "rebuild it from a clean folder after %s%s", set_archs(c, archs), other);
    return case_remedy(c,
                       "rebuild it from a clean folder, with TORCH_CUDA_ARCH_LIST or CUDAARCHS set to what "
                       "`nvidia-smi --query-gpu=compute_cap --format=csv` prints on the GPU's machine%s",
                       other);
}

bool remedy_torch_for_gpu(Case *c) {
    Arch arch;
    if (!arch_read(c->match.captures[0], &arch)) return false;
    const Release *first = release_first_for_arch(arch);
    case_cause(c, "the installed torch has no kernels for %s", c->match.captures[0]);
    if (arch_was_dropped(arch))
        return case_remedy(c, "install an older torch, or its build for an older CUDA");
    return case_remedy(c, "install a torch built for CUDA %s, and then rebuild the extensions",
                       first ? str_format(c->arena, "%s or newer", release_text(c->arena, first->version))
                             : "of the newest release");
}

// The symptom's remedy is the oldest architecture that will do.
bool remedy_newer_arch(Case *c) {
    Arch arch;
    if (!arch_read(c->finding.remedy, &arch)) return false;
    return case_remedy(
        c,
        "build for no older architecture, as with %s, and take older -gencode flags out of the build; "
        "an older GPU cannot run this code",
        set_arch(c, arch.number));
}
