#include "project/features/catalog.h"

#include "os/system.h"
#include "project/features/dependency.h"
#include "project/frameworks.h"

static const char *plain_name(Arena *arena, const char *name) {
    return name ? str_replace(arena, str_lower(arena, name), "-", "_") : NULL;
}

const Feature *feature_named(Arena *arena, const FeatureCatalog *catalog, const char *name) {
    const Feature *by_alias = NULL;
    name = plain_name(arena, name);
    EACH(i, catalog->features) {
        const Feature *feature = &catalog->features.items[i];
        if (str_equal(plain_name(arena, feature->name), name)) return feature;
        if (str_equal(feature->alias, name)) by_alias = feature;
    }
    return by_alias;
}

const Preset *preset_named(Arena *arena, const FeatureCatalog *catalog, const char *name) {
    EACH(i, catalog->presets) {
        const Preset *preset = &catalog->presets.items[i];
        if (str_equal(plain_name(arena, preset->name), plain_name(arena, name))) return preset;
    }
    return NULL;
}

static bool unknown(const char *kind, Strs names, const char *name, const char *origin, Error *error) {
    fail(error, *origin == '-' ? ERR_USAGE : ERR_CONFIG_INVALID, "'%s' in %s is not a %s", name, origin,
         kind);
    const char *nearest = str_nearest(name, names);
    if (nearest) return error_hint(error, "did you mean %s?", nearest);
    return error_hint(error, "the %ss are %s", kind, strs_join(error->arena, names, ", "));
}

bool feature_unknown(const FeatureCatalog *catalog, const char *name, const char *origin, Error *error) {
    Strs names = {0};
    EACH(i, catalog->features) strs_add(error->arena, &names, catalog->features.items[i].name);
    return unknown("feature", names, name, origin, error);
}

bool preset_unknown(const FeatureCatalog *catalog, const char *name, const char *origin, Error *error) {
    Strs names = {0};
    EACH(i, catalog->presets) strs_add(error->arena, &names, catalog->presets.items[i].name);
    return unknown("preset", names, name, origin, error);
}

bool wish_read(Arena *arena, const char *text, Wish *wish) {
    text = str_lower(arena, str_trim(arena, text));
    bool on = str_in(text, LIST("on", "y", "yes", "true", "1")), automatic = str_equal(text, "auto");
    *wish = on ? WISH_ON : automatic ? WISH_AUTO : WISH_OFF;
    return on || automatic || str_in(text, LIST("off", "n", "no", "false", "0", "none"));
}

const char *wish_name(Wish wish) { return wish == WISH_AUTO ? "auto" : wish == WISH_ON ? "on" : "off"; }

const char *feature_macro(Arena *arena, const Feature *feature) {
    Buf macro = {.arena = arena};
    buf_add_str(&macro, "CUWELD_WITH_");
    for (const char *at = feature->name; *at; at++)
        buf_add_char(&macro, (char)(*at >= 'a' && *at <= 'z' ? *at - 'a' + 'A'
                                    : is_word_char(*at)      ? *at
                                                             : '_'));
    return buf_str(&macro);
}

void extras_extend(Arena *arena, Extras *extras, const Extras *more) {
    strs_extend(arena, &extras->sources, more->sources);
    strs_extend(arena, &extras->include_dirs, more->include_dirs);
    strs_extend(arena, &extras->defines, more->defines);
    strs_extend(arena, &extras->libraries, more->libraries);
    strs_extend(arena, &extras->cflags, more->cflags);
    strs_extend(arena, &extras->cuda_flags, more->cuda_flags);
    strs_extend(arena, &extras->ldflags, more->ldflags);
}

// A feature with the name of a known library needs that library, unless it lists others.
static void add_library_feature(Arena *arena, FeatureCatalog *catalog, const KnownLibrary *known) {
    if (!feature_named(arena, catalog, known->name))
        PUSH(arena, &catalog->features, (Feature){.name = known->name});
    Feature *feature = (Feature *)feature_named(arena, catalog, known->name);
    if (!feature->alias) feature->alias = known->alias;
    if (!feature->description) feature->description = known->description;
    if (!feature->dependencies.count || str_equal(known->name, "cuda"))
        PUSH(arena, &feature->dependencies, (Dependency){.name = known->name});
}

void catalog_add_presets(Arena *arena, FeatureCatalog *catalog) {
    const Preset presets[] = {
        {"opt", "the fastest code for this machine's processor",
         .cpu_flags = str_equal(os_cpu_name(), "x86_64") ? "-march=native" : "-mcpu=native",
         .extras = {.cflags = str_split(arena, "-O3", " "), .defines = str_split(arena, "NDEBUG", " ")}},
        {"debug", "no optimisation; debug information for host and device", .debug = true,
         .extras.cflags = str_split(arena, "-O0", " ")},
        {"portable", "runs on other processors and GPUs", .arch = "all-major", .cpu_flags = "none"},
        {"monolithic", "links libraries statically where possible", .links_statically = true},
        {"mkl", "switches on Intel's oneMKL", .with = str_split(arena, "mkl", " ")},
    };
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        if (!preset_named(arena, catalog, presets[i].name)) PUSH(arena, &catalog->presets, presets[i]);
}

static bool uses_cuda(const Feature *feature) {
    bool uses = false;
    EACH(i, feature->dependencies) uses |= dependency_needs_cuda(&feature->dependencies.items[i]);
    EACH(i, feature->extras.sources) uses |= is_cuda_source(BUILDERS, feature->extras.sources.items[i]);
    return uses;
}

void catalog_complete(Arena *arena, FeatureCatalog *catalog) {
    for (const KnownLibrary *known = known_libraries; known->name; known++)
        add_library_feature(arena, catalog, known);
    const Feature *cuda = feature_named(arena, catalog, "cuda");
    EACH(i, catalog->features) {
        Feature *feature = &catalog->features.items[i];
        if (feature != cuda && uses_cuda(feature)) strs_add_new(arena, &feature->requires, cuda->name);
    }
    catalog_add_presets(arena, catalog);
}
