// The vector types, with the alignments that CUDA gives them.
#pragma once
#pragma GCC system_header

#define cuweld_vectors(name_, Type_)                                                                         \
    struct name_##1 { Type_ x; };                                                                            \
    struct __align__(2 * sizeof(Type_)) name_##2 { Type_ x, y; };                                            \
    struct name_##3 { Type_ x, y, z; };                                                                      \
    struct __align__(sizeof(Type_) < 4 ? 4 * sizeof(Type_) : 16) name_##4 { Type_ x, y, z, w; };             \
    inline name_##1 make_##name_##1(Type_ x_) { return {x_}; }                                               \
    inline name_##2 make_##name_##2(Type_ x_, Type_ y_) { return {x_, y_}; }                                 \
    inline name_##3 make_##name_##3(Type_ x_, Type_ y_, Type_ z_) { return {x_, y_, z_}; }                   \
    inline name_##4 make_##name_##4(Type_ x_, Type_ y_, Type_ z_, Type_ w_) { return {x_, y_, z_, w_}; }

cuweld_vectors(char, signed char)
cuweld_vectors(uchar, unsigned char)
cuweld_vectors(short, short)
cuweld_vectors(ushort, unsigned short)
cuweld_vectors(int, int)
cuweld_vectors(uint, unsigned)
cuweld_vectors(long, long)
cuweld_vectors(ulong, unsigned long)
cuweld_vectors(longlong, long long)
cuweld_vectors(ulonglong, unsigned long long)
cuweld_vectors(float, float)
cuweld_vectors(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x(x_), y(y_), z(z_) {}
    constexpr dim3(uint3 from_) : x(from_.x), y(from_.y), z(from_.z) {}
    constexpr operator uint3() const { return uint3{x, y, z}; }
};
