// Looks at the environment and the machine before an install, and decides what its builds are told.
#pragma once

#include "install/installation.h"

// JobWorks whose context is an Install. The second comes after any torch among the targets is installed.
bool survey_environment(Arena *arena, const Machine *machine, void *context, Error *error);
bool survey_tools(Arena *arena, const Machine *machine, void *context, Error *error);
