// Python packages that hold headers. They are read from their files and never imported.
#pragma once

#include "host/probe.h"
#include "toolchain/toolchain.h"

// The folder of the first package of that name that holds `marker`, or NULL.
const char *package_folder(Arena *arena, const Python *python, const char *name, const char *marker);
// From the name of its dist-info folder; NULL if there is none.
const char *package_version(Arena *arena, const char *folder, const char *distribution);

// NULL if it is not installed.
const Torch *torch_find(Arena *arena, const Machine *machine, const Python *python);
const Torch *torch_from_facts(Arena *arena, const char *root, Facts facts);
const char *torch_build_name(Arena *arena, const Torch *torch); // its version, CUDA and commit

typedef struct {
    const char *root;
    Version version;
    Version cuda; // all zero for a build without CUDA
    int cudnn;    // its major version, or 0
    int standard;
    bool cxx11_abi;
} TensorFlow;

const TensorFlow *tensorflow_find(Arena *arena, const Machine *machine, const Python *python);

// `torch` is NULL unless the build uses it.
bool binding_find(Arena *arena, const Machine *machine, const Python *python, const Torch *torch,
                  BindingKind kind, Binding *binding, Error *error);
// Fails with the command that installs it.
bool package_missing(const Python *python, const char *name, Error *error);
