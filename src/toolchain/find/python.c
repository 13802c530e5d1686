#include "toolchain/find/python.h"

#include "base/env.h"
#include "base/path.h"
#include "host/folders.h"
#include "os/files.h"
#include "os/system.h"
#include "toolchain/choose/conflict.h"

#include "scripts.h"

Strs python_script_command(Arena *arena, const char *interpreter, Script script) {
    static const unsigned char *const texts[] = {[SCRIPT_DESCRIBE_PYTHON] = describe_python_py,
                                                 [SCRIPT_CLUSTER] = cluster_py,
                                                 [SCRIPT_REMOTE_CACHE] = remote_cache_py,
                                                 [SCRIPT_DOWNLOAD] = download_py,
                                                 [SCRIPT_READ_TOML] = read_toml_py,
                                                 [SCRIPT_UNPACK_WHEEL] = unpack_wheel_py};
    Strs command = {0};
    bool serves = script == SCRIPT_CLUSTER || script == SCRIPT_REMOTE_CACHE;
    STRS_ADD(arena, &command, interpreter, "-c",
             str_format(arena, "%s%s", serves ? (const char *)serving_py : "", (const char *)texts[script]));
    return command;
}

static const char *interpreter_in(Arena *arena, const char *prefix, const char *versioned) {
    if (!prefix) return NULL;
    for (const char *const *name = ON_WINDOWS ? LIST("Scripts/python.exe", "python.exe")
                                              : LIST(versioned ? versioned : "python", "python3");
         *name; name++) {
        const char *path = ON_WINDOWS ? path_absolute(arena, "/", path_join(arena, prefix, *name))
                                      : str_format(arena, "%s/bin/%s", prefix, *name);
        if (os_file_info(path).executable) return path;
    }
    return NULL;
}

// This code is in PREFIX/bin, or in PREFIX/lib/python3.N/site-packages/cuweld. On Windows those are Scripts
// and Lib.
static const char *own_interpreter(Arena *arena) {
    const char *binary = os_own_binary(arena);
    if (!binary) return NULL;
    for (const char *folder = binary; strlen(folder) > 1; folder = path_parent(arena, folder))
        if (ON_WINDOWS && path_equal(path_name(folder), "site-packages"))
            return interpreter_in(arena, path_parent(arena, path_parent(arena, folder)), NULL);
        else if (str_starts(path_name(folder), "python3."))
            return interpreter_in(arena, path_parent(arena, path_parent(arena, folder)), path_name(folder));
    return interpreter_in(arena, path_parent(arena, path_parent(arena, binary)), NULL);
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
    for (const char *const *name = LIST("VIRTUAL_ENV", "CONDA_PREFIX"); *name && !found; name++)
        found = interpreter_in(arena, setting_get(arena, machine, *name), NULL);
    if (!found) found = own;
    for (const char *const *name = ON_WINDOWS ? LIST("python.exe", "py.exe") : LIST("python3", "python");
         *name && !found; name++)
        found = os_find_program(arena, machine->env, *name);
    return found;
}

const char *python_find(Arena *arena, const Machine *machine, const char *given, const char *origin,
                        Error *error) {
    given = setting_text(arena, given);
    if (!given) {
        const char *found = default_interpreter(arena, machine);
        if (found) return found;
        fail(error, ERR_PYTHON_NOT_FOUND, "there is no %s on PATH", ON_WINDOWS ? "python.exe" : "python3");
        error_hint(error, "name an interpreter with --python");
        return NULL;
    }
    const char *path = setting_path(arena, machine, given);
    const char *found = path_has_folder(given) ? os_find_program(arena, machine->env, path)
                                               : os_find_program(arena, machine->env, given);
    if (!found) found = interpreter_in(arena, path, NULL);
    if (!found && is_digit(*given))
        found = os_find_program(arena, machine->env, str_format(arena, "python%s", given));
    if (found) return found;
    const char *other = default_interpreter(arena, machine);
    fail(error, ERR_PYTHON_NOT_FOUND, "%s is %s, which is not an interpreter or an environment", origin,
         given);
    if (other) error_hint(error, "%s to use %s", undo_setting(arena, origin), other);
    return NULL;
}

static Facts look_at_python(Arena *arena, const Machine *machine, const void *interpreter) {
    Strs command = python_script_command(arena, interpreter, SCRIPT_DESCRIBE_PYTHON);
    strs_add(arena, &command, NULL);
    Completed answer;
    bool ended_well = probe_ask(arena, machine, command.items, &answer);
    Facts facts = facts_split(arena, answer.out, '\0');
    if (!ended_well || !fact_get(facts, "module_suffix"))
        return facts_with_defect(arena, (Facts){0}, ERR_PYTHON_NOT_FOUND,
                                 "%s does not answer as Python 3: %s", (const char *)interpreter,
                                 first_error_line(arena, &answer));
    // A version manager's shim chooses by files and variables of its own.
    if (is_script(interpreter)) facts_are_fleeting(arena, &facts);
    return facts;
}

Probe python_probe(Arena *arena, const Machine *machine, const char *interpreter) {
    Hasher key = cache_key("python");
    hash_stamp(&key, interpreter);
    hash_stamp(&key, path_join(arena, path_parent(arena, interpreter), "../pyvenv.cfg"));
    hash_strs(&key, "PYTHONPATH", setting_folders(arena, machine, "PYTHONPATH"));
    for (const char *const *name =
             LIST("PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONUSERBASE", "HOME", "APPDATA");
         *name; name++)
        hash_str(&key, *name, env_get(machine->env, *name));
    return (Probe){.key = hash_end(&key), .look = look_at_python, .subject = interpreter};
}

const Python *python_from_facts(Arena *arena, Facts facts, Strs search_path, Error *error) {
    Objection defect = facts_defect(facts);
    if (defect.code) {
        fail(error, defect.code, "%s", defect.text);
        error_hint(error, "name a working interpreter with --python");
        return NULL;
    }
    Python *python = NEW(arena, Python);
    *python = (Python){
        .executable = fact_get(facts, "executable"),
        .version = version_of(fact_get(facts, "version")),
        .include_dirs = fact_all(arena, facts, "include_dir"),
        .search_path = search_path.count ? search_path : fact_all(arena, facts, "search_path"),
        .module_suffix = fact_get(facts, "module_suffix"),
        .prefix = fact_get(facts, "prefix"),
        .base_prefix = fact_get(facts, "base_prefix"),
    };
    if (ON_WINDOWS) python->search_path = strs_copy(arena, python->search_path);
    for (size_t i = 0; ON_WINDOWS && i < search_path.count; i++)
        python->search_path.items[i] = str_replace(arena, search_path.items[i], "\\", "/");
    EACH(i, python->include_dirs)
        python->has_headers |= os_is_file(path_join(arena, python->include_dirs.items[i], "Python.h"));
    return python;
}

const char *python_headers_remedy(Arena *arena, const Machine *machine, const Python *python) {
    const char *release = release_text(arena, python->version), *root = system_root(arena, machine);
    if (os_is_folder(path_join(arena, python->base_prefix, "conda-meta")))
        return str_format(arena, "run `conda install --force-reinstall -p %s python=%s`", python->base_prefix,
                          release);
    if (!str_equal(python->base_prefix, "/usr"))
        return str_format(arena,
                          "install the Python in %s again with its headers, or choose another with --python",
                          python->base_prefix);
    if (os_is_file(path_join(arena, root, "etc/debian_version")))
        return str_format(arena, "run `sudo apt install python%s-dev`", release);
    return str_format(arena, "install the system's package python%s-devel or python3-devel", release);
}
