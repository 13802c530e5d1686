// Compiled modules that a package wants and Python does not find, and where they are instead.
#include "diagnose/doctor/package_check.h"

#include "base/path.h"
#include "host/folders.h"
#include "os/files.h"

static Strs only(const char **folder) { return (Strs){folder, 1, 0}; }

static bool is_in_package(const FoundPackage *package, const char *module) {
    const char *rest = str_after(module, package->name);
    return rest && *rest == '.';
}

static ModuleFiles files_of(const PackageCheck *self, const char *module) {
    Strs sites = package_sites(self->environment, &self->package);
    // Python looks for a submodule only where it found the package.
    if (is_in_package(&self->package, module) && self->package.locations.count)
        sites.count = self->package.locations.count;
    return module_files(self->environment, sites, module);
}

// The first part of a dotted name that is missing, or NULL. A binary may make submodules of its own.
static const char *first_missing(const PackageCheck *self, const char *module) {
    for (size_t size = 0; module[size];) {
        size += 1 + strcspn(module + size + 1, ".");
        const char *part = str_slice(self->environment->arena, module, size);
        if (self->package.locations.count && str_equal(part, self->package.name) &&
            os_is_folder(self->package.locations.items[0]))
            continue;
        const char *file = files_of(self, part).importable;
        if (!file) return is_named_like_extension(self->environment->arena, part) ? part : module;
        if (!os_is_folder(file)) break;
    }
    return NULL;
}

static bool blame_source_folder(PackageCheck *self, const char *module) {
    const Environment *environment = self->environment;
    const FoundPackage *package = &self->package;
    const char *site = package->hidden ? path_parent(environment->arena, package->hidden) : NULL;
    if (!site || !is_in_package(package, module) ||
        !module_files(environment, only(&site), module).importable)
        return false;
    Error *problem =
        package_problem(self, ERR_PACKAGE_HIDDEN, "a source folder hides the installed %s", package->name);
    error_cause(problem, "Python finds %s first, and %s is not built there", package->locations.items[0],
                module);
    error_cause(problem, "the installed one, which has it, is %s", package->hidden);
    error_hint(problem, "start Python, and keep your script, outside %s%s%s", environment->folder,
               self->trees.count ? "; or, to work on these sources, " : "",
               self->trees.count ? package_remedy(self, module, "") : "");
    return true;
}

static bool blame_other_python(PackageCheck *self, const char *module) {
    const Python *python = self->environment->python;
    const char *file = files_of(self, module).for_other_python;
    if (!file) return false;
    Error *problem = package_problem(self, ERR_ABI_MISMATCH, "%s was built for another Python", module);
    error_cause(problem, "there is %s, and this Python %s imports only files that end in %s", file,
                release_text(self->environment->arena, python->version), python->module_suffix);
    error_hint(problem, "%s; or use the Python that it was built for", package_remedy(self, module, ""));
    return true;
}

// A module that is installed, but for another of the user's interpreters.
static const char *in_other_environment(const PackageCheck *self, const char *module) {
    const Environment *environment = self->environment;
    Arena *arena = environment->arena;
    Strs prefixes = conda_environments(arena, environment->machine);
    STRS_ADD(arena, &prefixes, environment->python->prefix, environment->python->base_prefix,
             path_join(arena, environment->folder, ".venv"), path_join(arena, environment->folder, "venv"));
    EACH(i, prefixes) {
        Strs sites = paths_matching_any(arena, prefixes.items[i],
                                        LIST("lib/python3*/site-packages", "Lib/site-packages"));
        ModuleFiles files = module_files(environment, sites, module);
        if (files.importable || files.for_other_python)
            return files.importable ? files.importable : files.for_other_python;
    }
    return NULL;
}

static const char *left_in_build_folder(const PackageCheck *self, const SourceTree *tree,
                                        const char *module) {
    Strs folders = tree ? paths_matching(self->environment->arena, tree->folder, "build/lib*") : (Strs){0};
    return module_files(self->environment, folders, module).importable;
}

static void blame_absence(PackageCheck *self, const char *module) {
    const Environment *environment = self->environment;
    Arena *arena = environment->arena;
    if (blame_source_folder(self, module) || blame_other_python(self, module)) return;
    const SourceTree *tree = source_tree_declaring(arena, self->trees, module);
    const char *other = in_other_environment(self, module), *built = left_in_build_folder(self, tree, module);
    bool found = self->package.locations.count;
    Error *problem;
    if (tree || (found && is_named_like_extension(arena, module))) {
        problem = package_problem(
            self, ERR_NOT_BUILT,
            built ? "%s was built, but never installed" : "%s was never built for this Python", module);
        if (built)
            error_cause(problem, "it lies in %s, where Python does not look", built);
        else if (found && is_in_package(&self->package, module))
            error_cause(problem, "%s has no file for it", self->package.locations.items[0]);
        if (!tree && !self->package.binaries.count && !self->trees.count)
            error_cause(problem, "if this is a variant without compiled code, install the full one instead");
        problem->hint = package_remedy(self, module, "");
    } else if (found) {
        problem = package_problem(self, ERR_PACKAGE_NOT_FOUND, "%s has no module %s",
                                  self->package.locations.items[0], module);
        error_hint(problem, "check the name, and install the version of %s that the code was written for",
                   self->package.name);
    } else {
        problem = package_problem(self, ERR_PACKAGE_NOT_FOUND, "%s is not installed for %s",
                                  self->package.name, environment->python->executable);
        error_hint(problem, "%srun `cuweld install` with its name on the index, its folder or its git URL",
                   other ? "use that environment, or " : "");
    }
    if (other) error_cause(problem, "another Python has it, in %s", other);
}

// Other projects' compiled modules are often optional, so they count only if the import fails for them.
static bool is_own_extension(const PackageCheck *self, const char *module) {
    Arena *arena = self->environment->arena;
    const char *rest = str_after(module, self->package.name);
    if (str_equal(module, self->package.name)) return false;
    if (source_tree_declaring(arena, self->trees, module)) return true;
    if (rest && *rest == '_') return str_ends(module, "_cuda") || str_ends(module, "_C");
    return rest && *rest == '.' && is_named_like_extension(arena, module);
}

static void add_missing(const PackageCheck *self, Strs *missing, const char *module) {
    const char *part = first_missing(self, module);
    if (part) strs_add_new(self->environment->arena, missing, part);
}

static bool has_extension(const PackageCheck *self) {
    EACH(i, self->subjects) {
        if (module_file_fits(self->environment->arena, self->environment->python,
                             self->subjects.items[i].name))
            return true;
    }
    return false;
}

// Whether the installed copy has binaries that the sources in front of it lack.
static void add_hidden(const PackageCheck *self, Strs *missing) {
    Arena *arena = self->environment->arena;
    const char *hidden = self->package.hidden;
    Strs binaries = hidden && !has_extension(self) ? files_below(arena, hidden, is_binary_name) : (Strs){0};
    if (binaries.count)
        add_missing(self, missing, module_of_binary(arena, path_parent(arena, hidden), binaries.items[0]));
}

// A project may install its extensions beside its package, under names of their own.
static bool builds_one_here(const PackageCheck *self, const SourceTree *tree) {
    EACH(i, tree->names) {
        const char *file = files_of(self, tree->names.items[i]).importable;
        if (file && is_binary_name(file)) return true;
    }
    return false;
}

void judge_modules(PackageCheck *self) {
    Arena *arena = self->environment->arena;
    const FoundPackage *package = &self->package;
    const char *absent = self->trial.absent;
    Strs needed = {0}, mentioned = {0}, candidates = strs_copy(arena, self->trial.missed);
    if (!package->locations.count || is_in_package(package, package->module))
        add_missing(self, &needed, package->module);
    if (absent && (is_own_extension(self, absent) || is_named_like_extension(arena, absent)))
        add_missing(self, &needed, absent);
    strs_extend(arena, &candidates, fact_all(arena, package->facts, "imports"));
    EACH(i, self->trees) {
        EACH(j, self->trees.items[i].names) {
            if (is_in_package(package, self->trees.items[i].names.items[j]))
                strs_add(arena, &candidates, self->trees.items[i].names.items[j]);
        }
    }
    EACH(i, candidates) {
        const char *module = candidates.items[i];
        bool fatal =
            self->trial.error && strs_contain(self->trial.missed, module) &&
            strstr(self->trial.error,
                   str_format(arena, "'%s'", strrchr(module, '.') ? strrchr(module, '.') + 1 : module));
        if (is_own_extension(self, module)) add_missing(self, fatal ? &needed : &mentioned, module);
    }
    add_hidden(self, &mentioned);
    EACH(i, self->subjects) {
        const Subject *subject = &self->subjects.items[i];
        const char *module =
            module_of_binary(arena, path_parent(arena, package->locations.items[0]), subject->path);
        if (module && !module_file_fits(arena, self->environment->python, subject->name))
            add_missing(self, &mentioned, module);
    }
    // A package that has other binaries may well do without these.
    if (!needed.count && !has_extension(self))
        needed = mentioned;
    else if (!needed.count && mentioned.count)
        strs_add_format(arena, &self->notes, "its code also names %s, which is not built and may be optional",
                        mentioned.items[0]);
    size_t before = self->problems.count;
    EACH(i, needed) {
        blame_absence(self, needed.items[i]);
        // One command builds them all.
        if (self->problems.count > before + 1 &&
            str_equal(LAST(self->problems).hint, self->problems.items[self->problems.count - 2].hint))
            self->problems.count--;
    }
    const SourceTree *own = package_tree(self, NULL);
    if (!self->problems.count && !package->binaries.count && own && own->uses_cuda &&
        !builds_one_here(self, own)) {
        Error *problem =
            package_problem(self, ERR_NOT_BUILT, "the compiled part of %s was never built", package->name);
        error_cause(problem, "%s builds CUDA code, and the package has no binary", own->folder);
        problem->hint = package_remedy(self, NULL, "");
    }
    if (!self->problems.count && !package->binaries.count && package->has_cu_files)
        strs_add(arena, &self->notes,
                 "it has .cu files and no binary, so it may compile them when it is used; `cuweld doctor` "
                 "checks the tools for that");
}
