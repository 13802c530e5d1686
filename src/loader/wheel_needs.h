// What a wheel that is being built needs, read from its binaries: its tags, its requirements, and what the
// guard of each module must check before an import.
#pragma once

#include "loader/wheel_rules.h"

typedef struct {
    const char *path;
    Contents contents;
} WheelBinary;

typedef VEC(const WheelBinary *) WheelBinaries;

typedef struct {
    WheelBinaries binaries;
    Version cuda, torch; // that they were built with; all zero for none
    Version torch_floor; // the newest release of torch whose C interface one of them targets
    int abi3;            // the newest Python 3.N whose stable ABI one of them targets
} NewWheel;

// `stock` are those that setuptools would give it.
WheelTags wheel_tags_deserved(Arena *arena, const NewWheel *wheel, WheelTags stock);
const char *wheel_torch_requirement(Arena *arena, const NewWheel *wheel); // or NULL
// The releases that it was built for, as in "cu130torch2.11".
const char *wheel_local_version(Arena *arena, const NewWheel *wheel);
// Both are sorted. A stray library comes with neither the wheel, nor a requirement, nor every system.
Strs wheel_requirements(Arena *arena, const NewWheel *wheel);
Strs wheel_stray_libraries(Arena *arena, const NewWheel *wheel);

typedef struct {
    const char *needed_by, *name, *remedy;
} GuardedDll;

// As NEEDS in python/cuweld/_guard.py.
typedef struct {
    const char *torch;     // the requirement, or NULL
    int torch_cuda;        // the major version of CUDA that torch must have, or 0
    bool checks_cxx11_abi; // torch's must be that of the build
    Strs nvidia_libraries;
    VEC(GuardedDll) dlls; // those that another machine may lack
} ImportGuard;

// False if the binary needs none.
bool wheel_import_guard(Arena *arena, const NewWheel *wheel, const WheelBinary *module, ImportGuard *guard);
