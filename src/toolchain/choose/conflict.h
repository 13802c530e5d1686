// When no set of tools works: the two things that conflict, and the smallest change that helps.
#pragma once

#include "toolchain/choose/discovery.h"

// The extras of NVIDIA's cuda-toolkit wheel that make a working nvcc.
#define TOOLKIT_WHEELS "nvcc,nvvm,crt,cudart,cccl"

// What `cuweld toolchain install` would have to add. All zero if installing does not help.
typedef struct {
    Version cuda;
    int gcc;
    Strs libraries;
    Version libraries_for; // the CUDA release
} Additions;

// Fills in the error for constraints that discovery_solve cannot meet.
void conflict_explain(Discovery *discovery, Error *error);
// The install that its hint would name, with or without a setting to undo.
Additions conflict_additions(Discovery *discovery);
// What would let these constraints be met.
Additions additions_for(Discovery *discovery, const Constraints *constraints);
// Whether `cuweld toolchain install` has a source for that release.
bool can_install(const Platform *platform, Version cuda);
// The release to install for "13" or "12.4".
Version installable_release(const Pin *pin, const Torch *torch);
// "cuweld toolchain install --cuda 12.9 --gcc 14"
const char *additions_command(Arena *arena, Additions additions);
// The pip command that brings a toolkit made of wheels to one release.
const char *matching_wheels_remedy(const Discovery *discovery, const Toolkit *toolkit);
