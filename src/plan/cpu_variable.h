// CUWELD_DEVICE=cpu, where a module has a binding and so cannot run on the CPU.
#pragma once

#include "project/request.h"
#include "toolchain/toolchain.h"

// Fails a load of CUDA code that no GPU here could run: its launches would do nothing, and say nothing.
bool check_cpu_variable(Arena *arena, const Machine *machine, const Request *request, const Needs *needs,
                        Error *error);
