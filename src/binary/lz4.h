// The LZ4 block format: runs of literal bytes, each followed by a copy of earlier output.
#pragma once

#include "base/text.h"

// The size of what it wrote, or SIZE_MAX if the input is damaged. Any input is safe.
size_t lz4_unpack(Bytes in, char *out, size_t capacity);
void lz4_pack(Buf *out, Bytes in);
