// Follows an installer's log and its builds' journal while it runs, and tells what is going on.
#pragma once

#include "base/events.h"
#include "base/map.h"
#include "host/probe.h"

typedef struct {
    Arena *arena;
    Events events;
    const char *log, *journal;
    bool verbose; // passes on the whole log

    Facts entries; // of the journal, so far
    size_t log_offset, journal_offset;
    Map said;
    int64_t counting_since; // when a build system began to count its steps, or 0
} InstallWatch;

// Takes a InstallWatch.
void watch_tick(void *context);
