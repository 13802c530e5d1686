// What looking at this machine, or building on it, needs from the caller.
#pragma once

#include "base/events.h"
#include "cache/store.h"
#include "os/process.h"

typedef struct {
    Strs env;
    const char *cwd;
    Cache cache;
    ProcessGroup *processes;
    Events events;
} Machine;
