#include "install/watch.h"

#include "host/journal.h"
#include "os/files.h"
#include "os/system.h"

enum { LONGEST_STATUS = 100 };

static void read_entry(InstallWatch *self, const char *entry) {
    const char *value = strchr(entry, '=') + 1;
    if (str_starts(entry, "step=")) {
        // Under a build system, each call of the launcher knows only its own few steps.
        if (!self->counting_since) self->events.send(self->events.context, journal_step(value));
        return;
    }
    strs_add(self->arena, &self->entries, entry = str_copy(self->arena, entry));
    bool is_note = str_starts(entry, "note=");
    if ((is_note || str_starts(entry, "warning=")) && map_add(self->arena, &self->said, entry))
        emit(self->events, is_note ? EVENT_NOTE : EVENT_WARNING, value);
    if (str_starts(entry, "finished=") && !self->counting_since) emit(self->events, EVENT_FINISHED, value);
}

// Ninja's "[3/20] " and CMake's "[ 15%] ".
static bool read_count(const char *line, Event *event) {
    const char *at = str_after(line, "[");
    if (!at) return false;
    event->done = leading_number(at + strspn(at, " "), &at);
    event->total = *at == '/' ? leading_number(at + 1, &at) : *at == '%' && at++ ? 100 : 0;
    event->text = str_after(at, "] ");
    return event->text && event->total && event->done <= event->total;
}

static void read_line(InstallWatch *self, Arena *scratch, const char *whole) {
    const char *line = str_trim(scratch, whole);
    Event event = {.kind = EVENT_PROGRESS};
    if (self->verbose) emit(self->events, EVENT_VERBOSE, whole);
    if (read_count(line, &event)) {
        if (!self->counting_since) self->counting_since = os_monotonic_time();
        int64_t spent = (os_monotonic_time() - self->counting_since) / NANOSECONDS_PER_SECOND;
        if (event.done > 1) event.seconds_left = (int)(spent * (event.total - event.done) / (event.done - 1));
        if (strlen(event.text) > LONGEST_STATUS) event.text = "compiling";
        self->events.send(self->events.context, event);
    } else if (str_starts_any(line, LIST("Collecting ", "Downloading ", "Cloning ", "Updating ",
                                         "Processing ", "Obtaining ", "Building wheel for ",
                                         "Building editable for ", "Installing collected ")) ||
               (str_starts(line, "Building ") && strpbrk(line, "@="))) {
        self->counting_since = 0;
        if (!strstr(line, ": finished"))
            emit(self->events, EVENT_PROGRESS, str_replace(scratch, line, ": started", ""));
    }
}

void watch_tick(void *context) {
    InstallWatch *self = context;
    Arena scratch = {0};
    Bytes log;
    if (os_file_info(self->log).size > self->log_offset && os_map_file(self->log, &log)) {
        Strs lines =
            facts_split(&scratch, (Bytes){log.data + self->log_offset, log.size - self->log_offset}, '\n');
        for (size_t end = log.size; end > self->log_offset; end--)
            if (log.data[end - 1] == '\n') self->log_offset = end;
        os_unmap_file(log);
        EACH(i, lines) read_line(self, &scratch, lines.items[i]);
    }
    Facts entries = journal_read(&scratch, self->journal, &self->journal_offset);
    EACH(i, entries) {
        if (strchr(entries.items[i], '=')) read_entry(self, entries.items[i]);
    }
    emit(self->events, EVENT_TICK, "");
    arena_clear(&scratch);
}
