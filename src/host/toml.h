// TOML files, parsed by Python's tomllib and then remembered in the cache, and checks of their shape.
#pragma once

#include "host/machine.h"

typedef enum {
    TOML_TABLE,
    TOML_ARRAY,
    TOML_STRING,
    TOML_INTEGER,
    TOML_FLOAT,
    TOML_BOOLEAN,
    TOML_DATE
} TomlType;

typedef struct Toml Toml;
struct Toml {
    TomlType type;
    const char *file;
    const char *key;     // in its table; NULL for an array's item and for the whole file
    const char *address; // for messages: "tool.cuweld.extensions[0].name"
    const char *text;    // of a single value; a boolean is "true" or "false"
    VEC(Toml) members;   // of a table or an array, in the file's order
};

// `path` is absolute. `python` is the user's choice of interpreter, or NULL.
bool toml_read(Arena *arena, const Machine *machine, const char *python, const char *path, Toml *document,
               Error *error);
// NULL if `table` is NULL, is not a table or lacks the key.
const Toml *toml_get(const Toml *table, const char *key);

// The checks pass for a NULL value, and fail with ERR_PROJECT_INVALID and the value's address.
bool toml_fail(const Toml *value, Error *error, const char *format, ...) PRINTF_LIKE(3, 4);
bool toml_expect(const Toml *value, TomlType type, Error *error);
// It is a table with only these keys. Otherwise the error names the nearest one.
bool toml_check_keys(const Toml *table, const char *const *known, Error *error);
// It is one of these strings.
bool toml_check_choice(const Toml *value, const char *const *choices, Error *error);
// Appends the items of an array of strings, or one string.
bool toml_strings(Arena *arena, const Toml *value, Strs *strings, Error *error);
