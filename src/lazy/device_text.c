#include "lazy/device_text.h"

#include "source/narrow/narrow.h"

Strs recipe_library_dirs(Arena *arena, LibraryDirs dirs) {
    Strs written = {0};
    EACH(i, dirs) {
        Strs lines = {0};
        strs_add(arena, &lines, dirs.items[i].folder);
        strs_add_list(arena, &lines, dirs.items[i].headers);
        strs_add(arena, &written, strs_join(arena, lines, "\n"));
    }
    return written;
}

bool device_text_read(Arena *arena, const Recipe *recipe, Bytes whole, bool narrows, KernelBodies *kernels) {
    NarrowOptions options = {.cwd = recipe->cwd, .cuda = true, .device_only = true};
    EACH(i, recipe->library_dirs) {
        Strs lines = str_split(arena, recipe->library_dirs.items[i], "\n");
        strs_add(arena, &lines, NULL);
        if (lines.count > 1)
            PUSH(arena, &options.library_dirs, (LibraryDir){lines.items[0], lines.items + 1});
    }
    Narrowed narrowed = {.text = whole};
    if (narrows) narrow(arena, whole, &options, &narrowed);
    return kernel_bodies_find(arena, narrowed.text, options.library_dirs, options.cwd, kernels);
}
