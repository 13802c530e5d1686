// Facts about one thing on this machine, learnt once and then read from the cache until that thing changes.
#pragma once

#include "host/machine.h"
#include "host/objection.h"
#include "host/version.h"

// NAME=VALUE, like an environment, but a name may repeat.
typedef Strs Facts;

void fact_add(Arena *arena, Facts *facts, const char *name, const char *value); // nothing for NULL
void fact_add_all(Arena *arena, Facts *facts, const char *name, Strs values);
void fact_add_number(Arena *arena, Facts *facts, const char *name, int value);
// The facts hold only while this file or folder, which need not exist, stays as it is.
void facts_watch(Arena *arena, Facts *facts, const char *path);
// The facts may differ next time with nothing to show for it, so they are not kept.
void facts_are_fleeting(Arena *arena, Facts *facts);
Facts facts_with_defect(Arena *arena, Facts facts, ErrorCode code, const char *format, ...) PRINTF_LIKE(4, 5);

const char *fact_get(Facts facts, const char *name);
Strs fact_all(Arena *arena, Facts facts, const char *name);
int fact_number(Facts facts, const char *name);
Objection facts_defect(Facts facts);
// Facts as a child process prints them, each followed by the separator.
Facts facts_split(Arena *arena, Bytes text, char separator);

typedef struct {
    Digest key; // covers all that `look` reads and does not watch
    Facts (*look)(Arena *arena, const Machine *machine, const void *subject);
    const void *subject;
    bool runs_nothing; // so no other process is worth waiting for
    Facts facts;       // the result
} Probe;

// Those that miss the cache run side by side. One without `look` is skipped.
void probes_run(Arena *arena, const Machine *machine, Probe *probes, size_t count);
Facts probe_facts(Arena *arena, const Machine *machine, Probe probe);

// The rest of the first line that holds `marker`, from just after it, or NULL.
const char *line_after(Arena *arena, const char *text, const char *marker);
// The value of "#define NAME 12" in a header's text, or -1.
int defined_number(const char *text, const char *name);
// A file's text, or "" if it cannot be read.
const char *file_text(Arena *arena, const char *path);
