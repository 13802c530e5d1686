// C++ symbols as their authors wrote them.
#pragma once

#include "host/machine.h"

// With binutils' c++filt, which comes with the linker. Names stay as they are if it cannot run.
Strs demangled(Arena *arena, const Machine *machine, Strs symbols);
