// The journal: a file in which every process under `cuweld run` or `cuweld install` says what it builds,
// since pip and build systems keep their output to themselves.
#pragma once

#include "host/probe.h"

#define JOURNAL_VARIABLE "CUWELD_JOURNAL"

// Each does nothing where there is no journal. An entry is a fact (host/probe.h).
void journal_add(Strs env, const char *name, const char *value);
void journal_add_event(Strs env, Event event); // as "note", "warning", "step" or "finished"
void journal_add_error(Strs env, const Error *error);

// The entries after `*offset`, which moves on.
Facts journal_read(Arena *arena, const char *path, size_t *offset);
Event journal_step(const char *value);
Error journal_error(Arena *arena, const char *value);
