// The sources that a package came from, and the command that builds it again.
#pragma once

#include "diagnose/doctor/package.h"

// A folder with a setup.py or a pyproject.toml.
typedef struct {
    const char *folder;
    Strs names;     // of its distribution and its extensions, as far as they are written out
    bool compiles;  // its script names an extension, or a backend that builds one
    bool uses_cuda; // and CUDA, and there are .cu files
} SourceTree;

typedef VEC(SourceTree) SourceTrees;

// The package's own first, if it has one on this machine, and then those within it. For a package that is not
// found, those below the current folder.
SourceTrees source_trees(const Environment *environment, const FoundPackage *package);
// The one that builds the module, or NULL.
const SourceTree *source_tree_declaring(Arena *arena, SourceTrees trees, const char *module);
// "run `cuweld install ...`", from the tree if one is given and otherwise from where the package was
// installed. `options` may be "".
const char *rebuild_remedy(const Environment *environment, const FoundPackage *package,
                           const SourceTree *tree, const char *options, bool wheel_will_do);
