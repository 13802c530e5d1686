// Why a package's compiled part is missing or does not load: `cuweld doctor PACKAGE` and `--all`.
#pragma once

#include "base/json.h"
#include "diagnose/doctor/import_trial.h"
#include "diagnose/doctor/package_source.h"

typedef struct {
    const Environment *environment;
    FoundPackage package;
    bool named; // by the user, and not only installed
    SourceTrees trees;
    VEC(Subject) subjects;  // the binaries that can be read
    bool has_extensions;    // one is a Python module or links torch
    bool uses_gpu_or_torch; // one of those does
    ImportTrial trial;
    VEC(Error) problems;
    Strs notes;
} PackageCheck;

typedef VEC(PackageCheck) PackageChecks;

// With no names, every installed package that has binaries; those are imported only to confirm a doubt.
// Finding problems is not a failure.
bool packages_check(const Environment *environment, Strs names, PackageChecks *checks, Error *error);

// Its parts, which lie in other files.
bool judge_binaries(PackageCheck *self, Error *error); // also runs the trial, if there is a reason to
void judge_modules(PackageCheck *self);
// Adds a problem, for the caller to give its causes and hint.
Error *package_problem(PackageCheck *self, ErrorCode code, const char *format, ...) PRINTF_LIKE(3, 4);
// The tree that builds that module, which may be NULL, or else the package's own; and rebuild_remedy with it.
const SourceTree *package_tree(const PackageCheck *self, const char *module);
const char *package_remedy(const PackageCheck *self, const char *module, const char *options);

const char *package_checks_text(Arena *arena, const Environment *environment, PackageChecks checks);
// Adds members to an object that is open.
void package_checks_json(Json *json, const Environment *environment, PackageChecks checks);
