#include "binary/compare/listing.h"

#include "binary/bytes.h"
#include "binary/compare/sorted.h"

uint64_t listed_target(const Listed *listed) {
    return listed->offset + listed->instruction.size + (uint64_t)listed->instruction.distance;
}

static bool always_jumps(const Listing *listing, size_t index) {
    if (index >= listing->count) return false;
    return listing->items[index].instruction.kind == X86_JUMP && !listing->items[index].instruction.condition;
}

static bool jumps_within(const Listing *listing, size_t index) {
    return always_jumps(listing, index) && listed_target(&listing->items[index]) < listing->code.size;
}

static size_t destination(const Listing *listing, size_t index) {
    enum { MOST_HOPS = 16 }; // a loop may hold nothing but jumps
    for (int hops = 0; hops < MOST_HOPS && jumps_within(listing, index); hops++)
        index = COUNT_BELOW(*listing, listed_target(&listing->items[index]));
    return index;
}

Listing listing_read(Arena *arena, Bytes code) {
    Listing listing = {.code = code};
    X86Instruction instruction;
    for (size_t at = 0; x86_decode(bytes_from(code, at), &instruction); at += instruction.size) {
        if (instruction.kind != X86_PADDING)
            PUSH(arena, &listing, (Listed){.offset = at, .instruction = instruction});
    }
    for (size_t i = listing.count, next = i; i--;) {
        if (!jumps_within(&listing, i))
            next = i;
        else if (!jumps_within(&listing, destination(&listing, i)))
            listing.items[i].is_detour =
                (i && always_jumps(&listing, i - 1)) || destination(&listing, i) == next;
    }
    size_t place = 0;
    EACH(i, listing) {
        listing.items[i].place = place;
        place += !listing.items[i].is_detour;
    }
    return listing;
}

size_t listing_place(const Listing *listing, uint64_t offset) {
    size_t index = destination(listing, COUNT_BELOW(*listing, offset));
    return index < listing->count ? listing->items[index].place : SIZE_MAX;
}

// `cmp` with a constant, which ends the instruction.
static size_t compared_constant(Bytes code) {
    if ((bytes_number(code, 0, 1) & 0xf0) == 0x40) code = bytes_from(code, 1); // a REX prefix
    uint64_t opcode = bytes_number(code, 0, 1);
    bool compares = opcode == 0x3c || opcode == 0x3d || (bytes_number(code, 1, 1) >> 3 & 7) == 7;
    unsigned size = opcode == 0x3c || opcode == 0x80 || opcode == 0x83 ? 1
                    : opcode == 0x3d || opcode == 0x81                 ? 4
                                                                       : 0;
    return compares && size ? (size_t)bytes_number(code, code.size - size, size) : SIZE_MAX;
}

size_t listing_case_count(const Listing *listing, size_t index) {
    enum { JUMP_IF_ABOVE = 0x77, FARTHEST = 6, MOST_CASES = 4096 };
    for (size_t i = index; i > 1 && index - i < FARTHEST; i--) {
        if (listing->items[i - 1].instruction.condition != JUMP_IF_ABOVE) continue;
        const Listed *check = &listing->items[i - 2];
        size_t last = compared_constant(bytes_part(listing->code, check->offset, check->instruction.size));
        return last < MOST_CASES ? last + 1 : 0;
    }
    return 0;
}
