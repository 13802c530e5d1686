// Tells the faults of the machine from those of the code. They are never cached, and no reason to try the
// stock command.
#pragma once

#include "exec/step.h"

// What tools say then, one message a line. The table of symptoms has them from here.
#define OUT_OF_MEMORY_MESSAGES                                                                               \
    "Killed signal terminated program\ninternal compiler error: Killed\ndied due to signal 9\n"              \
    "virtual memory exhausted\ncc1plus: out of memory\nCatastrophic error: out of memory\nfatal error C1060"
#define FULL_DISK_MESSAGES "No space left on device\nDisk quota exceeded"
#define STALE_FILE_MESSAGE "Stale file handle"

// For a tool that has ended. False, with the error, if it was killed for memory, or if the disk filled up or
// its files were removed under it, whatever its status.
bool step_was_undisturbed(Arena *scratch, const Step *step, const Completed *completed, Error *error);
bool is_machine_fault(ErrorCode code);
