// From what a build needs to a set of tools that work together.
#pragma once

#include "toolchain/choose/discovery.h"

// Once facts are cached this starts no program and takes about a millisecond: warm loads come through here.
// It never initialises CUDA in this process.
bool toolchain_choose(Arena *arena, const Machine *machine, const Needs *needs, Toolchain *toolchain,
                      Error *error);
// What toolchain_choose does after discovery_begin.
bool discovery_choose(Discovery *discovery, Toolchain *toolchain, Error *error);

// For when a CUDA compile has failed: runs the test compile that toolchain_choose spared a supported pair.
// True if the pair is at fault. Choosing again then gives another pair, or an error that says why not.
bool toolchain_at_fault(Arena *arena, const Machine *machine, const Toolchain *toolchain);
