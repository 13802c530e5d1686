// The named values by which a recording knows a load, as they are stored and compared.
#pragma once

#include "base/pack.h"

typedef struct {
    const char *name, *value;
    const char *movable; // the value with numbers for its places, which are compared by what they hold
} LoadOption;

typedef VEC(LoadOption) LoadOptions;

// A value that messages do not show.
const char *digest_value(Arena *arena, Digest digest);

void load_options_pack(Buf *out, LoadOptions options);
LoadOptions load_options_unpack(Arena *arena, Unpacker *in);
// Adds a sentence for each option that differs.
void load_options_compare(Arena *arena, LoadOptions recorded, LoadOptions now, Strs *differences);
// The same for one value. Either may be NULL.
const char *difference_text(Arena *arena, const char *name, const char *recorded, const char *now);
