// From a request and the chosen tools to the stock commands that would build it.
#pragma once

#include "plan/inputs.h"
#include "plan/plan.h"

typedef struct {
    Arena *arena;
    const Machine *machine;
    const Request *request;
    const Inputs *inputs;
    const Toolchain *toolchain;
} Planning;

void plan_build(const Planning *planning, Plan *plan);

// Its parts, which `cuweld compile` shares or which lie in another file.
void plan_link(const Planning *planning, Plan *plan);
// What the executor must know about the tools: their identities and the folders that they own.
void plan_describe_tools(Arena *arena, const Toolchain *tools, Plan *plan);
// The flags that torch's builder gives nvcc for every extension.
Strs torch_common_nvcc_flags(Arena *arena);
// gcc names a system header by its real path where that is shorter, as behind a linked package.
Strs with_real_paths(Arena *arena, Strs folders);
