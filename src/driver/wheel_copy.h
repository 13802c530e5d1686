// What a binary for a wheel needs: no path of this machine, and a run path that holds in any site-packages.
#pragma once

#include "driver/built.h"

// A copy of the linked file without absolute run paths, such as conda's compilers add. Warns of other paths.
Bytes wheel_copy(Arena *arena, const Machine *machine, const Built *built, Bytes binary);
