// Runs a tool the way that it needs on Windows.
#pragma once

#include "host/machine.h"

// As os_run, and the output is UTF-8. A long command goes through a response file in `folder`, which also
// takes the tool's temporary files; it may be NULL for a mere question. nvcc gets paths that it can read.
bool windows_run(Arena *arena, const Machine *machine, Command command, const char *folder,
                 Completed *completed, Error *error);
