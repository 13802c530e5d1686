// A build that Python is about to load, which a recording may serve or take.
#pragma once

#include "driver/build.h"

// As build_job, which it is for any other build. A result that was served has only what loading it needs.
bool load_or_build(Arena *arena, const Machine *machine, BuildJob *job, Error *error);
