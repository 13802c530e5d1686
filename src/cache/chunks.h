// Content-defined chunking: two texts that differ in a few places are cut into mostly the same pieces.
#pragma once

#include "base/text.h"

// The size of the first chunk of `content`.
size_t chunk_size(Bytes content);
