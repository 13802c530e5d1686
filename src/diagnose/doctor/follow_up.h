// Looks on this machine for the cause that a log does not hold.
#pragma once

#include "diagnose/explain/diagnose.h"

// Where a finding names a package or a binary that is here, puts what is wrong with it in place of the guess.
// That imports the package, in a child process.
void findings_follow_up(Arena *arena, const Machine *machine, const Needs *needs, Diagnosis *diagnosis);
