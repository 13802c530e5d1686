#include "toolchain/find/python.h"

#include "base/env.h"
#include "base/path.h"
#include "host/folders.h"
#include "host/interpreter.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"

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
        fail_with(error, defect);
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
