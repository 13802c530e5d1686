#include "toolchain/toolchain.h"

#include "base/path.h"
#include "host/folders.h"
#include "os/files.h"

const char *toolkit_home(const Toolkit *toolkit) {
    return str_equal(toolkit->layout, "distribution") ? "/usr" : toolkit->root;
}

int toolkit_limit_for(const Toolkit *toolkit, const HostCompiler *compiler) {
    if (compiler->family == COMPILER_MSVC) return 0; // it has a range instead
    return compiler->family == COMPILER_CLANG ? toolkit->max_clang : toolkit->max_gcc;
}

// NVIDIA's wheels hold only libNAME.so.N.
const char *library_in_folder(Arena *arena, const char *folder, const char *name) {
    const char *plain = str_format(arena, "%s/%s%s%s", folder, THIS_PLATFORM->library_prefix, name,
                                   THIS_PLATFORM->link_library_suffix),
               *archive = str_format(arena, "%s/lib%s.a", folder, name);
    if (os_is_file(plain)) return plain;
    if (THIS_PLATFORM->uses_msvc) return NULL;
    if (str_ends(name, "_static") || str_equal(name, "cudadevrt"))
        return os_is_file(archive) ? archive : NULL;
    Strs versioned = paths_matching(arena, folder, str_format(arena, "lib%s.so.*", name));
    return versioned.count ? versioned.items[0] : os_is_file(archive) ? archive : NULL;
}

const char *toolchain_library_file(Arena *arena, const Toolchain *toolchain, const char *name) {
    const char *stem = str_format(arena, "%s%s.", toolchain->platform->library_prefix, name);
    EACH(i, toolchain->library_files) {
        if (str_starts(path_name(toolchain->library_files.items[i]), stem))
            return toolchain->library_files.items[i];
    }
    Strs folders = {0};
    if (toolchain->toolkit) strs_extend(arena, &folders, toolchain->toolkit->library_dirs);
    strs_extend(arena, &folders, toolchain->library_dirs);
    EACH(i, folders) {
        const char *file = library_in_folder(arena, folders.items[i], name);
        if (file) return file;
    }
    return NULL;
}
