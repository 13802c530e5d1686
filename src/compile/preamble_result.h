// What a `headers` step leaves: the preprocessed text of its part of a preamble, and the preprocessor's state
// after it. It names no source, so that all which start alike can use it.
#pragma once

#include "exec/step.h"
#include "source/header_state.h"
#include "source/preamble.h"

// The file that such a step reads. Output that shows this name outside its line markers is not what the
// source gives.
#define PREAMBLE_NAME "cuweld-preamble.cpp"

typedef struct {
    Digest digest; // of the source's lines that it stands for
    uint64_t counter;
    const char *messages;
    MacroState macros;
    HeaderState headers;
    bool continues; // its text follows that of the first #include
} PreambleResult;

// For the unit of `step`. Nothing if the result would not hold for another source.
Bytes preamble_result_pack(Arena *arena, const Step *step, PreambleResult result);
// The result points into `packed`. `headers` is left out unless asked for.
bool preamble_result_unpack(Arena *arena, const Step *step, Bytes packed, bool with_headers,
                            PreambleResult *result);
// Adds the text of the whole preamble, with the file names of the unit of `step`, and returns a copy of its
// messages. `first` is read only if `last` continues it.
const char *preamble_results_join(Buf *out, const Step *step, const Preamble *preamble,
                                  const PreambleResult *first, const PreambleResult *last);
