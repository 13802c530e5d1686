// Tells the faults of the machine from those of the code. They are never cached, and no reason to try the
// stock command.
#pragma once

#include "exec/step.h"

// For a tool that has ended. False, with the error, if it was killed for memory, or if the disk filled up or
// its files were removed under it, whatever its status.
bool step_was_undisturbed(Arena *scratch, Step *step, const Completed *completed, Error *error);
bool is_machine_fault(ErrorCode code);
