// Builds and failures as JSON. Fields are only ever added; `version` changes if one must go.
#pragma once

#include "base/json.h"
#include "driver/built.h"

// The outermost object of any report, and its text.
Json report_begin(Arena *arena);
const char *report_end(Json *json);

const char *report_json(Arena *arena, const Built *built);
void report_add(Json *json, const Built *built); // the same, as an item of an array
// The first one's members, but with the steps and fallbacks of all.
void report_add_summary(Json *json, const Built *built, size_t count, int other_steps);
