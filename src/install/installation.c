#include "install/installation.h"

#include "base/env.h"
#include "base/path.h"
#include "compile/execute.h"
#include "host/journal.h"
#include "install/failure.h"
#include "install/hook.h"
#include "install/survey.h"
#include "install/watch.h"
#include "os/files.h"
#include "os/system.h"
#include "repair/repairs.h"

static bool run_job(Install *self, JobWork work, Error *error) {
    return self->front.run_job(self->front.events.context, work, self, error);
}

static const char *own_file(const Install *self, const char *name) {
    return path_join(self->arena, self->folder, name);
}

static void say(const Install *self, EventKind kind, const char *text) {
    emit(self->front.events, kind, text);
}

static const char *log_text(const Install *self) {
    return str_replace(self->arena, file_text(self->arena, own_file(self, "log")), "\r", "");
}

static bool run_installer(Install *self, Strs words, Error *error) {
    Arena *arena = self->arena;
    InstallWatch watch = {arena, self->front.events, own_file(self, "log"), own_file(self, "journal"),
                          .verbose = self->verbose};
    Foreground command = {installer_build(arena, &self->terms.installer), self->env, watch.log, watch_tick,
                          &watch};
    strs_extend(arena, &command.argv, self->more_options);
    strs_extend(arena, &command.argv, words);
    os_write_file(watch.journal, bytes_of(""));
    os_write_file(watch.log, bytes_of(""));
    if (!build_terms_write(arena, self->folder, &self->terms, error)) return false;
    if (!self->front.run_installer(arena, &command, &self->installer))
        return fail(error, ERR_TOOL_FAILED, "cannot run %s: %s", command.argv.items[0], os_last_error(arena));
    watch_tick(&watch);
    self->journal = watch.entries;
    return !self->installer.signal || fail(error, ERR_INTERRUPTED, "interrupted");
}

// False with no error if the installer failed.
static bool install_words(Install *self, Strs words, Error *error) {
    for (;;) {
        if (!run_installer(self, words, error)) return false;
        if (!self->installer.status) return true;
        const char *requirement = failure_requirement(log_text(self), self->terms.more_requirements);
        if (!requirement) return false;
        say(self, EVENT_NOTE,
            str_format(self->arena,
                       "the build needs %s without saying so; trying again with that, for the build alone",
                       requirement));
        strs_add(self->arena, &self->terms.more_requirements, requirement);
    }
}

static Strs words_of(Arena *arena, InstallTargets targets, const char *const *options) {
    Strs words = {0};
    if (options) strs_add_list(arena, &words, options);
    EACH(i, targets) target_add_words(arena, targets.items[i], &words);
    return words;
}

// The others must be built against it.
static bool install_named_torch(Install *self, Error *error) {
    InstallTargets first = {0};
    bool has_torch = false;
    EACH(i, self->lines) {
        const char *name = requirement_name(self->arena, self->lines.items[i].text);
        has_torch |= str_equal(name, "torch") || str_starts(path_name(self->lines.items[i].text), "torch-2");
        if (is_torch_or_companion(name) || str_starts(path_name(self->lines.items[i].text), "torch-2"))
            PUSH(self->arena, &first, self->lines.items[i]);
    }
    return !has_torch ||
           install_words(self, words_of(self->arena, first, self->no_deps ? LIST("--no-deps") : NULL), error);
}

static bool hold_torch(Arena *arena, const Machine *machine, void *context, Error *error) {
    Install *self = context;
    Packages now;
    if (!packages_list(arena, machine, self->needs.python, &now, error)) return false;
    const Package *torch = package_named(now, "torch");
    if (!torch) return true;
    const char *path = own_file(self, "constraints.txt");
    STRS_ADD(arena, &self->more_options, "--constraint", path);
    return os_write_file(path, bytes_of(str_format(arena, "torch==%s\n", torch->version))) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

static bool list_changes(Arena *arena, const Machine *machine, void *context, Error *error) {
    Install *self = context;
    Packages now;
    self->changed = (Packages){0};
    if (!packages_list(arena, machine, self->needs.python, &now, error)) return false;
    EACH(i, now) {
        if (package_differs(self->before, &now.items[i])) PUSH(arena, &self->changed, now.items[i]);
    }
    return packages_describe(arena, machine, self->needs.python, self->changed, error);
}

// An old project's bound on torch is not the user's choice. Its other requirements still count.
static bool install_despite_torch(Install *self, Error *error) {
    Arena *arena = self->arena;
    if (!install_words(self, words_of(arena, self->targets, LIST("--no-deps")), error) ||
        !run_job(self, list_changes, error))
        return false;
    Facts journal = self->journal;
    Strs others = {0};
    EACH(i, self->changed) {
        const Package *package = &self->changed.items[i];
        for (size_t j = 0; !is_torch_or_companion(package->name) && j < package->requires.count; j++) {
            const char *requirement = package->requires.items[j],
                       *name = requirement_name(arena, requirement);
            if (strstr(requirement, "extra ==")) continue;
            if (!str_equal(name, "torch"))
                strs_add(arena, &others, is_torch_or_companion(name) ? name : requirement);
            else
                say(self, EVENT_NOTE,
                    str_format(arena, "%s requires %s; keeping the torch that is installed", package->name,
                               requirement));
        }
    }
    if (others.count && !install_words(self, others, error)) return false;
    self->journal = journal;
    return true;
}

static bool install_targets(Install *self, Error *error) {
    Arena *arena = self->arena;
    // With their requirements, it would reinstall torch too.
    if (self->reinstall &&
        !install_words(self, words_of(arena, self->targets, LIST("--force-reinstall", "--no-deps")), error))
        return false;
    if (self->reinstall && self->no_deps) return true;
    if (install_words(self, words_of(arena, self->targets, self->no_deps ? LIST("--no-deps") : NULL), error))
        return true;
    return !error->code && !self->no_deps && repairs_are_wanted(self->env) &&
           failure_is_about_torch(log_text(self)) && install_despite_torch(self, error);
}

static const InstallTarget *target_of(const Install *self, const Package *package) {
    EACH(i, self->lines) {
        if (target_means(self->arena, self->cwd, self->lines.items[i], package->name, package->url))
            return &self->lines.items[i];
    }
    return NULL;
}

static bool check_packages(Arena *arena, const Machine *machine, void *context, Error *error) {
    Install *self = context;
    Packages now, subjects = {0};
    self->checked.count = 0;
    if (!packages_list(arena, machine, self->needs.python, &now, error)) return false;
    EACH(i, now) {
        const Package *package = &now.items[i];
        if (!is_torch_or_companion(package->name) &&
            (target_of(self, package) || (package->is_local && package_named(self->changed, package->name))))
            PUSH(arena, &subjects, *package);
    }
    if (!packages_describe(arena, machine, self->needs.python, subjects, error)) return false;
    EACH(i, subjects) {
        emit(machine->events, EVENT_PROGRESS, str_format(arena, "checking %s", subjects.items[i].name));
        PUSH(arena, &self->checked,
             package_check(arena, machine, self->needs.python, &subjects.items[i], self->archs, self->began));
    }
    return true;
}

static bool check(Install *self, Error *error) {
    return run_job(self, list_changes, error) && (self->no_check || run_job(self, check_packages, error));
}

// The installer leaves alone what is installed already, even if torch or the GPU has changed under it.
static bool replace_broken(Install *self, Error *error) {
    InstallTargets broken = {0};
    EACH(i, self->checked) {
        const Checked *checked = &self->checked.items[i];
        if (!checked->problem.code || package_named(self->changed, checked->package->name)) continue;
        say(self, EVENT_NOTE,
            str_format(self->arena, "%s is installed already, but %s; installing it again",
                       checked->package->name, checked->problem.message));
        PUSH(self->arena, &broken, *target_of(self, checked->package));
    }
    return !broken.count ||
           (install_words(self, words_of(self->arena, broken, LIST("--force-reinstall", "--no-deps")),
                          error) &&
            check(self, error));
}

static bool judge(Install *self, Error *error) {
    EACH(i, self->checked) {
        if (!self->checked.items[i].problem.code) continue;
        *error = self->checked.items[i].problem;
        return error_cause(error, "--no-check would keep it all the same");
    }
    return true;
}

// A project may run nvcc in a way that cuweld does not see, so the kernels that were found count too.
static void warn_of_unbuilt_cuda(const Install *self) {
    Arena *arena = self->arena;
    Strs projects = fact_all(arena, self->journal, "cuda-project"),
         built = fact_all(arena, self->journal, "cuda-source");
    size_t with_kernels = 0;
    EACH(i, self->checked)
        with_kernels += self->checked.items[i].archs.count && self->checked.items[i].package->is_local;
    for (size_t i = 0; with_kernels < projects.count && i < projects.count; i++) {
        const char *source = strchr(projects.items[i], '\n'),
                   *folder = str_slice(arena, projects.items[i], (size_t)(source - projects.items[i]));
        bool was_built = false;
        EACH(j, built) was_built |= path_below(built.items[j], folder) != NULL;
        if (!was_built)
            say(self, EVENT_WARNING,
                str_format(arena, "%s has CUDA sources, such as %s, and built none\nhint: %s",
                           path_name(folder), source + 1,
                           env_get(self->env, "CUDACXX") ? "see whether its script waits for a variable; if "
                                                           "it compiles when it is imported, use `cuweld run`"
                                                         : "that needs a torch with CUDA and a toolkit; "
                                                           "`cuweld doctor --fix` installs a toolkit"));
    }
}

static bool explain_failure(Arena *arena, const Machine *machine, void *context, Error *error) {
    Install *self = context;
    Bytes log = bytes_of(log_text(self));
    Error *found = self->failure;
    failure_explain(arena, machine, &self->terms.installer, log.data, self->journal, found);
    const char *path = cache_named_path(arena, &machine->cache, digest_of(log), "install.log");
    if (cache_put_named(arena, path, log, false)) error_cause(found, "the whole log is in %s", path);
    (void)error;
    return true;
}

static bool restore(Arena *arena, const Machine *machine, void *context, Error *error) {
    Install *self = context;
    Strs left =
        packages_restore(arena, machine, &self->terms.installer, self->before, own_file(self, "saved"));
    if (left.count)
        error_cause(self->failure, "this could not be put back as it was: %s", strs_join(arena, left, ", "));
    (void)error;
    return true;
}

static bool install_and_check(Install *self, Error *error) {
    if (!install_named_torch(self, error) || !run_job(self, hold_torch, error) ||
        !run_job(self, survey_tools, error) || !install_targets(self, error) || !check(self, error) ||
        !replace_broken(self, error) || !judge(self, error))
        return false;
    warn_of_unbuilt_cuda(self);
    const char *submodules = fact_get(self->journal, "submodules");
    if (submodules) say(self, EVENT_NOTE, submodules);
    return true;
}

static bool begin(Install *self, Error *error) {
    Arena *arena = self->arena;
    self->began = os_file_clock();
    self->cwd = os_current_folder(arena);
    if (!self->cwd) return fail(error, ERR_IO, "cannot read the current folder: %s", os_last_error(arena));
    self->lines = targets_expand(arena, self->cwd, self->targets, &self->terms.installer.index_options);
    EACH(i, self->lines) self->terms.is_editable |= self->lines.items[i].kind == TARGET_EDITABLE;
    if (self->lazy) self->env = env_with(arena, self->env, LAZY_VARIABLE, "1");
    if (!run_job(self, survey_environment, error) ||
        !hook_environment(arena, own_file(self, "journal"), &self->env, error))
        return false;
    self->env = env_with(arena, self->env, INSTALL_VARIABLE, self->folder);
    self->env = env_with(arena, self->env, "PYTHONUNBUFFERED", "1");
    const char *jobs = env_get(self->env, "MAX_JOBS");
    self->env = env_with(arena, self->env, USER_JOBS_VARIABLE, jobs ? jobs : "0");
    // Each build uses every core.
    self->env = env_with(arena, self->env, "UV_CONCURRENT_BUILDS", "1");
    return true;
}

bool install_run(Arena *arena, Install *self, InstallFront front, Error *error) {
    self->arena = arena;
    self->front = front;
    self->failure = error;
    self->env = os_environment(arena);
    if (!(self->folder = hook_temporary_folder(arena, self->env, error))) return false;
    bool began = begin(self, error), succeeded = began && install_and_check(self, error);
    if (began && !succeeded) {
        Error trouble = {.arena = arena};
        if (!error->code && !run_job(self, explain_failure, &trouble)) *error = trouble;
        run_job(self, restore, &trouble);
    }
    os_remove_tree(arena, self->folder);
    return succeeded;
}
