// Whether the binaries that a package has load, and have code for the GPU.
#include "diagnose/doctor/package_check.h"

#include "base/path.h"
#include "base/shell.h"
#include "loader/loader.h"

enum { MOST_CAUSES = 4 };

typedef struct {
    const Subject *subject;
    const char *module; // NULL for a library that is not a Python module
    Problem problem;
} Doubt;

typedef VEC(Doubt) Doubts;

static bool links(const Subject *subject, bool (*is_library)(const char *name)) {
    EACH(i, subject->contents.needed) {
        if (is_library(subject->contents.needed.items[i])) return true;
    }
    return false;
}

static bool is_cuda_library(const char *name) {
    return strstr(name, "cuda") ||
           str_starts_any(name, LIST("libcublas", "libcudnn", "libnvrtc", "libnccl", "cublas"));
}

// Other libraries count through the modules that link them; alone they may be variants that are never loaded.
static bool is_entry(const Subject *subject) {
    return subject->contents.modules.count || links(subject, is_torch_library);
}

static Inspection inspection_for(const Environment *environment) {
    return (Inspection){.needs = environment->needs,
                        .python = environment->python,
                        .torch = environment->torch,
                        .arena = environment->arena,
                        .machine = environment->machine};
}

static const char *module_of(const PackageCheck *self, const Subject *subject) {
    return module_of_binary(self->environment->arena,
                            path_parent(self->environment->arena, self->package.locations.items[0]),
                            subject->path);
}

static void read_binaries(PackageCheck *self) {
    Arena *arena = self->environment->arena;
    EACH(i, self->package.binaries) {
        Subject subject = {.path = self->package.binaries.items[i],
                           .name = path_name(self->package.binaries.items[i])};
        Error unread = {.arena = arena};
        if (contents_of_file(arena, subject.path, subject.path, &subject.contents, &unread)) {
            PUSH(arena, &self->subjects, subject);
        } else if (str_ends(subject.name, self->environment->python->module_suffix)) {
            Error *problem = package_problem(self, ERR_BINARY_UNREADABLE, "%s", unread.message);
            problem->hint = package_remedy(self, module_of(self, &subject), "");
        }
    }
}

static bool is_needed(const PackageCheck *self, const Subject *library) {
    EACH(i, self->subjects) {
        if (is_entry(&self->subjects.items[i]) &&
            strs_contain(self->subjects.items[i].contents.needed, library->name))
            return true;
    }
    return false;
}

static void find_doubts(PackageCheck *self, const Subject *subject, Doubts *doubts) {
    const Environment *environment = self->environment;
    Arena *arena = environment->arena;
    Inspection inspection = inspection_for(environment);
    const char *module = subject->contents.modules.count ? module_of(self, subject) : NULL;
    if (module) {
        const char *importable =
            module_files(environment, package_sites(environment, &self->package), module).importable;
        if (importable && !path_equal(importable, subject->path) && is_binary_name(importable)) return;
    } else { // no import can try it, and the package may load its other libraries first
        EACH(i, self->subjects)
            strs_add_new(arena, &inspection.own_folders, path_parent(arena, self->subjects.items[i].path));
    }
    judge_import(&inspection, subject);
    ErrorCode code = inspection.problems.count ? inspection.problems.items[0].finding.code : ERR_NONE;
    // A library may take symbols from whatever links it.
    if (code && code != ERR_MODULE_NAME && !(code == ERR_UNDEFINED_SYMBOL && is_needed(self, subject)))
        PUSH(arena, doubts, (Doubt){subject, module, inspection.problems.items[0]});
}

static bool uses_gpu_or_torch(const Subject *subject) {
    return subject->contents.images.count || links(subject, is_torch_library) ||
           links(subject, is_cuda_library);
}

// No library that the package could load first would mend these.
static bool is_certain(const Doubt *doubt) {
    return doubt->problem.finding.code == ERR_ABI_MISMATCH && uses_gpu_or_torch(doubt->subject);
}

// A package may have plugins for libraries that few people install.
static bool matters(const PackageCheck *self, const Doubt *doubt, size_t doubts) {
    size_t entries = 0;
    EACH(i, self->subjects) entries += is_entry(&self->subjects.items[i]);
    return is_certain(doubt) || strs_contain(self->trial.refused, doubt->subject->path) ||
           self->trial.error || str_equal(doubt->module, self->package.module) ||
           doubt->subject->contents.images.count ||
           (entries == doubts && (self->named || uses_gpu_or_torch(doubt->subject)));
}

// "torch==2.5.1" if the distribution pins another torch than the installed one, else NULL.
static const char *pinned_torch(const PackageCheck *self) {
    Arena *arena = self->environment->arena;
    Strs requirements = fact_all(arena, self->package.facts, "requires");
    for (size_t i = 0; self->package.is_installed_copy && self->environment->torch && i < requirements.count;
         i++) {
        const char *text = strs_join(arena, str_split(arena, requirements.items[i], " ()"), ""),
                   *version = str_after(text, "torch==");
        if (version && release_compare(version_of(version), self->environment->torch->version) != 0)
            return str_slice(arena, text, strcspn(text, ";,"));
    }
    return NULL;
}

static const char *arch_option(const Environment *environment) {
    const char *arch = environment->needs.arch;
    return arch ? str_format(environment->arena, "--arch %s ", shell_quote(environment->arena, arch)) : "";
}

static const char *remedy_for(const PackageCheck *self, const Subject *subject, const Problem *found) {
    Arena *arena = self->environment->arena;
    ErrorCode code = found->finding.code;
    const char *own = found->finding.remedy,
               *pin = links(subject, is_torch_library) ? pinned_torch(self) : NULL;
    if (str_equal(self->package.name, "torch"))
        return found->stage == STAGE_KERNELS ? "install a build of torch that supports this GPU and driver, "
                                               "from pytorch.org/get-started"
                                             : own;
    if (pin)
        return str_format(
            arena, "install the release of %s that was made for torch %s, or the %s that this one requires",
            self->package.name, release_text(arena, self->environment->torch->version), pin);
    // A remedy that is one command has found the library on this machine.
    bool other_cuda = code == ERR_RUNTIME_LIBRARY_MISSING && strstr(found->message, "needs libcudart") &&
                      !str_starts(own, "run `");
    if (!other_cuda && code != ERR_ABI_MISMATCH && code != ERR_NO_KERNEL_IMAGE && code != ERR_PTX_TOO_NEW &&
        code != ERR_WHEEL_UNSUPPORTED)
        return own;
    return package_remedy(self, module_of(self, subject), arch_option(self->environment));
}

// Faults that one command mends are one problem.
static void report(PackageCheck *self, const Subject *subject, const Problem *found) {
    const char *hint = remedy_for(self, subject, found);
    EACH(i, self->problems) {
        Error *known = &self->problems.items[i];
        if (!str_equal(known->hint, hint)) continue;
        if (known->code != found->finding.code && known->causes.count < MOST_CAUSES)
            error_cause(known, "also, %s", found->message);
        return;
    }
    Error *problem = package_problem(self, found->finding.code, "%s", found->message);
    problem->causes = str_split(self->environment->arena, found->finding.cause, "\n");
    problem->hint = hint;
}

// A binary for one kind of GPU may stand beside those for others, so it is enough that one of them serves.
static bool judge_gpu(PackageCheck *self, Error *error) {
    Arena *arena = self->environment->arena;
    Doubt first = {0};
    bool served = false;
    EACH(i, self->subjects) {
        const Subject *subject = &self->subjects.items[i];
        if (!subject->contents.images.count || (!is_entry(subject) && !is_needed(self, subject))) continue;
        Inspection inspection = inspection_for(self->environment);
        PUSH(arena, &inspection.subjects, *subject);
        if (!judge_kernels(&inspection, error)) return false;
        served |= !inspection.problems.count;
        if (inspection.problems.count && !first.subject)
            first = (Doubt){subject, NULL, inspection.problems.items[0]};
        for (size_t j = 0; self->named && j < inspection.notes.count; j++)
            strs_add_new(arena, &self->notes, inspection.notes.items[j]);
        if (inspection.answers[STAGE_KERNELS] == ANSWER_UNKNOWN) break;
    }
    if (first.subject && served && !str_equal(module_of(self, first.subject), self->package.module))
        strs_add_format(arena, &self->notes, "%s, but another of its binaries has", first.problem.message);
    else if (first.subject)
        report(self, first.subject, &first.problem);
    return true;
}

static const char *sign_of_cuda_sources(const PackageCheck *self, bool of_torch) {
    Arena *arena = self->environment->arena;
    EACH(i, self->subjects) {
        const Subject *subject = &self->subjects.items[i];
        if (links(subject, is_torch_library) && says_it_lacks_cuda(subject->path))
            return str_format(arena, "%s has a message for having been compiled without it", subject->name);
    }
    const SourceTree *tree = package_tree(self, module_of(self, &self->subjects.items[0]));
    if (tree && tree->uses_cuda) return str_format(arena, "%s has .cu files", tree->folder);
    return of_torch && self->package.has_cu_files ? "the package has .cu files" : NULL;
}

static void judge_cuda_part(PackageCheck *self) {
    const Environment *environment = self->environment;
    Arena *arena = environment->arena;
    bool of_torch = false;
    EACH(i, self->subjects) {
        if (self->subjects.items[i].contents.images.count || links(&self->subjects.items[i], is_cuda_library))
            return;
        of_torch |= links(&self->subjects.items[i], is_torch_library);
    }
    const char *sign = self->subjects.count ? sign_of_cuda_sources(self, of_torch) : NULL;
    if (!sign) return;
    const Driver *driver = driver_from_facts(
        arena, probe_facts(arena, environment->machine, driver_probe(arena, environment->machine)));
    bool for_gpu = driver->gpus.count || environment->needs.arch;
    bool cpu_torch = of_torch && environment->torch && !environment->torch->cuda.major;
    if (!for_gpu && (cpu_torch || !self->named)) {
        strs_add(arena, &self->notes, "it was built without CUDA, and there is no GPU here");
        return;
    }
    Error *problem =
        package_problem(self, ERR_NO_KERNEL_IMAGE, "%s was built without CUDA", self->package.name);
    error_cause(problem, "it holds no device code, and %s", sign);
    if (cpu_torch) error_cause(problem, "the installed torch has no CUDA");
    bool is_torch = str_equal(self->package.name, "torch");
    error_hint(
        problem, "%s%s%s%s", cpu_torch ? "install a CUDA build of torch" : "",
        cpu_torch && !is_torch ? ", then " : "",
        is_torch ? ""
                 : package_remedy(self, module_of(self, &self->subjects.items[0]), arch_option(environment)),
        for_gpu ? "" : ", with --arch for the GPU that will run it");
}

static bool try_import(PackageCheck *self, Doubts doubts, Error *error) {
    Arena *arena = self->environment->arena;
    Strs later = {0};
    EACH(i, doubts) {
        if (is_certain(&doubts.items[i]) || !doubts.items[i].module) continue;
        if (links(doubts.items[i].subject, is_torch_library)) strs_add_new(arena, &later, "torch");
        strs_add(arena, &later, doubts.items[i].module);
    }
    // A module that is a binary by itself needs torch loaded, as its users know.
    const char *location = self->package.locations.items[0];
    bool after_torch =
        is_binary_name(location) && self->subjects.count && links(&self->subjects.items[0], is_torch_library);
    if (!self->named && !later.count) return true;
    return import_trial(self->environment,
                        after_torch ? str_format(arena, "torch,%s", self->package.name) : self->package.name,
                        later, &self->trial, error);
}

// What only loading shows, such as a failure in the module's own start-up, which the package may have hidden.
static void judge_refusals(PackageCheck *self) {
    const Environment *environment = self->environment;
    const ImportTrial *trial = &self->trial;
    for (size_t i = 0;
         !trial->error && !self->problems.count && i < trial->refused.count && i < trial->reasons.count;
         i++) {
        if (!strs_contain(self->package.binaries, trial->refused.items[i]) ||
            strs_contain(trial->loaded, trial->refused.items[i]))
            continue;
        Error *problem =
            package_problem(self, ERR_IMPORT_FAILED, "%s does not load, and the package goes on without it",
                            path_name(trial->refused.items[i]));
        error_cause(problem, "%s", trial->reasons.items[i]);
        Findings known = diagnose_log(environment->arena, environment->machine, &environment->needs,
                                      bytes_of(trial->reasons.items[i]));
        problem->hint = known.count ? known.items[0].remedy : package_remedy(self, NULL, "");
    }
}

bool judge_binaries(PackageCheck *self, Error *error) {
    Arena *arena = self->environment->arena;
    Doubts doubts = {0};
    read_binaries(self);
    EACH(i, self->subjects) {
        if (!is_entry(&self->subjects.items[i])) continue;
        self->has_extensions = true;
        self->uses_gpu_or_torch |= uses_gpu_or_torch(&self->subjects.items[i]);
        find_doubts(self, &self->subjects.items[i], &doubts);
    }
    if (!try_import(self, doubts, error)) return false;
    EACH(i, doubts) {
        const Doubt *doubt = &doubts.items[i];
        const char *module = doubt->module;
        // judge_modules speaks of a binary for another Python, together with the module that is then missing.
        if (strs_contain(self->trial.loaded, doubt->subject->path) ||
            (self->named && module &&
             !module_file_fits(arena, self->environment->python, doubt->subject->name)))
            continue;
        if (matters(self, doubt, doubts.count))
            report(self, doubt->subject, &doubt->problem);
        else
            strs_add_format(arena, &self->notes, "%s; that matters only if it is used",
                            doubt->problem.message);
    }
    judge_refusals(self);
    if (!self->problems.count) judge_cuda_part(self);
    return judge_gpu(self, error);
}
