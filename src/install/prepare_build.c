#include "install/prepare_build.h"

#include "base/env.h"
#include "base/pack.h"
#include "base/path.h"
#include "host/interpreter.h"
#include "host/journal.h"
#include "host/toml.h"
#include "install/project_tree.h"
#include "install/targets.h"
#include "os/files.h"

typedef struct {
    Arena *arena;
    Machine machine; // without the hook, so that the installer builds what a build requires in its usual way
    Strs given_env;
    BuildTerms terms;
    const char *folder; // this project's, inside the install's
    Strs layers;
    Error *error;
} Preparer;

bool build_terms_write(Arena *arena, const char *folder, const BuildTerms *terms, Error *error) {
    Buf out = {.arena = arena};
    const Installer *installer = &terms->installer;
    const char *texts[] = {installer->python, installer->uv, terms->toolkit_error, terms->toolkit_code,
                           terms->toolkit_hint};
    for (size_t i = 0; i < COUNT_OF(texts); i++) pack_str(&out, texts[i]);
    pack_strs(&out, installer->index_options);
    pack_strs(&out, installer->place_options);
    pack_strs(&out, terms->more_requirements);
    pack_number(&out, terms->has_torch);
    pack_number(&out, terms->is_editable);
    const char *path = path_join(arena, folder, "terms");
    return os_write_file(path, buf_bytes(&out)) ||
           fail(error, ERR_IO, "cannot write %s: %s", path, os_last_error(arena));
}

static bool read_terms(Arena *arena, BuildTerms *terms, Unpacker in) {
    Installer *installer = &terms->installer;
    const char **texts[] = {&installer->python, &installer->uv, &terms->toolkit_error, &terms->toolkit_code,
                            &terms->toolkit_hint};
    for (size_t i = 0; i < COUNT_OF(texts); i++) *texts[i] = unpack_str(&in);
    installer->index_options = unpack_strs(arena, &in);
    installer->place_options = unpack_strs(arena, &in);
    terms->more_requirements = unpack_strs(arena, &in);
    terms->has_torch = unpack_number(&in);
    terms->is_editable = unpack_number(&in);
    return !in.failed;
}

static Strs one(Arena *arena, const char *item) { return strs_copy(arena, (Strs){&item, 1, 0}); }

// A failure is left to the build, since projects list more than they use, and there may be no network.
static void add_layer(Preparer *self, Strs requirements, bool with_their_own) {
    Arena *arena = self->arena;
    if (!requirements.count) return;
    const char *layer = str_format(arena, "%s/%zu", self->folder, self->layers.count),
               *list = strs_join(arena, requirements, ", ");
    emit(self->machine.events, EVENT_PROGRESS, str_format(arena, "getting %s for the build", list));
    Strs command = installer_install_to(arena, &self->terms.installer, layer);
    if (!with_their_own) strs_add(arena, &command, "--no-deps");
    if (!installer_run(arena, &self->machine, command, requirements, &(Error){.arena = arena})) {
        journal_add(self->given_env, "suspicion",
                    str_format(arena, "the build requires %s, which could not be installed", list));
        return;
    }
    // One of them may have brought a torch along.
    Strs names = os_list_folder(arena, layer);
    EACH(i, names) {
        if (self->terms.has_torch &&
            (str_in(names.items[i], LIST("torch", "torchgen", "functorch", "nvidia")) ||
             str_starts(names.items[i], "torch-")))
            os_remove_tree(arena, path_join(arena, layer, names.items[i]));
    }
    strs_add(arena, &self->layers, layer);
}

static Strs environment_with_layers(const Preparer *self) {
    Strs env = self->given_env;
    EACH(i, self->layers) {
        env = env_with_folder(self->arena, env, "PYTHONPATH", self->layers.items[i]);
        env = env_with_folder(self->arena, env, "PATH", path_join(self->arena, self->layers.items[i], "bin"));
    }
    return env_with(self->arena, env, INSTALL_VARIABLE, NULL);
}

// Not by asking the installer: uv has locked the environment for the install that is under way.
static Strs unmet(const Preparer *self, Strs requirements) {
    Arena *arena = self->arena;
    Command command = {.argv = python_script_command(arena, self->terms.installer.python, SCRIPT_UNMET),
                       .env = environment_with_layers(self)};
    strs_extend(arena, &command.argv, requirements);
    Completed done;
    if (!requirements.count ||
        !os_run(arena, self->machine.processes, &command, &done, &(Error){.arena = arena}) || done.status)
        return requirements;
    return fact_all(arena, facts_split(arena, done.out, '\0'), "unmet");
}

static bool provide(Preparer *self, Strs requirements) {
    Arena *arena = self->arena;
    const Installer *installer = &self->terms.installer;
    Strs wanted = {0}, missing = {0}, companions = {0};
    EACH(i, requirements) {
        const char *name = requirement_name(arena, requirements.items[i]);
        if (str_equal(name, "torch") && !self->terms.has_torch)
            return fail_without_torch(installer, self->error);
        // The hook brings cuweld itself.
        if (str_equal(name, "cuweld"))
            STRS_ADD(arena, &wanted, "pybind11", "setuptools>=70.1", "tomli; python_version < '3.11'");
        else if (!str_equal(name, "torch"))
            strs_add(arena, &wanted, is_torch_or_companion(name) ? name : requirements.items[i]);
    }
    Strs lacking = unmet(self, wanted), lacking_names = {0};
    EACH(i, lacking) strs_add(arena, &lacking_names, requirement_name(arena, lacking.items[i]));
    EACH(i, wanted) {
        // A package that is installed anew must also keep to the bounds that the environment's did meet.
        const char *name = requirement_name(arena, wanted.items[i]);
        if (strs_contain(lacking, wanted.items[i]) || strs_contain(lacking_names, name))
            strs_add(arena, is_torch_or_companion(name) ? &companions : &missing, wanted.items[i]);
    }
    add_layer(self, missing, true);
    add_layer(self, companions, false);
    return true;
}

// If the backend fails here, it will again in the installer's own call.
static Strs ask_backend(const Preparer *self, const char *backend, Strs backend_path) {
    Arena *arena = self->arena;
    Command command = {.argv =
                           python_script_command(arena, self->terms.installer.python, SCRIPT_BUILD_REQUIRES),
                       .env = environment_with_layers(self)};
    STRS_ADD(arena, &command.argv, backend, self->terms.is_editable ? "editable" : "wheel");
    strs_extend(arena, &command.argv, backend_path);
    Completed done;
    if (!os_run(arena, self->machine.processes, &command, &done, &(Error){.arena = arena})) return (Strs){0};
    return fact_all(arena, facts_split(arena, done.out, '\0'), "requires");
}

static bool mentions(Arena *arena, const char *folder, const char *file, const char *word) {
    return strstr(file_text(arena, path_join(arena, folder, file)), word);
}

static bool provide_all(Preparer *self) {
    Arena *arena = self->arena;
    const char *cwd = self->machine.cwd, *path = path_join(arena, cwd, "pyproject.toml");
    Toml document = {0};
    if (os_is_file(path) &&
        !toml_read(arena, &self->machine, self->terms.installer.python, path, &document, self->error))
        return false;
    const Toml *system = toml_get(&document, "build-system"), *named = toml_get(system, "build-backend");
    Strs requirements = strs_copy(arena, self->terms.more_requirements), backend_path = {0};
    if (!toml_strings(arena, toml_get(system, "requires"), &requirements, self->error) ||
        !toml_strings(arena, toml_get(system, "backend-path"), &backend_path, self->error))
        return false;
    const char *backend = named && named->text ? named->text : "setuptools.build_meta:__legacy__";
    bool of_setuptools = str_starts(backend, "setuptools.");
    // Release 64 makes editable wheels, and 70.1 needs no help to make any.
    if (of_setuptools &&
        (self->terms.more_requirements.count || unmet(self, one(arena, "setuptools>=70.1")).count))
        STRS_ADD(arena, &requirements, "setuptools>=64", "wheel");
    if (!provide(self, requirements)) return false;
    // Asking setuptools runs setup.py, which takes seconds to import torch.
    if (of_setuptools && !mentions(arena, cwd, "setup.py", "setup_requires") &&
        !mentions(arena, cwd, "setup.cfg", "setup_requires"))
        return true;
    return provide(self, ask_backend(self, backend, backend_path));
}

static bool look_at_sources(Preparer *self) {
    Arena *arena = self->arena;
    const BuildTerms *terms = &self->terms;
    const char *cwd = self->machine.cwd, *source = project_cuda_source(arena, cwd),
               *empty = project_empty_submodules(arena, cwd);
    if (empty) journal_add(self->given_env, "submodules", empty);
    if (source) journal_add(self->given_env, "cuda-project", str_format(arena, "%s\n%s", cwd, source));
    if (!source || !terms->toolkit_error) return true;
    fail(self->error, error_code_named(terms->toolkit_code), "%s", terms->toolkit_error);
    error_cause(self->error, "the project has CUDA sources, such as %s", source);
    return error_hint(self->error, "%s", terms->toolkit_hint);
}

bool prepare_build_job(Arena *arena, const Machine *machine, void *context, Error *error) {
    Preparer self = {arena, *machine, machine->env, .error = error};
    const char *install = env_get(machine->env, INSTALL_VARIABLE);
    Unpacker in = {0};
    if (!install || !os_read_file(arena, path_join(arena, install, "terms"), &in.rest) ||
        !read_terms(arena, &self.terms, in))
        return fail(error, ERR_USAGE, "only `cuweld install` runs this command");
    self.machine.env =
        env_with(arena, env_with(arena, machine->env, INSTALL_VARIABLE, NULL), JOURNAL_VARIABLE, NULL);
    Hasher hasher = hash_begin();
    hash_field(&hasher, machine->cwd, in.rest);
    self.folder = path_join(arena, install, digest_hex(arena, hash_end(&hasher)));
    const char *record = path_join(arena, self.folder, "layers");
    if (!os_is_file(record)) {
        if (!look_at_sources(&self) || !provide_all(&self)) return false;
        os_make_folders(arena, self.folder);
        if (!os_write_file(record, bytes_of(strs_join(arena, self.layers, "\n"))))
            return fail(error, ERR_IO, "cannot write %s: %s", record, os_last_error(arena));
    }
    *(Strs *)context = str_split(arena, file_text(arena, record), "\n");
    return true;
}
