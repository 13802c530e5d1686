// TEMPORARY: the old names
#pragma once

#include "toolchain/choose/discovery.h"

#define Survey Discovery
#define survey discovery
#define survey_begin discovery_begin
#define survey_python discovery_python
#define survey_solve discovery_solve
#define Wishes Constraints
#define wishes constraints
#define library_remedy(arena, toolkit, python, name) missing_library_remedy(finder->survey, toolkit, name)
