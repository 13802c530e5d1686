// The headers under headers/, which are compiled into cuweld.
#pragma once

#include "base/text.h"

// `name` is relative to that folder, such as "cpu/half.cuh".
const char *glue_header(const char *name);

// The names, with spaces between, under which a source may include one of those files or a short text.
typedef struct {
    const char *names, *file, *text;
} HeaderAlias;

static inline const char *alias_text(HeaderAlias alias) {
    return alias.file ? glue_header(alias.file) : alias.text;
}
