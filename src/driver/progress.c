#include "driver/progress.h"

#include "os/system.h"

#include <stdio.h>

enum { TIME_LEFT_SIZE = 48, SPARING_SECONDS = 10 };

// Spaces and carriage returns only: notebooks know no other way to erase.
static void wipe_status(Progress *progress) {
    if (progress->shown) buf_format(&progress->out, "\r%*s\r", (int)progress->shown, "");
    progress->shown = 0;
}

static int64_t seconds_running(const Progress *progress) {
    return (os_monotonic_time() - progress->started) / NANOSECONDS_PER_SECOND;
}

// Only for a wait that is worth knowing about, and no more exactly than it is known.
static void write_time_left(const Progress *progress, char text[TIME_LEFT_SIZE]) {
    long long left = progress->last_second - seconds_running(progress);
    *text = '\0';
    if (left >= 90)
        (void)snprintf(text, TIME_LEFT_SIZE, "about %lld min left: ", (left + 30) / 60);
    else if (left >= 10)
        (void)snprintf(text, TIME_LEFT_SIZE, "about %lld s left: ", (left + 5) / 10 * 10);
}

static void draw_status(Progress *progress) {
    char line[sizeof progress->step + 32 + TIME_LEFT_SIZE], left[TIME_LEFT_SIZE];
    progress->drawn_second = seconds_running(progress);
    write_time_left(progress, left);
    (void)snprintf(line, sizeof line, "%3llds %s%s", (long long)progress->drawn_second, left, progress->step);
    size_t size = strlen(line);
    if (size >= (size_t)progress->width) size = (size_t)progress->width - 1;
    while (size && (line[size] & 0xC0) == 0x80) size--; // not inside a character
    int padding = progress->shown > size ? (int)(progress->shown - size) : 0;
    buf_format(&progress->out, "\r%.*s%*s", (int)size, line, padding, "");
    progress->shown = size;
}

static void add_line(Progress *progress, const char *prefix, const char *text) {
    wipe_status(progress);
    buf_format(&progress->out, "%s%s%s", prefix, text, str_ends(text, "\n") ? "" : "\n");
}

static void take_step(Progress *progress, Event event) {
    int64_t now = seconds_running(progress);
    progress->last_second = now + event.seconds_left;
    if (event.total)
        (void)snprintf(progress->step, sizeof progress->step, "[%d/%d] %s", event.done, event.total,
                       event.text);
    else
        (void)snprintf(progress->step, sizeof progress->step, "%s", event.text);
    if (progress->width || (progress->is_sparing && event.total && now < progress->quiet_until)) return;
    char left[TIME_LEFT_SIZE] = "";
    if (progress->is_sparing) write_time_left(progress, left);
    if (event.total) progress->quiet_until = now + SPARING_SECONDS;
    buf_format(&progress->out, "cuweld: %s%s\n", left, progress->step);
}

const char *progress_text(Progress *progress, Event event) {
    progress->out.size = 0;
    if (!progress->started) progress->started = os_monotonic_time();
    switch (event.kind) {
    case EVENT_TICK:
        if (progress->drawn_second == seconds_running(progress)) return "";
        break;
    case EVENT_PROGRESS: take_step(progress, event); break;
    case EVENT_NOTE: add_line(progress, "note: ", event.text); break;
    case EVENT_WARNING: add_line(progress, "warning: ", event.text); break;
    case EVENT_OUTPUT:
    case EVENT_VERBOSE: add_line(progress, "", event.text); break;
    case EVENT_FINISHED:
        progress->step[0] = 0;
        wipe_status(progress);
        if (*event.text) add_line(progress, "cuweld: ", event.text);
        break;
    }
    if (progress->width && progress->step[0]) draw_status(progress);
    return buf_str(&progress->out);
}

const char *progress_end(Progress *progress) {
    progress->out.size = 0;
    progress->step[0] = 0;
    wipe_status(progress);
    return buf_str(&progress->out);
}
