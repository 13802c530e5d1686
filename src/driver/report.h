// Builds and failures as JSON. Fields are only ever added; `version` changes if one must go.
#pragma once

#include "base/json.h"
#include "driver/built.h"

// The outermost object of any report, and its text.
Json report_begin(Arena *arena);
const char *report_end(Json *json);

const char *report_json(Arena *arena, const Built *built);
// As the first one's, but with the steps and fallbacks of all, and each one's own under "extensions".
const char *report_project_json(Arena *arena, const Built *built, size_t count);
// The stock commands, as clang's tools read them.
const char *report_compile_commands(Arena *arena, const Plan *plans, size_t count);
void report_error_object(Json *json, const char *key, const Error *error);
