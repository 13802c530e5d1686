// A copy of a library, for a process that has loaded an earlier build of it.
#pragma once

#include "host/machine.h"

typedef struct {
    const char *binary;
    Strs others;      // the process's other extensions, with which it goes on sharing inline statics
    int serial;       // copies that differ in it are different files, so each is initialised
    const char *copy; // the result, in the cache
} ReloadJob;

// A JobWork whose context is a ReloadJob. The loader gives all libraries the first copy of an inline
// function's static, so edited code would run with the old build's data. In the copy, the user's symbols bind
// to itself.
bool reload_job(Arena *arena, const Machine *machine, void *context, Error *error);
