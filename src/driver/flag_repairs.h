// Applies plan/aged_flags.h and plan/aged_archs.h, for the GPUs that this machine and its user want.
#pragma once

#include "host/machine.h"
#include "plan/aged_archs.h"

// `cuweld run` sets the first to the user's own list, or to "native", before a script can change
// TORCH_CUDA_ARCH_LIST. `cuweld install` sets the second too, if no other GPU is to be built for.
#define USER_ARCHS_VARIABLE "CUWELD_USER_ARCHS"
#define ONLY_ARCHS_VARIABLE "CUWELD_ONLY_USER_ARCHS"

// As toolchain_choose, with its list of architectures fitted.
bool toolchain_choose_for_project(Arena *arena, const Machine *machine, const Needs *needs,
                                  Toolchain *toolchain, FlagRepairs *repairs, Error *error);
bool repair_flags(Arena *arena, const Machine *machine, const Toolchain *toolchain, RequestFlags *flags,
                  FlagRepairs *repairs, Error *error);
