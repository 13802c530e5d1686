// A Python script that serves requests for as long as a run lasts, many at once and from any thread.
// It starts with the first request. Requests are numbered files in a folder; answers are lines that it
// prints.
#pragma once

#include "host/interpreter.h"

// Files come in under another name, since a request that was given up may still write them.
#define ARRIVING_SUFFIX ".arriving"

typedef struct Helper Helper;

// The script gets the folder as its argument. All that is passed must outlive the helper.
Helper *helper_new(Arena *arena, const Machine *machine, Script script, const char *folder, Strs env);
void helper_start(Helper *helper); // ahead of the first request
void helper_free(Helper *helper);

// The answer's fields, at least three. The first is one that the script defines, or: "late" past `timeout`
// (nanoseconds); "stopped" when the step was cancelled; "gone", with the reason, when the script has ended.
Strs helper_ask(Arena *arena, Helper *helper, Strs request, int64_t timeout, const KillSwitch *kill_switch);

// A setting in seconds, as nanoseconds. Its value stays if the variable is unset.
bool read_timeout(Arena *arena, const Machine *machine, const char *variable, int64_t *timeout, Error *error);
