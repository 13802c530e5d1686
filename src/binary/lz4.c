#include "binary/lz4.h"

#include "binary/bytes.h"

// The format keeps copies away from a block's end.
enum { LEAST_COPY = 4, FARTHEST = 65535, END_MARGIN = 12, TABLE_BITS = 13 };

// A length of 15 goes on in the bytes that follow, for as long as they are 255.
static size_t read_length(Bytes in, size_t *at, size_t length) {
    for (uint8_t more = length == 15 ? 255 : 0; more == 255 && *at < in.size; length += more)
        more = (uint8_t)in.data[(*at)++];
    return length;
}

size_t lz4_unpack(Bytes in, char *out, size_t capacity) {
    size_t size = 0;
    for (size_t at = 0; at < in.size;) {
        uint8_t token = (uint8_t)in.data[at++];
        size_t literals = read_length(in, &at, token >> 4);
        if (!bytes_hold(in, at, literals) || literals > capacity - size) return SIZE_MAX;
        memcpy(out + size, in.data + at, literals);
        size += literals;
        at += literals;
        if (at == in.size) break;
        size_t distance = (size_t)bytes_number(in, at, 2);
        at += 2;
        size_t length = read_length(in, &at, token & 15) + 4;
        if (!distance || distance > size || length > capacity - size) return SIZE_MAX;
        for (; length--; size++) out[size] = out[size - distance];
    }
    return size;
}

static void add_length(Buf *out, size_t length) {
    if (length < 15) return;
    for (length -= 15; length >= 255; length -= 255) buf_add_char(out, (char)255);
    buf_add_char(out, (char)length);
}

// The last has no copy, and so a distance of 0.
static void add_sequence(Buf *out, Bytes literals, size_t distance, size_t length) {
    size_t more = distance ? length - LEAST_COPY : 0;
    buf_add_char(out, (char)((literals.size < 15 ? literals.size : 15) << 4 | (more < 15 ? more : 15)));
    add_length(out, literals.size);
    buf_add(out, literals.data, literals.size);
    if (!distance) return;
    buf_add(out, (char[]){(char)distance, (char)(distance >> 8)}, 2);
    add_length(out, more);
}

void lz4_pack(Buf *out, Bytes in) {
    uint32_t last_seen[1 << TABLE_BITS] = {0};
    size_t copied = 0, end = in.size > END_MARGIN ? in.size - END_MARGIN : 0;
    for (size_t at = 0; at < end;) {
        uint64_t word;
        memcpy(&word, in.data + at, sizeof word);
        uint32_t *slot = &last_seen[(word << 16) * 0x9e3779b97f4a7c15U >> (64 - TABLE_BITS)];
        size_t from = *slot, length = 0;
        *slot = (uint32_t)at;
        while (from < at && at + length < end && in.data[from + length] == in.data[at + length]) length++;
        if (length < LEAST_COPY || at - from > FARTHEST) {
            at++;
            continue;
        }
        add_sequence(out, (Bytes){in.data + copied, at - copied}, at - from, length);
        copied = at += length;
    }
    add_sequence(out, (Bytes){in.data + copied, in.size - copied}, 0, 0);
}
