#include "plan/plan_disk.h"

#include "loader/dlls.h"
#include "os/files.h"

const PlanDisk *real_disk(void) {
    static const PlanDisk disk = {os_is_file, os_real_path, toolchain_library_file, dll_folders_for};
    return &disk;
}

Strs with_real_paths(Arena *arena, const PlanDisk *disk, Strs folders) {
    Strs both = {0};
    EACH(i, folders) {
        const char *real = disk->real_path(arena, folders.items[i]);
        strs_add_new(arena, &both, folders.items[i]);
        if (real) strs_add_new(arena, &both, real);
    }
    return both;
}

const char *library_to_name(Arena *arena, const PlanDisk *disk, const Toolchain *toolchain, Strs user_dirs,
                            const char *name) {
    EACH(i, user_dirs) {
        const char *stem = str_format(arena, "%s/lib%s", user_dirs.items[i], name);
        if (disk->is_file(str_format(arena, "%s.so", stem)) || disk->is_file(str_format(arena, "%s.a", stem)))
            return NULL;
    }
    return disk->library_file(arena, toolchain, name);
}
