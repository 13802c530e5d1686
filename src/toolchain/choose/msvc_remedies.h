// What to install when no MSVC toolset suits a CUDA toolkit.
#pragma once

#include "toolchain/choose/discovery.h"

// "14.10 to 14.39"
const char *msvc_range_text(Arena *arena, const Toolkit *toolkit);

// The error for a machine without a toolset.
void msvc_describe_absence(Discovery *discovery, Error *error);
// What to add in Visual Studio's installer so that the toolkit, which may be NULL, has a toolset.
const char *msvc_toolset_remedy(Discovery *discovery, const Toolkit *toolkit);
// The CUDA release to install for the toolsets that are there, or NULL.
const char *msvc_cuda_remedy(Discovery *discovery);
