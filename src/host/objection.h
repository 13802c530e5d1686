// A verdict that is kept as data, since it becomes an error only if nothing else will do.
#pragma once

#include "base/error.h"

// Why something cannot be used. All zero means that it can.
typedef struct {
    ErrorCode code;
    const char *text;
} Objection;

static inline bool fail_with(Error *error, Objection objection) {
    return fail(error, objection.code, "%s", objection.text);
}
