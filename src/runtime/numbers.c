#include "runtime/numbers.h"

#include <math.h>

enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023, SIGN = 0x8000 };

static int fraction_bits_of(TypeKind kind) { return kind == TYPE_BFLOAT ? 7 : 10; }
static int bias_of(TypeKind kind) { return kind == TYPE_BFLOAT ? 127 : 15; }

// Straight from the double, since going through float would round twice.
static uint16_t narrow(double value, TypeKind kind) {
    int fraction_bits = fraction_bits_of(kind), bias = bias_of(kind);
    uint64_t bits, infinity = (uint64_t)(2 * bias + 1) << fraction_bits,
                   one = (uint64_t)1 << DOUBLE_FRACTION_BITS;
    memcpy(&bits, &value, sizeof bits);
    uint64_t sign = bits >> 48 & SIGN, significand = (bits & (one - 1)) | one;
    if (isnan(value)) return (uint16_t)(sign | infinity | 1U << (fraction_bits - 1));
    int exponent = (int)(bits >> DOUBLE_FRACTION_BITS & 0x7ff) - DOUBLE_BIAS + bias;
    int dropped = DOUBLE_FRACTION_BITS - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
    if (dropped > DOUBLE_FRACTION_BITS + 1) return (uint16_t)sign;
    uint64_t kept = significand >> dropped, rest = significand - (kept << dropped),
             half = (uint64_t)1 << (dropped - 1);
    kept += rest > half || (rest == half && kept & 1);
    if (exponent > 1) kept += (uint64_t)(exponent - 1) << fraction_bits;
    return (uint16_t)(sign | (kept < infinity ? kept : infinity));
}

static double widen(uint16_t bits, TypeKind kind) {
    int fraction_bits = fraction_bits_of(kind), bias = bias_of(kind),
        exponent = (bits & ~SIGN) >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);
    uint64_t unit_bits = (uint64_t)((exponent ? exponent : 1) - bias - fraction_bits + DOUBLE_BIAS)
                         << DOUBLE_FRACTION_BITS;
    double unit;
    memcpy(&unit, &unit_bits, sizeof unit);
    double size = exponent == 2 * bias + 1 ? (fraction ? NAN : INFINITY)
                                           : unit * (fraction + (exponent ? 1 << fraction_bits : 0));
    return bits & SIGN ? -size : size;
}

bool real_store(double value, TypeKind kind, size_t size, void *place) {
    if (size == sizeof(double)) {
        memcpy(place, &value, size);
    } else if (size == sizeof(float)) {
        float single = (float)value;
        memcpy(place, &single, size);
    } else {
        uint16_t bits = narrow(value, kind);
        memcpy(place, &bits, sizeof bits);
    }
    return isinf(value) || !isinf(real_load(kind, size, place));
}

double real_load(TypeKind kind, size_t size, const void *place) {
    union {
        double wide;
        float single;
        uint16_t bits;
    } number = {0};
    memcpy(&number, place, size < sizeof number ? size : sizeof number);
    return size == sizeof(double)  ? number.wide
           : size == sizeof(float) ? number.single
                                   : widen(number.bits, kind);
}

static bool is_real(const Type *type) { return type->kind >= TYPE_FLOAT && type->kind <= TYPE_COMPLEX; }

static bool store_parts(double real, double imaginary, const Type *type, char *place) {
    size_t half = type->size / 2;
    return type->kind == TYPE_COMPLEX ? real_store(real, TYPE_FLOAT, half, place) &&
                                            real_store(imaginary, TYPE_FLOAT, half, place + half)
                                      : real_store(real, type->kind, type->size, place);
}

bool number_convert(const Type *from, const char *value, const Type *to, char *place) {
    size_t half = from->size / 2;
    if (!kind_is_number(from->kind)) return false;
    if (from->kind == TYPE_COMPLEX)
        return to->kind == TYPE_COMPLEX && store_parts(real_load(TYPE_FLOAT, half, value),
                                                       real_load(TYPE_FLOAT, half, value + half), to, place);
    if (is_real(from))
        return is_real(to) && store_parts(real_load(from->kind, from->size, value), 0, to, place);
    uint64_t bits = 0, sign = (uint64_t)1 << (8 * from->size - 1);
    memcpy(&bits, value, from->size);
    bool negative = from->kind == TYPE_INT && (bits & sign),
         is_signed = to->kind == TYPE_INT || to->kind == TYPE_CHAR;
    if (negative) bits = (bits ^ sign) - sign;
    if (is_real(to)) return store_parts(negative ? (double)(int64_t)bits : (double)bits, 0, to, place);
    uint64_t most = to->kind == TYPE_BOOL ? 1 : UINT64_MAX >> (64 - 8 * to->size + is_signed);
    memcpy(place, &bits, to->size);
    return negative ? is_signed && ~bits <= most : bits <= most;
}
