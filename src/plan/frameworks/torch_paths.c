#include "plan/frameworks/torch_paths.h"

#include "base/env.h"
#include "base/path.h"
#include "os/files.h"
#include "project/request.h"

bool torch_is_cuda_source(const char *path) { return is_cuda_source(builder_named("torch-load"), path); }

const char *torch_cudnn_home(const Machine *machine) {
    const char *home = env_get(machine->env, "CUDNN_HOME");
    return home ? home : env_get(machine->env, "CUDNN_PATH");
}

// Naming /usr/include would reorder the compiler's own list and break #include_next.
static void add_include_dir(Arena *arena, Strs *list, const char *folder) {
    if (folder && !str_equal(folder, "/usr/include")) strs_add(arena, list, folder);
}

// Torch names cuDNN's headers whether or not it is linked.
Strs torch_added_include_dirs(Arena *arena, const Machine *machine, const char *cudnn_home) {
    Strs folders = {0};
    add_include_dir(arena, &folders, env_get(machine->env, "CUDA_INC_PATH"));
    if (cudnn_home)
        add_include_dir(arena, &folders,
                        path_absolute(arena, machine->cwd, path_join(arena, cudnn_home, "include")));
    return folders;
}

Strs torch_cuda_include_dirs(Arena *arena, const Machine *machine, const Toolchain *tools,
                             const char *cudnn_home) {
    Strs folders = {0},
         of_tools = both_lists(arena, tools->toolkit->include_dirs, tools->library_include_dirs);
    EACH(i, of_tools) add_include_dir(arena, &folders, of_tools.items[i]);
    strs_extend(arena, &folders, torch_added_include_dirs(arena, machine, cudnn_home));
    return folders;
}

Strs torch_cuda_library_dirs(Arena *arena, const Machine *machine, const Toolchain *tools,
                             const char *cudnn_home) {
    Strs folders = strs_copy(arena, tools->toolkit->library_dirs);
    strs_extend(arena, &folders, tools->library_dirs);
    for (const char *const *name = LIST("lib64", "lib", "lib/x64"); cudnn_home && *name; name++) {
        const char *folder = path_absolute(arena, machine->cwd, path_join(arena, cudnn_home, *name));
        if (os_is_folder(folder)) strs_add(arena, &folders, folder);
    }
    return folders;
}
