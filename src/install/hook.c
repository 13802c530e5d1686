#include "install/hook.h"

#include "base/env.h"
#include "base/path.h"
#include "driver/flag_repairs.h"
#include "host/journal.h"
#include "os/files.h"
#include "os/system.h"
#include "plan/plan.h"

#define PYTHON (ON_WINDOWS ? "python.exe" : "python3")

static const char *hook_in(Arena *arena, const char *package) {
    const char *folder = path_join(arena, package, "_run");
    return os_is_file(path_join(arena, folder, "sitecustomize.py")) ? folder : NULL;
}

static const char *package_of(Arena *arena, const char *python, Strs env) {
    Command command = {.env = env, .cwd = "/"};
    STRS_ADD(arena, &command.argv, python, "-c",
             "import cuweld, os, sys; sys.stdout.flush(); os.write(1, os.fsencode(cuweld.__path__[0]))");
    Completed completed;
    ProcessGroup *group = os_group_new();
    bool ran = os_run(arena, group, &command, &completed, &(Error){.arena = arena}) && completed.status == 0;
    os_group_free(group);
    if (!ran) return NULL;
    const char *last_line = strrchr(completed.out.data, '\n');
    return last_line ? last_line + 1 : completed.out.data;
}

// This executable lies either in the package or among its environment's scripts.
static const char *find_hook_folder(Arena *arena, Strs env) {
    const char *self = os_own_binary(arena), *own_folder = path_parent(arena, self ? self : "");
    const char *folder = hook_in(arena, path_parent(arena, own_folder));
    if (folder) return folder;
    const char *beside = path_join(arena, own_folder, PYTHON);
    // Outside a virtual environment, Windows keeps the interpreter above the scripts.
    if (ON_WINDOWS && !os_is_file(beside)) beside = path_join(arena, path_parent(arena, own_folder), PYTHON);
    const char *package = package_of(arena, os_is_file(beside) ? beside : PYTHON, env);
    return package ? hook_in(arena, package) : NULL;
}

static Strs with_default(Arena *arena, Strs env, const char *name, const char *value) {
    return env_get(env, name) ? env : env_with(arena, env, name, value);
}

bool hook_environment(Arena *arena, const char *journal, Strs *env, Error *error) {
    const char *hook = find_hook_folder(arena, *env), *self = os_own_binary(arena);
    if (!hook || !self) {
        fail(error, ERR_PACKAGE_NOT_FOUND, "cuweld's Python package was not found from this executable");
        return error_hint(error, "run the cuweld that pip installed, not a copy of it");
    }
    const char *archs = env_get(*env, "TORCH_CUDA_ARCH_LIST");
    if (!archs) archs = env_get(*env, "CUDAARCHS");
    *env = env_with(arena, *env, USER_ARCHS_VARIABLE, archs ? archs : "native");
    *env = env_with_folder(arena, *env, "PYTHONPATH", hook);
    *env = env_with(arena, *env, "CUWELD_EXECUTABLE", self);
    if (journal)
        *env = env_with(arena, *env, JOURNAL_VARIABLE, os_write_file(journal, bytes_of("")) ? journal : NULL);
    // Their caches would hand a lazy wheel to a later install, which may have no compiler.
    if (env_flag(*env, LAZY_VARIABLE))
        *env = env_with(arena, env_with(arena, *env, "PIP_NO_CACHE_DIR", "1"), "UV_NO_CACHE", "1");
    // There the launcher only runs the compiler.
    if (ON_WINDOWS) return true;
    const char *launcher = str_format(arena, "%s;compile", self);
    *env = with_default(arena, *env, "CMAKE_CUDA_COMPILER_LAUNCHER", launcher);
    *env = with_default(arena, *env, "CMAKE_CXX_COMPILER_LAUNCHER", launcher);
    return true;
}

const char *hook_temporary_folder(Arena *arena, Strs env, Error *error) {
    const char *parent = env_get(env, ON_WINDOWS ? "TEMP" : "TMPDIR"), *cwd = os_current_folder(arena);
    parent = path_absolute(arena, cwd ? cwd : "/", parent && os_is_folder(parent) ? parent : "/tmp");
    const char *folder = os_make_temp_folder(arena, parent);
    if (folder) return folder;
    fail(error, ERR_IO, "cannot make a folder in %s: %s", parent, os_last_error(arena));
    error_hint(error, "set %s to a folder that you can write to", ON_WINDOWS ? "TEMP" : "TMPDIR");
    return NULL;
}
