#include "install/check.h"

#include "base/path.h"
#include "diagnose/inspect/inspection.h"
#include "host/interpreter.h"
#include "install/project_tree.h"
#include "loader/loader.h"
#include "loader/wheel_rules.h"
#include "os/files.h"

enum { MOST_EDITABLE_BINARIES = 1000 };

typedef struct {
    Arena *arena;
    const Machine *machine;
    Needs needs;
    Checked checked;
    bool uses_torch;
} Checker;

static Strs binaries_of(Arena *arena, const Package *package, int64_t since) {
    Strs all = strs_copy(arena, package->binaries);
    Strs in_place = package->sources
                        ? project_files(arena, package->sources, LIST(".so", ".pyd"), MOST_EDITABLE_BINARIES)
                        : (Strs){0};
    EACH(i, in_place) {
        if (os_file_info(in_place.items[i]).changed >= since) strs_add(arena, &all, in_place.items[i]);
    }
    return all;
}

// A wheel from an index was tested by its makers, but not against this torch. Its other libraries may be
// plug-ins, which need not load.
static void choose_extensions(Checker *self, Strs binaries) {
    EACH(i, binaries) {
        Contents contents;
        if (!contents_of_file(self->arena, binaries.items[i], "", &contents, &(Error){.arena = self->arena}))
            continue;
        bool uses_torch = false;
        EACH(j, contents.needed) uses_torch |= is_torch_library(contents.needed.items[j]);
        if (!uses_torch &&
            !(self->checked.package->is_local && (contents.modules.count || contents.images.count)))
            continue;
        self->uses_torch |= uses_torch;
        strs_add(self->arena, &self->checked.extensions, binaries.items[i]);
        Archs archs = contents_archs(self->arena, &contents);
        EACH(j, archs) archs_add(self->arena, &self->checked.archs, archs.items[j]);
    }
}

// NULL if it has none at that stage.
static const Problem *find_problem(const Checker *self, const char *file, Stage stage, bool *has_kernels) {
    Inspection inspection = {.file = file, .needs = self->needs, .only_import = stage == STAGE_IMPORT};
    if (!inspection_job(self->arena, self->machine, &inspection, &(Error){.arena = self->arena})) return NULL;
    *has_kernels = inspection.subjects.count && inspection.subjects.items[0].contents.images.count;
    EACH(i, inspection.problems) {
        if (inspection.problems.items[i].stage == stage) return &inspection.problems.items[i];
    }
    return NULL;
}

static void take_finding(Error *error, const Problem *problem) {
    error->code = problem->finding.code;
    if (problem->finding.cause) error_cause(error, "%s", problem->finding.cause);
    if (problem->finding.remedy) error_hint(error, "%s", problem->finding.remedy);
}

static void note_failed_import(Checker *self, const char *file, const char *text) {
    Error *error = &self->checked.problem;
    // Where images are built there is no driver yet.
    if (strstr(text, "libcuda.so") || strstr(text, "libnvidia-ml.so")) {
        emit(self->machine->events, EVENT_NOTE,
             str_format(self->arena, "%s needs NVIDIA's driver, so it was not imported here",
                        path_name(file)));
        return;
    }
    if (error->code) return;
    fail(error, ERR_IMPORT_FAILED, "%s of %s cannot be imported", path_name(file),
         self->checked.package->name);
    error->output = text;
    const Problem *problem = find_problem(self, file, STAGE_IMPORT, &(bool){false});
    if (problem) take_finding(error, problem);
}

static void try_imports(Checker *self, Strs files) {
    Arena *arena = self->arena;
    Command command = {.argv = python_script_command(arena, self->needs.python, SCRIPT_TRY_IMPORT),
                       .env = self->machine->env};
    strs_add(arena, &command.argv, self->uses_torch ? "with-torch" : "without-torch");
    strs_extend(arena, &command.argv, files);
    Completed done;
    if (!os_run(arena, self->machine->processes, &command, &done, &self->checked.problem)) return;
    Strs failures = fact_all(arena, facts_split(arena, done.out, '\0'), "failed"),
         last_words = str_split(arena, done.err.data, "\n");
    EACH(i, failures) {
        const char *text;
        size_t number = (size_t)leading_number(failures.items[i], &text);
        if (number < files.count) note_failed_import(self, files.items[number], str_trim(arena, text));
    }
    if (done.status)
        note_failed_import(self, files.items[0],
                           last_words.count ? LAST(last_words) : "loading it ends Python");
}

// A package may have an extension for each family of GPUs, so one that fits is enough.
static void check_kernels(Checker *self) {
    VEC(const Problem *) problems = {0};
    size_t with_kernels = 0;
    EACH(i, self->checked.extensions) {
        bool has_kernels = false;
        const Problem *problem =
            find_problem(self, self->checked.extensions.items[i], STAGE_KERNELS, &has_kernels);
        with_kernels += has_kernels;
        if (problem && has_kernels) PUSH(self->arena, &problems, problem);
    }
    if (problems.count && problems.count == with_kernels) {
        fail(&self->checked.problem, ERR_NO_KERNEL_IMAGE, "%s", problems.items[0]->message);
        take_finding(&self->checked.problem, problems.items[0]);
        return;
    }
    EACH(i, problems) emit(self->machine->events, EVENT_WARNING, problems.items[i]->message);
}

Checked package_check(Arena *arena, const Machine *machine, const char *python, const Package *package,
                      const char *archs, int64_t since) {
    Checker self = {
        arena, machine, {.python = python, .arch = archs}, .checked = {package, .problem = {.arena = arena}}};
    choose_extensions(&self, binaries_of(arena, package, since));
    Strs files = self.checked.extensions;
    // Windows cannot fork, so each gets a process of its own from here.
    for (size_t at = 0, size = ON_WINDOWS ? 1 : files.count; at < files.count; at += size)
        try_imports(&self, (Strs){files.items + at, size, 0});
    if (!self.checked.problem.code) check_kernels(&self);
    return self.checked;
}
