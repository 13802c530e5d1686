// A Python package as it lies on this machine: where Python finds it, its binaries, and the sources that it
// came from. Finding it runs none of its code.
#pragma once

#include "diagnose/inspect/inspection.h"

// The interpreter, and the folder in which it would be started.
typedef struct {
    Arena *arena;
    const Machine *machine;
    Needs needs;
    const char *folder;
    const Python *python;
    const Torch *torch; // or NULL
} Environment;

typedef struct {
    const char *module;     // as it was asked for: "pkg" or "pkg._C"
    const char *name;       // the first part of that
    Facts facts;            // as scripts/find_packages.py prints them
    Strs locations;         // its folders or its file; none if Python does not find it
    const char *hidden;     // an installed copy that those come before, or NULL
    bool is_installed_copy; // the distribution in the facts is what Python finds
    Strs binaries;          // their paths
    bool has_cu_files;
} FoundPackage;

typedef VEC(FoundPackage) FoundPackages;

bool environment_open(Environment *environment, Error *error); // fills in the Python and torch
// By import or distribution name. With no names, every installed one that may have binaries.
bool packages_find(const Environment *environment, Strs names, FoundPackages *packages, Error *error);

// The files below a folder that `wanted` takes by their names, without build folders and environments.
Strs files_below(Arena *arena, const char *folder, bool (*wanted)(const char *name));
bool is_binary_name(const char *name);
// A binary's name in an import statement, if `site` is on the search path; NULL if it is not below it.
const char *module_of_binary(Arena *arena, const char *site, const char *path);

typedef struct {
    const char *importable;
    const char *for_other_python; // a binary of that name that this Python passes over
} ModuleFiles;

// What these folders of the search path hold for a module.
ModuleFiles module_files(const Environment *environment, Strs sites, const char *module);
// The folders of the search path, behind the one in which the package is found.
Strs package_sites(const Environment *environment, const FoundPackage *package);
