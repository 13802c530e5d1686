// Optional features and presets: those that every project has, and those that one declares.
#pragma once

#include "base/error.h"

// A library that a feature needs. With only a name, it is one that cuweld knows or a name for pkg-config.
typedef struct {
    const char *name;
    const char *pkg_config;
    const char *header, *library;
    const char *package; // what to install, for the message
} Dependency;

// What a feature, a library or a preset adds to a build.
typedef struct {
    Strs sources, include_dirs, defines, libraries, cflags, cuda_flags, ldflags;
} Extras;

typedef enum { WISH_OFF, WISH_ON, WISH_AUTO } Wish;

typedef struct {
    const char *name, *description;
    const char *alias; // another name that people use, or NULL
    Wish wish;         // its default
    VEC(Dependency) dependencies;
    Strs requires, excludes;
    Strs extensions; // those that it applies to; empty for all
    Extras extras;
    bool declared; // by the project
} Feature;

typedef struct {
    const char *name, *description;
    Strs presets, with, without;
    const char *arch, *cpu_flags;
    bool debug, lineinfo, links_statically;
    Extras extras;
} Preset;

typedef struct {
    VEC(Feature) features;
    VEC(Preset) presets;
    bool of_project;
    bool beside_project; // for another build in its folder, which does not know its names
} FeatureCatalog;

// Adds the built-in features and presets that are not declared, and what the declared ones imply.
void catalog_complete(Arena *arena, FeatureCatalog *catalog);
void catalog_add_presets(Arena *arena, FeatureCatalog *catalog);

// Case, and '-' against '_', make no difference. NULL if there is none.
const Feature *feature_named(Arena *arena, const FeatureCatalog *catalog, const char *name);
const Preset *preset_named(Arena *arena, const FeatureCatalog *catalog, const char *name);
// These fail with the names that there are. `origin` is where the name was given.
bool feature_unknown(const FeatureCatalog *catalog, const char *name, const char *origin, Error *error);
bool preset_unknown(const FeatureCatalog *catalog, const char *name, const char *origin, Error *error);

// "on", "y", "1", "auto" and their like.
bool wish_read(Arena *arena, const char *text, Wish *wish);
const char *wish_name(Wish wish);
// "CUWELD_WITH_JEMALLOC"
const char *feature_macro(Arena *arena, const Feature *feature);
void extras_extend(Arena *arena, Extras *extras, const Extras *more);
