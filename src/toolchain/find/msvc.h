// Facts about one MSVC toolset, and the environment that it runs in.
#pragma once

#include "host/probe.h"
#include "toolchain/toolchain.h"

Probe msvc_probe(Arena *arena, const Machine *machine, const char *cl);
// `env` as this toolset's developer prompt would have it. What another toolset's prompt added is taken out.
Strs msvc_environment(Arena *arena, Strs env, const HostCompiler *compiler);
// The folders of INCLUDE or LIB.
Strs msvc_search_folders(Arena *arena, Strs env, const char *name);
// What nvcc needs to compile with that toolset.
Strs msvc_cuda_flags(Arena *arena, const Toolkit *toolkit, const HostCompiler *compiler);
// CCCL refuses MSVC's traditional preprocessor from CUDA 13.2, and complains of it in 13.1.
bool needs_standard_preprocessor(const Toolkit *toolkit, const HostCompiler *compiler);
