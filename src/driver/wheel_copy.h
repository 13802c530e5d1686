// What a binary for a wheel needs: no path of this machine, and a run path that holds in any site-packages.
#pragma once

#include "driver/build.h"

// Host compiler flags that keep this machine's folders out of __FILE__. `system_dirs` are those of headers.
Strs portable_path_flags(Arena *arena, const char *cwd, const Toolchain *toolchain, const Inputs *inputs,
                         Strs system_dirs);
// A copy of the linked file without absolute run paths, such as conda's compilers add. Warns of other paths.
Bytes portable_copy(Arena *arena, const Machine *machine, const Built *built, Bytes binary);
