// CXX and PYTORCH_NVCC, which torch puts into its commands as they are: "ccache g++ -m64".
#pragma once

#include "base/text.h"

// Where the flags start, or NULL; and what comes before them. The setting may be NULL.
const char *flags_in_setting(const char *setting);
const char *setting_without_flags(Arena *arena, const char *setting);
// Whether PYTORCH_NVCC runs anything but nvcc, perhaps behind a launcher.
bool torch_nvcc_is_wrapped(Arena *arena, Strs env);
