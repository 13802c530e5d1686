#include "binary/compare/x86.h"

#include "binary/bytes.h"

// What follows each opcode, 16 to a row. 'm' is a ModRM operand, and in capitals it precedes the immediate:
//   b B  one byte       z Z  four bytes, or two after a 66 prefix       w  two bytes      e  three bytes
//   v    z, or eight bytes with REX.W      o  an eight-byte address     j J  a distance of one or four bytes
//   t T  'm', with B or Z if the operation is TEST                      .  nothing
static const char one_byte[] = "mmmmbz..mmmmbz.."
                               "mmmmbz..mmmmbz.."
                               "mmmmbz..mmmmbz.."
                               "mmmmbz..mmmmbz.."
                               "................"
                               "................"
                               "...m....zZbB...."
                               "jjjjjjjjjjjjjjjj"
                               "BZBBmmmmmmmmmmmm"
                               "................"
                               "oooo....bz......"
                               "bbbbbbbbvvvvvvvv"
                               "BBw...BZe.w..b.."
                               "mmmm....mmmmmmmm"
                               "jjjjbbbbJJ.j...."
                               "......tT......mm";
static const char after_0f[] = "mmmm.........m.B"
                               "mmmmmmmmmmmmmmmm"
                               "mmmm....mmmmmmmm"
                               "................"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "BBBBmmm.mm..mmmm"
                               "JJJJJJJJJJJJJJJJ"
                               "mmmmmmmmmmmmmmmm"
                               "...mBm.....mBmmm"
                               "mmmmmmmmmmBmmmmm"
                               "mmBmBBBm........"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm"
                               "mmmmmmmmmmmmmmmm";

enum { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A };
enum { LONGEST_INSTRUCTION = 15, STACK_POINTER = 4, FRAME_POINTER = 5 };

typedef struct {
    Bytes code;
    size_t at;
    unsigned map, opcode;
    unsigned selector; // 0x66, 0xf3, 0xf2 or 0: picks among the vector forms of an opcode
    unsigned rex;
    bool narrow, wide, broadcast;
    unsigned vector_length; // 0, 1 or 2 for 16, 32 or 64 bytes
} Decoder;

static unsigned next_byte(Decoder *decoder) {
    return (unsigned)bytes_number(decoder->code, decoder->at++, 1);
}

// VEX and EVEX carry the map and the selector in their own bytes.
static void read_vector_prefix(Decoder *decoder, unsigned prefix) {
    unsigned first = next_byte(decoder), last = prefix == 0xc5 ? first : next_byte(decoder);
    decoder->map = prefix == 0xc5 ? MAP_0F : first & (prefix == 0xc4 ? 0x1f : 7);
    decoder->selector = (unsigned[]){0, 0x66, 0xf3, 0xf2}[last & 3];
    decoder->wide = prefix != 0xc5 && last & 0x80;
    decoder->vector_length = last >> 2 & 1;
    if (prefix != 0x62) return;
    unsigned third = next_byte(decoder);
    decoder->broadcast = third & 0x10;
    decoder->vector_length = third >> 5 & 3;
}

static void read_opcode(Decoder *decoder) {
    unsigned byte = next_byte(decoder);
    for (; byte && decoder->at < LONGEST_INSTRUCTION; byte = next_byte(decoder)) {
        bool is_rex = (byte & 0xf0) == 0x40;
        if (!is_rex && !strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", (int)byte)) break;
        decoder->rex = is_rex ? byte : 0;
        decoder->narrow |= byte == 0x66;
        if (byte == 0xf2 || byte == 0xf3 || (byte == 0x66 && !decoder->selector)) decoder->selector = byte;
    }
    decoder->wide = decoder->rex & 8;
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
        read_vector_prefix(decoder, byte);
        byte = next_byte(decoder);
    } else if (byte == 0x0f) {
        byte = next_byte(decoder);
        decoder->map = byte == 0x38 ? MAP_0F38 : byte == 0x3a ? MAP_0F3A : MAP_0F;
        if (decoder->map != MAP_0F) byte = next_byte(decoder);
    }
    decoder->opcode = byte;
}

static void take_distance(Decoder *decoder, size_t size, X86Instruction *instruction) {
    uint64_t raw = bytes_number(decoder->code, decoder->at, (unsigned)size),
             sign = (uint64_t)1 << (8 * size - 1);
    instruction->distance = (int64_t)(raw ^ sign) - (int64_t)sign;
    instruction->distance_at = decoder->at;
    instruction->distance_size = size;
    decoder->at += size;
}

// Returns the ModRM byte.
static unsigned read_operand(Decoder *decoder, X86Instruction *instruction) {
    unsigned modrm = next_byte(decoder), mode = modrm >> 6, base = modrm & 7;
    if (mode == 0 && base == 5) {
        instruction->kind =
            decoder->map == MAP_ONE_BYTE && decoder->opcode == 0x8d ? X86_ADDRESS : X86_MEMORY;
        take_distance(decoder, 4, instruction);
    } else if (mode != 3) {
        if (base == 4) base = next_byte(decoder) & 7;
        size_t displacement = mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
        decoder->at += displacement;
        if (base != STACK_POINTER && base != FRAME_POINTER) instruction->numbers_size = displacement;
    }
    return modrm;
}

static size_t immediate_size(const Decoder *decoder, char form, unsigned modrm) {
    size_t full = decoder->narrow && !decoder->wide ? 2 : 4;
    bool is_test = (modrm >> 3 & 7) < 2;
    switch (form) {
    case 'b':
    case 'B': return 1;
    case 'w': return 2;
    case 'e': return 3;
    case 'o': return 8;
    case 'z':
    case 'Z': return full;
    case 'v': return decoder->wide ? 8 : full;
    case 't': return is_test;
    case 'T': return is_test ? full : 0;
    default: return 0;
    }
}

static size_t access_in_map_0f38(const Decoder *decoder, size_t vector) {
    unsigned opcode = decoder->opcode, column = opcode & 15;
    bool is_fused = opcode >= 0x96 && opcode <= 0xbf && column >= 6;
    if (is_fused) return column < 9 || column % 2 == 0 ? vector : decoder->wide ? 8 : 4;
    if (opcode <= 0x0d || opcode == 0x16 || (opcode >= 0x28 && opcode <= 0x2b) ||
        (opcode >= 0x36 && opcode <= 0x40) || (opcode >= 0x45 && opcode <= 0x47))
        return vector;
    if (opcode == 0x1a || opcode == 0x5a) return 16;
    return opcode == 0x19 || opcode == 0x59 ? 8 : opcode == 0x18 || opcode == 0x58 ? 4 : 1;
}

// Exact for the forms that compilers load constants with, and otherwise too small rather than too large.
static size_t least_access(const Decoder *decoder, unsigned modrm) {
    unsigned opcode = decoder->opcode, selector = decoder->selector;
    size_t vector = (size_t)16 << decoder->vector_length;
    if (decoder->map == MAP_ONE_BYTE) {
        if (opcode == 0xdb && (modrm >> 3 & 7) == 5) return 10; // a long double
        if (opcode >= 0xd8 && opcode <= 0xdf)
            return opcode == 0xdc || opcode == 0xdd ? 8 : opcode == 0xdf ? 2 : 4;
        return decoder->wide ? 8 : decoder->narrow ? 2 : opcode & 1 ? 4 : 1;
    }
    if (decoder->broadcast) return decoder->wide ? 8 : 4;
    if (decoder->map == MAP_0F38) return access_in_map_0f38(decoder, vector);
    if (decoder->map != MAP_0F) return opcode >= 0x0c && opcode <= 0x0f ? vector : 1;
    if (opcode == 0xb7 || opcode == 0xbf) return 2;
    if (opcode == 0x2e || opcode == 0x2f) return selector ? 8 : 4;
    if (opcode == 0x12 || opcode == 0x16 || (opcode == 0x7e && selector == 0xf3)) return 8;
    if (opcode == 0x2a || opcode == 0x5a || opcode == 0x6e || opcode == 0xe6) return 4;
    if (selector == 0x66 && opcode >= 0xd0 && (opcode & 15) >= 1 && (opcode & 15) <= 3) return 16; // a shift
    if (opcode == 0x6f || (selector == 0x66 && (opcode >= 0xd4 || (opcode >= 0x60 && opcode <= 0x76))))
        return vector;
    if (opcode == 0x10 || opcode == 0x14 || opcode == 0x15 || opcode == 0x28 || opcode == 0xc2 ||
        opcode == 0xc6 || (opcode >= 0x51 && opcode <= 0x5f))
        return selector == 0xf3 ? 4 : selector == 0xf2 ? 8 : vector;
    return 1;
}

bool x86_decode(Bytes code, X86Instruction *instruction) {
    Decoder decoder = {.code = code};
    *instruction = (X86Instruction){0};
    read_opcode(&decoder);
    unsigned opcode = decoder.opcode;
    bool basic = decoder.map == MAP_ONE_BYTE;
    char form = (char)(basic                     ? one_byte[opcode]
                       : decoder.map == MAP_0F   ? after_0f[opcode]
                       : decoder.map == MAP_0F3A ? 'B'
                                                 : 'm');
    if (form == 'j' || form == 'J') {
        instruction->kind = basic && opcode == 0xe8 ? X86_CALL : X86_JUMP;
        if (!basic || opcode < 0xe8)
            instruction->condition = basic && opcode >= 0xe0 ? opcode : 0x70 | (opcode & 15);
        take_distance(&decoder, form == 'j' ? 1 : 4, instruction);
    } else {
        unsigned modrm = strchr("mBZtT", form) ? read_operand(&decoder, instruction) : 0;
        size_t immediate = immediate_size(&decoder, form, modrm);
        decoder.at += immediate;
        if (modrm >> 6 != 3 || (modrm & 7) != STACK_POINTER) instruction->numbers_size += immediate;
        instruction->calls = basic && opcode == 0xff && (modrm >> 3 & 7) == 2;
        if (instruction->kind == X86_MEMORY) instruction->least_access = least_access(&decoder, modrm);
    }
    instruction->calls |= instruction->kind == X86_CALL;
    bool one_byte_nop = basic && opcode == 0x90 && !(decoder.rex & 1) && decoder.selector != 0xf3;
    if (one_byte_nop || (decoder.map == MAP_0F && opcode == 0x1f)) instruction->kind = X86_PADDING;
    instruction->size = decoder.at;
    return decoder.at <= code.size;
}
