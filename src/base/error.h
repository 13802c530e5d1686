// A failure: a code from the error table, what happened, and what to do about it.
#pragma once

#include "base/error_table.h"
#include "base/text.h"

#define ERROR_CONSTANT(constant, ...) ERR_##constant,
typedef enum { ERR_NONE, ERROR_TABLE(ERROR_CONSTANT) ERR_COUNT } ErrorCode;
#undef ERROR_CONSTANT

// Start with `Error error = {.arena = arena}`.
typedef struct {
    Arena *arena;
    ErrorCode code;
    const char *message; // one line
    Strs causes;         // lines shown indented below it
    const char *output;  // a tool's own text, or NULL
    const char *hint;    // or NULL
    bool may_pass;       // the work has learnt what lets another try do better (host/job.h)
} Error;

// These return false, for `return fail(...)`. `fail` starts the error afresh.
bool fail(Error *error, ErrorCode code, const char *format, ...) PRINTF_LIKE(3, 4);
bool error_cause(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
bool error_hint(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

const char *error_code_name(ErrorCode code);
ErrorCode error_code_named(const char *name); // ERR_NONE if there is none
const char *error_code_meaning(ErrorCode code);
const char *error_code_remedy(ErrorCode code);
// "error[code]: message", the causes, the tool's text, "hint: ...". No newline at the end.
const char *error_text(const Error *error);
