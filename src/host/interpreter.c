#include "host/interpreter.h"

#include "base/path.h"
#include "host/platform.h"
#include "host/settings.h"
#include "os/files.h"
#include "os/system.h"

#include "scripts.h"

Strs python_script_command(Arena *arena, const char *interpreter, Script script) {
    static const unsigned char *const texts[] = {[SCRIPT_DESCRIBE_PYTHON] = describe_python_py,
                                                 [SCRIPT_BUILD_REQUIRES] = build_requires_py,
                                                 [SCRIPT_UNMET] = unmet_py,
                                                 [SCRIPT_PACKAGES] = packages_py,
                                                 [SCRIPT_TRY_IMPORT] = try_import_py,
                                                 [SCRIPT_CLUSTER] = cluster_py,
                                                 [SCRIPT_REMOTE_CACHE] = remote_cache_py,
                                                 [SCRIPT_DOWNLOAD] = download_py,
                                                 [SCRIPT_FIND_PACKAGES] = find_packages_py,
                                                 [SCRIPT_WATCH_IMPORT] = watch_import_py,
                                                 [SCRIPT_READ_TOML] = read_toml_py,
                                                 [SCRIPT_UNPACK_WHEEL] = unpack_wheel_py};
    Strs command = {0};
    bool serves = script == SCRIPT_CLUSTER || script == SCRIPT_REMOTE_CACHE;
    STRS_ADD(arena, &command, interpreter, "-c",
             str_format(arena, "%s%s%s", (const char *)prelude_py, serves ? (const char *)serving_py : "",
                        (const char *)texts[script]));
    return command;
}

static const char *first_program(Arena *arena, const char *prefix, const char *const *names) {
    for (; *names; names++) {
        const char *path = path_join(arena, prefix, *names);
        if (os_file_info(path).executable) return path;
    }
    return NULL;
}

static const char *interpreter_in(Arena *arena, const char *prefix) {
    return first_program(arena, prefix, THIS_PLATFORM->environment_pythons);
}

// This code is in PREFIX/bin, or in PREFIX/lib/python3.N/site-packages/cuweld. On Windows those are Scripts
// and Lib.
static const char *own_interpreter(Arena *arena) {
    const char *binary = os_own_binary(arena);
    if (!binary) return NULL;
    for (const char *folder = binary; strlen(folder) > 1; folder = path_parent(arena, folder)) {
        const char *name = path_name(folder), *prefix = path_parent(arena, path_parent(arena, folder));
        if (ON_WINDOWS && path_equal(name, "site-packages")) return interpreter_in(arena, prefix);
        if (str_starts(name, "python3."))
            return first_program(arena, path_join(arena, prefix, "bin"), LIST(name, "python3"));
    }
    return interpreter_in(arena, path_parent(arena, path_parent(arena, binary)));
}

// A tool installer's environment holds cuweld alone, so it is not what the user builds for.
static bool is_users_environment(Arena *arena, const char *interpreter) {
    const char *prefix = path_parent(arena, interpreter);
    if (!ON_WINDOWS || path_equal(path_name(prefix), "Scripts")) prefix = path_parent(arena, prefix);
    if (strstr(prefix, "/pipx/") || strstr(prefix, "/uv/")) return false;
    return os_is_file(path_join(arena, prefix, "pyvenv.cfg")) ||
           os_is_folder(path_join(arena, prefix, "conda-meta"));
}

static const char *default_interpreter(Arena *arena, const Machine *machine) {
    const char *own = own_interpreter(arena), *found = own && is_users_environment(arena, own) ? own : NULL;
    for (const char *const *name = LIST("VIRTUAL_ENV", "CONDA_PREFIX"); *name && !found; name++) {
        const char *prefix = setting_get(arena, machine, *name);
        if (prefix) found = interpreter_in(arena, path_absolute(arena, machine->cwd, prefix));
    }
    if (!found) found = own;
    for (const char *const *name = THIS_PLATFORM->python_programs; *name && !found; name++)
        found = os_find_program(arena, machine->env, *name);
    return found;
}

const char *python_find(Arena *arena, const Machine *machine, const char *given, const char *origin,
                        Error *error) {
    given = setting_text(arena, given);
    if (!given) {
        const char *found = default_interpreter(arena, machine);
        if (found) return found;
        fail(error, ERR_PYTHON_NOT_FOUND, "there is no %s on PATH", THIS_PLATFORM->python_programs[0]);
        error_hint(error, "name an interpreter with --python");
        return NULL;
    }
    const char *path = setting_path(arena, machine, given);
    const char *found = os_find_program(arena, machine->env, path_has_folder(given) ? path : given);
    if (!found) found = interpreter_in(arena, path);
    if (!found && is_digit(*given))
        found = os_find_program(arena, machine->env, str_format(arena, "python%s", given));
    if (found) return found;
    const char *other = default_interpreter(arena, machine);
    fail(error, ERR_PYTHON_NOT_FOUND, "%s is %s, which is not an interpreter or an environment", origin,
         given);
    if (other) error_hint(error, "%s to use %s", undo_setting(arena, origin), other);
    return NULL;
}
