// What torch's builder makes of paths. Both the planner and cuweld.torch ask here.
#pragma once

#include "host/machine.h"
#include "toolchain/toolchain.h"

bool torch_is_cuda_source(const char *path);

// The folder that torch takes from the environment, or NULL.
const char *torch_cudnn_home(const Machine *machine);
// What torch adds to the toolkit's folders of headers. `cudnn_home` may be NULL.
Strs torch_added_include_dirs(Arena *arena, const Machine *machine, const char *cudnn_home);

// What include_paths("cuda") and library_paths("cuda") give beyond torch's own folders.
Strs torch_cuda_include_dirs(Arena *arena, const Machine *machine, const Toolchain *tools,
                             const char *cudnn_home);
Strs torch_cuda_library_dirs(Arena *arena, const Machine *machine, const Toolchain *tools,
                             const char *cudnn_home);
