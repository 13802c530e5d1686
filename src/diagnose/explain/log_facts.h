// What a log shows of the machine and the tools that wrote it. A remedy must fit these facts.
#pragma once

#include "diagnose/explain/log.h"
#include "host/version.h"

// What the log does not show is zero.
typedef struct {
    Version python, torch, cuda, gcc; // `cuda` is the toolkit's
    int msvc;                         // the toolset, 39 for 14.39
    bool cpu_torch, windows;
    bool isolated;      // pip or uv built in an environment of its own
    bool isolation_off; // the command says --no-build-isolation
    bool elsewhere;     // its paths are not on this machine, so nothing that is installed here counts
} LogFacts;

LogFacts log_facts(Arena *arena, const Log *log);
// "Python=3.10", "torch=2.1.0" and so on, for those that are known.
Strs log_facts_versions(Arena *arena, const LogFacts *facts);
