// What torch's own builder gives an extension, from the facts about the installed torch.
#pragma once

#include "plan/frameworks/framework_settings.h"

FrameworkSettings torch_settings(Arena *arena, const Machine *machine, const Request *request,
                                 const Inputs *inputs, const Toolchain *toolchain);
