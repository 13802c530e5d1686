#include "project/project_features.h"

#include "base/path.h"
#include "project/features/dependency.h"

#define EXTRA_KEYS "include-dirs", "defines", "libraries", "library-dirs", "cflags", "cuda-flags", "ldflags"

typedef struct {
    Arena *arena;
    const Machine *machine;
    const Project *project;
    FeatureCatalog *catalog;
    Error *error;
} Reader;

static bool read_text(Reader *self, const Toml *table, const char *key, const char **text) {
    const Toml *value = toml_get(table, key);
    if (value) *text = value->text;
    return toml_expect(value, TOML_STRING, self->error);
}

static bool read_names(Reader *self, const Toml *table, const char *key, Strs *names) {
    const Toml *value = toml_get(table, key);
    return !value || toml_strings(self->arena, value, names, self->error);
}

// The keys that an extension has too mean the same here, but for the one that the caller reads itself.
static bool read_extras(Reader *self, const Toml *table, const char *except, Request *request,
                        Extras *extras) {
    Arena *arena = self->arena;
    Toml rest = {.type = TOML_TABLE};
    EACH(i, table->members) {
        if (!str_equal(table->members.items[i].key, except))
            PUSH(arena, &rest.members, table->members.items[i]);
    }
    Settings settings = {0};
    if (!project_add_settings(arena, self->machine, self->project, &rest, &settings, self->error) ||
        !settings_apply(arena, settings, request, self->error))
        return false;
    *extras = (Extras){request->sources, request->include_dirs, request->defines, request->libraries,
                       request->cflags,  request->cuda_flags,   request->ldflags};
    EACH(i, request->library_dirs)
        strs_add_format(arena, &extras->ldflags, "-L%s",
                        path_absolute(arena, self->project->root, request->library_dirs.items[i]));
    return true;
}

static bool read_dependency(Reader *self, const Toml *value, Feature *feature) {
    Dependency wanted = {.name = value->text};
    if (value->type != TOML_TABLE) {
        if (!toml_expect(value, TOML_STRING, self->error)) return false;
        const char *lower = str_lower(self->arena, value->text);
        if (known_library(lower)) wanted.name = known_library(lower)->name;
    } else if (!toml_check_keys(value, LIST("pkg-config", "header", "library", "package"), self->error) ||
               !read_text(self, value, "pkg-config", &wanted.pkg_config) ||
               !read_text(self, value, "header", &wanted.header) ||
               !read_text(self, value, "library", &wanted.library) ||
               !read_text(self, value, "package", &wanted.package)) {
        return false;
    } else {
        wanted.name = wanted.pkg_config ? wanted.pkg_config : wanted.library ? wanted.library : wanted.header;
    }
    PUSH(self->arena, &feature->dependencies, wanted);
    return (wanted.name && *wanted.name) ||
           toml_fail(value, self->error, "needs a name, or pkg-config, or a header and a library");
}

static bool check_name(Reader *self, const Toml *table, bool taken) {
    bool plain = *table->key && *table->key != '-';
    for (const char *at = table->key; *at; at++) plain &= is_word_char(*at) || *at == '-';
    if (taken)
        return toml_fail(table, self->error, "has the name of an earlier one, but for case, '-' and '_'");
    return plain || toml_fail(table, self->error, "must have a name of letters, digits, '-' and '_'");
}

static bool read_feature(Reader *self, const Toml *table) {
    Feature feature = {.name = table->key, .wish = WISH_AUTO, .declared = true};
    const Toml *wish = toml_get(table, "default"), *libraries = toml_get(table, "libraries");
    if (!check_name(self, table, feature_named(self->arena, self->catalog, table->key)) ||
        !toml_check_keys(
            table,
            LIST("description", "default", "requires", "excludes", "extensions", "sources", EXTRA_KEYS),
            self->error) ||
        !read_text(self, table, "description", &feature.description) ||
        !read_names(self, table, "requires", &feature.requires) ||
        !read_names(self, table, "excludes", &feature.excludes) ||
        !read_names(self, table, "extensions", &feature.extensions) ||
        !read_extras(self, table, "libraries", &(Request){0}, &feature.extras))
        return false;
    if (wish && (!wish->text || !wish_read(self->arena, wish->text, &feature.wish)))
        return toml_check_choice(wish, LIST("on", "off", "auto"), self->error);
    bool several = libraries && libraries->type == TOML_ARRAY;
    for (size_t i = 0; libraries && i < (several ? libraries->members.count : 1); i++)
        if (!read_dependency(self, several ? &libraries->members.items[i] : libraries, &feature))
            return false;
    PUSH(self->arena, &self->catalog->features, feature);
    return true;
}

static bool read_preset(Reader *self, const Toml *table) {
    Preset preset = {.name = table->key};
    Request request = {0};
    const Toml *is_static = toml_get(table, "static"), *arch = toml_get(table, "arch");
    if (!check_name(self, table, preset_named(self->arena, self->catalog, table->key)) ||
        !toml_check_keys(table,
                         LIST("description", "config", "with", "without", "arch", "cpu-flags", "static",
                              "debug", "lineinfo", EXTRA_KEYS),
                         self->error) ||
        !read_text(self, table, "description", &preset.description) ||
        !read_text(self, table, "cpu-flags", &preset.cpu_flags) ||
        !read_names(self, table, "config", &preset.presets) ||
        !read_names(self, table, "with", &preset.with) ||
        !read_names(self, table, "without", &preset.without) ||
        (arch && !project_arch_list(self->arena, arch, " ", &preset.arch, self->error)) ||
        !toml_expect(is_static, TOML_BOOLEAN, self->error) ||
        !read_extras(self, table, "arch", &request, &preset.extras))
        return false;
    preset.debug = request.debug;
    preset.lineinfo = request.lineinfo;
    preset.links_statically = is_static && str_equal(is_static->text, "true");
    PUSH(self->arena, &self->catalog->presets, preset);
    return true;
}

static bool read_all(Reader *self, const char *key, bool (*read)(Reader *, const Toml *)) {
    const Toml *tables = toml_get(self->project->table, key);
    if (!toml_expect(tables, TOML_TABLE, self->error))
        return error_hint(self->error, "start each one with [tool.cuweld.%s.NAME]", key);
    for (size_t i = 0; tables && i < tables->members.count; i++)
        if (!read(self, &tables->members.items[i])) return false;
    return true;
}

static bool check_extension(Reader *self, const Toml *value, const char *name) {
    Strs names = {0};
    EACH(i, self->project->extensions) strs_add(self->arena, &names, self->project->extensions.items[i].name);
    if (strs_contain(names, name)) return true;
    toml_fail(value, self->error, "has \"%s\", which is not an extension", name);
    return error_hint(self->error, "the extensions are %s", strs_join(self->arena, names, ", "));
}

static bool check_reference(Reader *self, const Toml *value, const char *name) {
    const FeatureCatalog *catalog = self->catalog;
    if (str_equal(value->key, "extensions")) return check_extension(self, value, name);
    bool known = str_equal(value->key, "config")
                     ? preset_named(self->arena, catalog, name) ||
                           preset_unknown(catalog, name, value->address, self->error)
                     : feature_named(self->arena, catalog, name) ||
                           feature_unknown(catalog, name, value->address, self->error);
    if (!known) self->error->code = ERR_PROJECT_INVALID;
    return known;
}

static bool check_references(Reader *self, const Toml *table) {
    for (const char *const *key = LIST("requires", "excludes", "extensions", "with", "without", "config");
         *key; key++) {
        Strs names = {0};
        read_names(self, table, *key, &names);
        EACH(i, names) {
            if (!check_reference(self, toml_get(table, *key), names.items[i])) return false;
        }
    }
    return true;
}

bool project_catalog(Arena *arena, const Machine *machine, const Project *project, FeatureCatalog *catalog,
                     Error *error) {
    *catalog = (FeatureCatalog){.of_project = project};
    Reader self = {arena, machine, project, catalog, error};
    if (project && (!read_all(&self, "features", read_feature) || !read_all(&self, "presets", read_preset)))
        return false;
    catalog_complete(arena, catalog);
    return !project ||
           (read_all(&self, "features", check_references) && read_all(&self, "presets", check_references));
}
