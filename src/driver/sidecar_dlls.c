#include "driver/sidecar_dlls.h"

#include "base/path.h"
#include "loader/dlls.h"
#include "loader/loader.h"
#include "loader/wheel_rules.h"
#include "os/files.h"

static bool copy_beside(Arena *arena, const Built *built, const char *from, bool *changed, Error *error) {
    const char *to = path_join(arena, path_parent(arena, built->path), path_name(from));
    Bytes content, old;
    if (!os_read_file(arena, from, &content))
        return fail(error, ERR_IO, "cannot read %s: %s", from, os_last_error(arena));
    *changed = !os_read_file(arena, to, &old) || old.size != content.size ||
               memcmp(old.data, content.data, old.size) != 0;
    return !*changed || os_replace_file(arena, to, content, true) ||
           fail(error, ERR_IO, "cannot write %s: %s", to, os_last_error(arena));
}

bool deliver_sidecar_dlls(Arena *arena, const Machine *machine, const Built *built, Error *error) {
    const Request *request = &built->request;
    if (!built->plan.msvc || !request->output_dir) return true;
    const char *binary = built->outcome.binary;
    bool changed = false;
    for (const char *const *suffix = request->kind == KIND_SHARED ? LIST(".pdb", ".lib") : LIST(".pdb");
         *suffix; suffix++) {
        const char *file =
            str_format(arena, "%s/%s%s", path_parent(arena, binary), path_stem(arena, binary), *suffix);
        if (os_is_file(file) && !copy_beside(arena, built, file, &changed, error)) return false;
    }
    if (!request_builder(request)->completes_link) return true;
    DllSearch search = {.arena = arena, .folders = built->plan.own_dll_dirs};
    dll_search_add(&search, binary);
    EACH(i, search.dlls) {
        const Dll *dll = &search.dlls.items[i];
        if (!dll->path || is_torch_library(dll->name) ||
            nvidia_wheel_with(arena, dll->name, 0, &(NvidiaWheel){0}))
            continue;
        if (!copy_beside(arena, built, dll->path, &changed, error)) return false;
        if (changed)
            emit(machine->events, EVENT_NOTE,
                 str_format(arena, "copied %s beside %s, which needs it", dll->path, built->plan.file_name));
    }
    return true;
}
