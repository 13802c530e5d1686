#include "plan/configured.h"

#include "base/path.h"
#include "host/settings.h"
#include "os/files.h"
#include "plan/inputs.h"
#include "project/project_features.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    Request *request;
    FeatureSelection selection;
    DependencyFinder finder;
    Extras extras;
    Strs *warnings;
} Work;

const char *request_cuda_source(const Request *request) {
    EACH(i, request->sources) {
        if (is_cuda_source(request_builder(request), request->sources.items[i]))
            return request->sources.items[i];
    }
    EACH(i, request->texts) {
        if (is_cuda_source(request_builder(request), request->texts.items[i].name))
            return request->texts.items[i].name;
    }
    return NULL;
}

bool fail_without_cuda(const FeatureState *cuda, const char *source, Error *error) {
    fail(error, ERR_FEATURE_CONFLICT, "CUDA is off by %s, and %s needs it", cuda->origin, source);
    return error_hint(
        error, "use `--with cuda`; or, to make it optional, list the file under [tool.cuweld.features.cuda]");
}

const char *preload_warning(Arena *arena, const Linkage *linkage) {
    const KnownLibrary *known = known_library(linkage->dependency.name);
    if (!known || !known->replaces_malloc) return NULL;
    return str_format(arena, "%s must be loaded as Python starts: run it with LD_PRELOAD=%s", known->name,
                      path_is_absolute(linkage->place) ? linkage->place
                                                       : str_format(arena, "lib%s.so", known->library));
}

static bool applies_to(const Feature *feature, const Request *request) {
    return !feature->extensions.count || strs_contain(feature->extensions, request->features.extension);
}

static void add_linkage(Work *self, const Linkage *linkage) {
    Extras extras = linkage->extras;
    bool program = self->request->kind == KIND_EXE;
    const char *obstacle = NULL, *preload = program ? NULL : preload_warning(self->arena, linkage);
    if (self->selection.links_statically && (extras.ldflags.count || extras.libraries.count))
        extras.ldflags = linkage_static(&self->finder, linkage, program, &obstacle);
    if (obstacle)
        strs_add_new(
            self->arena, self->warnings,
            str_format(self->arena, "%s stays a shared library: %s", linkage->dependency.name, obstacle));
    if (preload) strs_add_new(self->arena, self->warnings, preload);
    extras_extend(self->arena, &self->extras, &extras);
}

static void add_feature(Work *self, const FeatureState *state) {
    const Feature *feature = state->feature;
    bool is_cuda = state == selection_state(self->arena, &self->selection, "cuda");
    if (!applies_to(feature, self->request) || (is_cuda && !feature->declared)) return;
    if (!state->on && state->remedy)
        strs_add_new(self->arena, self->warnings,
                     str_format(self->arena, "the feature %s is %s", feature->name,
                                feature_state_text(self->arena, state)));
    if (!state->on) return;
    self->request->with_cuda |= is_cuda;
    strs_add_format(self->arena, &self->extras.defines, "%s=1", feature_macro(self->arena, feature));
    extras_extend(self->arena, &self->extras, &feature->extras);
    EACH(i, state->linkages) add_linkage(self, &state->linkages.items[i]);
}

// Two copies of the C++ library cannot share streams or locales, so one that torch has loaded stays shared.
static bool link_runtime_statically(Work *self, Error *error) {
    Inputs inputs;
    if (!inputs_read(self->arena, self->machine, self->request, &inputs, error)) return false;
    const char *obstacle = inputs.needs.uses_torch || self->request->framework.row
                               ? "the framework uses the shared one"
                           : !has_static_cxx_library(&self->finder) ? "the compiler has no libstdc++.a"
                                                                    : NULL;
    Strs *flags = &self->request->ldflags;
    if (obstacle)
        strs_add_new(self->arena, self->warnings,
                     str_format(self->arena, "libstdc++ stays a shared library: %s", obstacle));
    else
        STRS_ADD(self->arena, flags, "-static-libstdc++", "-static-libgcc");
    // Otherwise the process's own copies would replace parts of these.
    Strs archives = {0};
    STRS_ADD(self->arena, &archives, "libstdc++.a", "libgcc.a", "libgcc_eh.a");
    EACH(i, self->extras.ldflags) {
        if (str_ends(self->extras.ldflags.items[i], ".a"))
            strs_add_new(self->arena, &archives, path_name(self->extras.ldflags.items[i]));
    }
    if (self->request->kind != KIND_EXE)
        strs_add_format(self->arena, flags, "-Wl,--exclude-libs,%s", strs_join(self->arena, archives, ":"));
    return true;
}

// The last flag wins. A preset overrides a project's flags, but not those that the caller typed.
static void merge(Work *self) {
    Arena *arena = self->arena;
    Request *request = self->request;
    const Extras *extras = &self->extras;
    request->sources = both_lists(arena, request->sources, extras->sources);
    request->include_dirs = both_lists(arena, request->include_dirs, extras->include_dirs);
    request->defines = both_lists(arena, request->defines, extras->defines);
    request->libraries = both_lists(arena, request->libraries, extras->libraries);
    request->ldflags = both_lists(arena, request->ldflags, extras->ldflags);
    request->cuda_flags = both_lists(arena, request->cuda_flags, extras->cuda_flags);
    request->cflags = request->features.project ? both_lists(arena, request->cflags, extras->cflags)
                                                : both_lists(arena, extras->cflags, request->cflags);
    request->debug |= self->selection.debug;
    request->lineinfo |= self->selection.lineinfo;
}

// Without a value here, toolchain_choose takes the variables and then the saved answer.
static void choose_archs(Work *self, Preferences saved) {
    Request *request = self->request;
    if (request->arch && !request->features.arch_is_default) return;
    Ranked arch = self->selection.arch;
    if (preference_for(saved, "arch").value) ranked_offer(&arch, "", "", RANK_SAVED);
    for (const char *const *name = LIST("CUDAARCHS", "TORCH_CUDA_ARCH_LIST"); *name; name++)
        ranked_offer(&arch, setting_get(self->arena, self->machine, *name), *name, RANK_VARIABLE);
    bool in_flags = names_archs(flags_parse(self->arena, request->cuda_flags, DIALECT_NVCC));
    if (arch.value) request->arch = rank_is_direct(arch.rank) || in_flags ? NULL : arch.value;
}

static bool has_project(Arena *arena, const Machine *machine, const Request *request) {
    const char *path = path_join(arena, machine->cwd, "pyproject.toml");
    Toml document;
    return os_is_file(path) &&
           toml_read(arena, machine, request->python, path, &document, &(Error){.arena = arena}) &&
           toml_get(toml_get(&document, "tool"), "cuweld");
}

static Preferences without_features(Arena *arena, Preferences saved) {
    Preferences rest = {0};
    EACH(i, saved) {
        if (!str_starts(saved.items[i].key, SAVED_FEATURE_PREFIX)) PUSH(arena, &rest, saved.items[i]);
    }
    return rest;
}

static bool resolve(Work *self, Error *error) {
    const Request *request = self->request;
    FeatureState *cuda = selection_state(self->arena, &self->selection, "cuda");
    const char *source = request_cuda_source(request);
    bool refused = cuda->wish == WISH_OFF && cuda->origin;
    if (source && refused) return fail_without_cuda(cuda, source, error);
    if (!selection_resolve(self->arena, &self->selection, NULL, RANK_DEFAULT, error)) return false;
    self->finder = (DependencyFinder){self->arena, self->machine, .needs = request_choices(request)};
    self->finder.needs.compiles_cuda = cuda->on || !refused;
    self->finder.needs.uses_torch = request->with_torch;
    return selection_resolve(self->arena, &self->selection, &self->finder, RANK_DEFAULT, error);
}

static bool read_catalog(Arena *arena, const Machine *machine, const Request *request,
                         FeatureCatalog *catalog, Error *error) {
    Project *project = request->features.project ? NEW(arena, Project) : NULL;
    return (!project ||
            project_read(arena, machine, request->python, request->features.project, project, error)) &&
           project_catalog(arena, machine, project, catalog, error);
}

bool request_add_every_feature(Arena *arena, const Machine *machine, Request *request, Error *error) {
    FeatureCatalog catalog;
    if (!read_catalog(arena, machine, request, &catalog, error)) return false;
    Extras all = {0};
    EACH(i, catalog.features) extras_extend(arena, &all, &catalog.features.items[i].extras);
    EACH(i, catalog.presets) extras_extend(arena, &all, &catalog.presets.items[i].extras);
    request->sources = both_lists(arena, request->sources, all.sources);
    request->include_dirs = both_lists(arena, request->include_dirs, all.include_dirs);
    EACH(i, catalog.features) strs_add(arena, &all.defines, feature_macro(arena, &catalog.features.items[i]));
    EACH(i, all.defines)
        strs_add(arena, &request->features.open_macros,
                 str_slice(arena, all.defines.items[i], strcspn(all.defines.items[i], "=")));
    return true;
}

bool request_configure(Arena *arena, const Machine *machine, Request *request, Strs *warnings, Error *error) {
    if (!request_builder(request)->takes_features || request->features.ignored) return true;
    Switches switches = {request->features.with, request->features.without,
                         .presets = request->features.presets};
    Preferences saved;
    if (!saved_read(arena, machine, &saved, error)) return false;
    if (!request->features.project && !saved.count && !selection_is_asked_for(machine->env, &switches))
        return true;

    FeatureCatalog catalog;
    Work self = {.arena = arena, .machine = machine, .request = request, .warnings = warnings};
    if (!read_catalog(arena, machine, request, &catalog, error)) return false;
    // The features that were saved for a project are not for other builds in its folder.
    catalog.beside_project = !request->features.project && has_project(arena, machine, request);
    if (catalog.beside_project) saved = without_features(arena, saved);
    if (!selection_read(arena, machine, &catalog, saved, &switches, &self.selection, error)) return false;
    choose_archs(&self, saved);
    if (!resolve(&self, error)) return false;
    EACH(i, self.selection.notes) strs_add_new(arena, warnings, self.selection.notes.items[i]);
    EACH(i, self.selection.states) add_feature(&self, &self.selection.states.items[i]);
    extras_extend(arena, &self.extras, &self.selection.extras);
    if (!selection_cpu_flags(arena, self.selection.cpu_flags, &self.extras.cflags, error)) return false;
    merge(&self);
    return !self.selection.links_statically || link_runtime_statically(&self, error);
}
