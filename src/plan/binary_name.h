// The file name of a program or a shared library. Both the planners and cuweld.setuptools ask here.
#pragma once

#include "host/platform.h"

const char *program_file_name(Arena *arena, const Platform *platform, const char *name);
const char *shared_library_file_name(Arena *arena, const Platform *platform, const char *name);
