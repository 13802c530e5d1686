// All that planning asks of the disk. A test gives its own answers, and so can plan for any machine.
#pragma once

#include "toolchain/toolchain.h"

typedef struct {
    bool (*is_file)(const char *path);
    const char *(*real_path)(Arena *arena, const char *path);
    const char *(*library_file)(Arena *arena, const Toolchain *toolchain, const char *name);
    Strs (*dll_folders)(Arena *arena, Strs library_dirs);
} PlanDisk;

const PlanDisk *real_disk(void);

// gcc names a system header by its real path where that is shorter, as behind a linked package.
Strs with_real_paths(Arena *arena, const PlanDisk *disk, Strs folders);
// The toolchain's file for -lNAME, since NVIDIA's wheels have only libNAME.so.N, which that does not find.
// NULL if it has none, or if one of the user's folders has the library.
const char *library_to_name(Arena *arena, const PlanDisk *disk, const Toolchain *toolchain, Strs user_dirs,
                            const char *name);
