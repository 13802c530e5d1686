// How the core tells a front end what is going on, since it never prints.
#pragma once

#include "base/text.h"

// The values are those of cuweld_event_kind.
typedef enum {
    EVENT_TICK,     // nothing happened; a chance to stop the job
    EVENT_PROGRESS, // a step started; `done` of `total` are finished
    EVENT_NOTE,
    EVENT_WARNING,
    EVENT_OUTPUT,  // a compiler's own text
    EVENT_VERBOSE, // why a step ran, and its command
    EVENT_FINISHED // a build that ran steps is over
} EventKind;

typedef struct {
    EventKind kind;
    const char *text;
    int done, total;
    int seconds_left; // 0 if that is not known
} Event;

// `send` copies the event and may be called from any thread.
typedef struct {
    void (*send)(void *context, Event event);
    void *context;
} Events;

static inline void emit(Events events, EventKind kind, const char *text) {
    if (events.send) events.send(events.context, (Event){.kind = kind, .text = text});
}
