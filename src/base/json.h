// A JSON writer. `key` is NULL for array items and for the outermost value.
#pragma once

#include "base/error.h"
#include "base/text.h"

// Start with `Json json = {.out = {.arena = arena}}`; the text is `buf_str(&json.out)`.
typedef struct {
    Buf out;
    bool needs_comma;
} Json;

void json_begin_object(Json *json, const char *key);
void json_end_object(Json *json);
void json_begin_array(Json *json, const char *key);
void json_end_array(Json *json);
// NULL is written as null. A byte that is not UTF-8 is written as Python's surrogateescape has it.
void json_str(Json *json, const char *key, const char *value);
void json_strs(Json *json, const char *key, Strs values);
void json_int(Json *json, const char *key, int64_t value);
void json_bool(Json *json, const char *key, bool value);
void json_seconds(Json *json, const char *key, int64_t nanoseconds);

// For the few files that other tools write: the string, or the strings of the array, under the first member
// of that name at any depth.
Strs json_strings_named(Arena *arena, const char *text, const char *name);
void json_error(Json *json, const char *key, const Error *error);
