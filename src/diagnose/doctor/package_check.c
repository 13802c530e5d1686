#include "diagnose/doctor/package_check.h"

#include "base/path.h"

Error *package_problem(PackageCheck *self, ErrorCode code, const char *format, ...) {
    Arena *arena = self->environment->arena;
    va_list arguments;
    va_start(arguments, format);
    const char *message = str_vformat(arena, format, arguments);
    va_end(arguments);
    PUSH(arena, &self->problems, (Error){.arena = arena, .code = code, .message = message});
    return &LAST(self->problems);
}

const SourceTree *package_tree(const PackageCheck *self, const char *module) {
    const SourceTree *tree =
        module ? source_tree_declaring(self->environment->arena, self->trees, module) : NULL;
    const char *location = self->package.locations.count ? self->package.locations.items[0] : "";
    for (size_t i = 0; !tree && i < self->trees.count; i++) {
        const SourceTree *each = &self->trees.items[i];
        // The current folder may hold other projects too.
        if (each->compiles && (self->package.is_installed_copy || path_below(location, each->folder) ||
                               path_below(each->folder, location)))
            tree = each;
    }
    return tree;
}

const char *package_remedy(const PackageCheck *self, const char *module, const char *options) {
    // An index's wheel fits any Python that takes it, but only one torch and some GPUs.
    bool wheel_will_do = self->has_extensions && !self->uses_gpu_or_torch && !*options;
    return rebuild_remedy(self->environment, &self->package, package_tree(self, module), options,
                          wheel_will_do);
}

// The import failed for a reason that no file shows, so its own words are all there is.
static void judge_trial(PackageCheck *self) {
    const Environment *environment = self->environment;
    const ImportTrial *trial = &self->trial;
    if (trial->timed_out)
        strs_add(environment->arena, &self->notes,
                 "its import was stopped after two minutes; it may be building or waiting for a lock");
    if (self->problems.count || !trial->error || !self->named) return;
    Error *problem = package_problem(self, ERR_IMPORT_FAILED, "%s cannot be imported", self->package.name);
    error_cause(problem, "%s", trial->error);
    if (trial->absent) {
        problem->code = ERR_PACKAGE_NOT_FOUND;
        error_hint(problem, "install the package that has %s, in a version that has it", trial->absent);
        return;
    }
    Findings known = diagnose_log(environment->arena, environment->machine, &environment->needs,
                                  bytes_of(trial->traceback ? trial->traceback : ""));
    if (!known.count) {
        problem->output = trial->traceback;
        error_hint(problem,
                   "its binaries fit this Python and torch; the traceback shows where the import stops");
        return;
    }
    problem->code = known.items[0].code;
    strs_extend(environment->arena, &problem->causes,
                str_split(environment->arena, known.items[0].cause, "\n"));
    problem->hint = known.items[0].remedy;
}

bool packages_check(const Environment *environment, Strs names, PackageChecks *checks, Error *error) {
    FoundPackages packages = {0};
    if (!packages_find(environment, names, &packages, error)) return false;
    EACH(i, packages) {
        PackageCheck check = {.environment = environment, .package = packages.items[i], .named = names.count};
        if (!check.named && !check.package.binaries.count) continue;
        check.trees = source_trees(environment, &check.package);
        if (check.package.locations.count && !judge_binaries(&check, error)) return false;
        if (check.named) judge_modules(&check);
        judge_trial(&check);
        if (check.named || check.has_extensions || check.problems.count)
            PUSH(environment->arena, checks, check);
    }
    return true;
}
