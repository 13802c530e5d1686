// Preprocessed text as compressed chunks that are named by their digests. A project's units have most of
// theirs in common, and the linker keeps one of each.
#pragma once

#include "base/hash.h"

#define CHUNKS_NAME "device.chunks" // in a step's folder

typedef struct {
    Digest digest; // of its text
    Bytes stored;  // its place in the chunked text
} TextChunk;

typedef VEC(TextChunk) TextChunks;

Bytes text_to_chunks(Arena *arena, Bytes text);
// Of what text_to_chunks gave, or of any of its chunks one after another. False if they are damaged.
bool chunks_list(Arena *arena, Bytes chunked, TextChunks *chunks);
// Appends the chunk's text. False if it is damaged.
bool chunk_unpack(TextChunk chunk, Buf *text);
