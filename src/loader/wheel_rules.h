// The rules of wheels: which tags fit an interpreter, which a binary deserves, and which package has a
// library.
#pragma once

#include "binary/contents.h"
#include "toolchain/toolchain.h"

// What follows the prefix in the highest such version that a binary needs: "2.34" for "GLIBC_". NULL if none.
const char *version_floor(const Contents *contents, const char *prefix);
// The N of the oldest manylinux_2_N whose libraries serve it; 0 if none is known to.
int manylinux_floor(const Contents *contents);
// Every manylinux system has it.
bool is_manylinux_library(const char *name);

typedef struct {
    const char *distribution; // "nvidia-cublas"
    const char *requirement;  // "nvidia-cublas>=13,<14"
    const char *folder;       // in site-packages
    bool torch_loads_it;
} NvidiaWheel;

// For a file name such as "libcublas.so.13" or "libcublas.so". False if no wheel of NVIDIA's has it.
bool nvidia_wheel_with(Arena *arena, const char *library, int cuda_major, NvidiaWheel *wheel);

// The three parts of a wheel's tags, each as it is in the file's name: "cp310.cp311".
typedef struct {
    const char *python, *abi, *platform;
} WheelTags;

bool wheel_tags_of_name(Arena *arena, const char *file_name, WheelTags *tags);
// Why an installer would refuse them, or NULL. `glibc` is all zero for another C library.
const char *wheel_tags_objection(Arena *arena, WheelTags tags, const Python *python, Version glibc);
// Tags that this interpreter takes, as an example.
const char *wheel_tags_wanted(Arena *arena, const Python *python, Version glibc);
