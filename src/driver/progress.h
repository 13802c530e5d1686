// Turns events into the text that a front end writes to its standard error.
#pragma once

#include "base/events.h"

// Start with `Progress progress = {.out = {.arena = arena}, .width = width}`.
typedef struct {
    Buf out;
    int width;       // of the status line that is redrawn in place; 0 gives plain lines, for a log
    size_t shown;    // characters of the status line now on the screen
    bool is_sparing; // a log gets only one step in ten seconds, with the time left
    int64_t started, drawn_second, last_second, quiet_until;
    char step[256];
} Progress;

// Often empty; valid until the next call.
const char *progress_text(Progress *progress, Event event);
// What wipes the status line, before an error or a result is printed.
const char *progress_end(Progress *progress);
