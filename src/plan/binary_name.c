#include "plan/binary_name.h"

const char *program_file_name(Arena *arena, const Platform *platform, const char *name) {
    return str_format(arena, "%s%s", name, platform->program_suffix);
}

const char *shared_library_file_name(Arena *arena, const Platform *platform, const char *name) {
    if (platform == &WINDOWS_PLATFORM) return str_format(arena, "%s.dll", name);
    return str_format(arena, "%s%s.so", str_starts(name, "lib") ? "" : "lib", name);
}
