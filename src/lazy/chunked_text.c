#include "lazy/chunked_text.h"

#include "base/pack.h"
#include "binary/lz4.h"
#include "cache/chunks.h"

enum { LARGEST_CHUNK = 1 << 20 };

Bytes text_to_chunks(Arena *arena, Bytes text) {
    Buf out = {.arena = arena}, packed = {.arena = arena};
    while (text.size) {
        Bytes chunk = {text.data, chunk_size(text)};
        packed.size = 0;
        lz4_pack(&packed, chunk);
        pack_digest(&out, digest_of(chunk));
        pack_number(&out, chunk.size);
        pack_bytes(&out, buf_bytes(&packed));
        text = (Bytes){text.data + chunk.size, text.size - chunk.size};
    }
    return buf_bytes(&out);
}

bool chunks_list(Arena *arena, Bytes chunked, TextChunks *chunks) {
    Unpacker in = {.rest = chunked};
    while (in.rest.size && !in.failed) {
        const char *start = in.rest.data;
        Digest digest = unpack_digest(&in);
        unpack_number(&in);
        unpack_bytes(&in);
        PUSH(arena, chunks, (TextChunk){digest, {start, (size_t)(in.rest.data - start)}});
    }
    return !in.failed;
}

bool chunk_unpack(TextChunk chunk, Buf *text) {
    Unpacker in = {.rest = chunk.stored};
    unpack_digest(&in);
    size_t size = (size_t)unpack_number(&in);
    if (size > LARGEST_CHUNK) return false;
    char *out = buf_reserve(text, size);
    text->size += size;
    return lz4_unpack(unpack_bytes(&in), out, size) == size &&
           digest_equal(digest_of((Bytes){out, size}), chunk.digest);
}
