#include "host/tools.h"

#include "base/env.h"
#include "base/path.h"
#include "host/probe.h"
#include "host/settings.h"
#include "host/windows_run.h"
#include "os/files.h"
#include "os/system.h"

enum { ASK_TIMEOUT_MS = 60000 };

bool is_launcher(const char *program) {
    for (const char *const *name = LIST("ccache", "sccache", "distcc", "icecc", "buildcache");
         program && *name; name++) {
        const char *rest = path_after(path_name(program), *name);
        if (rest && (!*rest || path_equal(rest, EXE))) return true;
    }
    return false;
}

const char *find_tool(Arena *arena, const Machine *machine, const char *name) {
    const char *path = os_find_program(arena, machine->env,
                                       path_has_folder(name) ? setting_path(arena, machine, name) : name);
    if (!path || !is_launcher(os_real_path(arena, path))) return path;
    Strs folders = setting_folders(arena, machine, "PATH");
    EACH(i, folders) {
        path = path_join(arena, folders.items[i], path_name(name));
        if (os_file_info(path).executable && !is_launcher(os_real_path(arena, path))) return path;
    }
    return NULL;
}

bool probe_ask(Arena *arena, const Machine *machine, const char *const *argv, Completed *completed) {
    return probe_ask_in(arena, machine, NULL, argv, completed);
}

bool probe_ask_in(Arena *arena, const Machine *machine, const char *folder, const char *const *argv,
                  Completed *completed) {
    Command command = {.env = env_with(arena, machine->env, "LC_ALL", "C"),
                       .cwd = machine->cwd,
                       .timeout_ms = ASK_TIMEOUT_MS};
    for (const char *const *name =
             LIST("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH",
                  "C_INCLUDE_PATH", "LIBRARY_PATH", "DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES");
         *name; name++)
        command.env = env_with(arena, command.env, *name, NULL);
    strs_add_list(arena, &command.argv, argv);
    Error error = {.arena = arena};
    if (ON_WINDOWS ? windows_run(arena, machine, command, folder, completed, &error)
                   : os_run(arena, machine->processes, &command, completed, &error))
        return completed->status == 0;
    *completed = (Completed){.status = -1, .out = bytes_of(""), .err = bytes_of(error.message)};
    return false;
}

const char *first_error_line(Arena *arena, const Completed *completed) {
    Strs lines = str_split(arena, completed->err.data, "\r\n");
    strs_extend(arena, &lines, str_split(arena, completed->out.data, "\r\n"));
    EACH(i, lines) {
        const char *line = str_lower(arena, lines.items[i]);
        if (strstr(line, "error") || strstr(line, "fatal")) return str_trim(arena, lines.items[i]);
    }
    if (completed->status && lines.count) return str_trim(arena, lines.items[0]);
    return completed->status ? str_format(arena, "exit status %d", completed->status) : "it gave no version";
}

bool is_script(const char *program) {
    Bytes content;
    if (!os_map_file(program, &content)) return false;
    bool script = content.size > 2 && content.data[0] == '#' && content.data[1] == '!';
    os_unmap_file(content);
    return script;
}

void hash_program(Arena *arena, Hasher *hasher, const Machine *machine, const char *program) {
    hash_stamp(hasher, program);
    if (!is_script(program)) return;
    hash_str(hasher, "PATH", env_get(machine->env, "PATH"));
    hash_script_variables(arena, hasher, machine, program);
}

void hash_script_variables(Arena *arena, Hasher *hasher, const Machine *machine, const char *program) {
    for (const char *at = is_script(program) ? file_text(arena, program) : ""; (at = strchr(at, '$'));) {
        const char *name = at + 1 + (at[1] == '{');
        for (at = name; is_word_char(*at);) at++;
        hash_str(hasher, "variable", env_get(machine->env, str_slice(arena, name, (size_t)(at - name))));
    }
}

void hash_tool(Hasher *hasher, const char *path) {
    FileInfo info = os_file_info(path);
    hash_str(hasher, "name", path_name(path));
    hash_number(hasher, "size", info.size);
    hash_number(hasher, "modified", (uint64_t)info.modified);
}

const char *own_executable(Arena *arena) {
    const char *binary = os_own_binary(arena);
    if (!binary) return NULL;
    for (const char *const *place = LIST("cuweld" EXE, "../bin/cuweld" EXE, "bin/cuweld" EXE); *place;
         place++) {
        const char *path = path_join(arena, path_parent(arena, binary), *place);
        if (os_file_info(path).executable) return os_real_path(arena, path);
    }
    return NULL;
}
