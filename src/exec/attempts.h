// Hands a failed build's error to the processes that waited for it, so that they do not each fail in turn.
//
// Nothing says what a failed compile read. So a waiter takes an error only from an attempt that began after
// it came, which has seen every edit that the waiter could expect it to.
#pragma once

#include "cache/store.h"

typedef struct {
    const Cache *cache;
    Digest key;
    Digest latest; // the attempt that was the latest at the watch, or our own once it has begun
    Digest epoch;
} Attempts;

Attempts attempts_watch(Arena *arena, const Cache *cache, Digest plan, const char *cwd);
// These three need the plan's lock.
bool attempts_failed_since(Arena *arena, const Attempts *attempts, Error *error, int *status);
void attempts_begin(Arena *arena, Attempts *attempts);
void attempts_fail(Arena *arena, const Attempts *attempts, const Error *error, int status);
