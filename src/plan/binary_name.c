#include "plan/binary_name.h"

const char *program_file_name(Arena *arena, const Platform *platform, const char *name) {
    return str_format(arena, "%s%s", name, platform->program_suffix);
}

const char *shared_library_file_name(Arena *arena, const Platform *platform, const char *name) {
    const char *prefix = str_starts(name, platform->library_prefix) ? "" : platform->library_prefix;
    return str_format(arena, "%s%s%s", prefix, name, platform->shared_library_suffix);
}
