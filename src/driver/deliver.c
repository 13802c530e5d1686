#include "driver/deliver.h"

#include "base/path.h"
#include "binary/bytes.h"
#include "binary/dynamic.h"
#include "binary/fatbin.h"
#include "driver/overwrite.h"
#include "loader/dlls.h"
#include "loader/loader.h"
#include "loader/wheel_rules.h"
#include "os/files.h"
#include "plan/planner.h"

// In place. A symbol's name may share the end of the string, so its last part stays.
static void drop_absolute_run_paths(Arena *arena, char *run_path) {
    Strs entries = str_split(arena, run_path, ":"), kept = {0};
    EACH(i, entries) {
        if (!path_is_absolute(entries.items[i])) strs_add(arena, &kept, entries.items[i]);
    }
    const char *relative = strs_join(arena, kept, ":"), *last_slash = strrchr(run_path, '/');
    size_t room = last_slash ? (size_t)(last_slash - run_path) + 1 : 0;
    if (kept.count == entries.count || strlen(relative) >= room) return;
    strncpy(run_path, relative, room);
}

// In place. nvlink quotes its command line, with the toolkit's folders, in a note that is only for people.
static void blank_nvlink_folders(Arena *arena, const ElfSection *device_code) {
    FatbinImages images = {0};
    Error ignored = {.arena = arena};
    if (!device_code || !fatbin_read(arena, device_code->content, "", &images, &ignored)) return;
    EACH(i, images) {
        Elf cubin;
        if (images.items[i].packing != PACKED_NOT ||
            !elf_read(arena, images.items[i].stored, "", &cubin, &ignored))
            continue;
        const ElfSection *note = elf_section_named(&cubin, ".note.nv.tkinfo");
        const char *start = note ? bytes_find(note->content, " -L /") : NULL;
        if (!start || !bytes_string(note->content, (size_t)(start - note->content.data))) continue;
        const char *end = strstr(start, " -cpu-arch");
        memset((char *)start, ' ', end ? (size_t)(end - start) : strlen(start));
    }
}

// Without absolute run paths, such as conda's compilers add. Warns of other paths of this machine.
static Bytes wheel_copy(Arena *arena, const Machine *machine, const Built *built, Bytes binary) {
    Bytes copy = {str_slice(arena, binary.data, binary.size), binary.size};
    Elf elf;
    if (elf_read(arena, copy, built->plan.file_name, &elf, &(Error){.arena = arena})) {
        const char *run_path = dynamic_read(arena, &elf).run_path;
        if (run_path) drop_absolute_run_paths(arena, (char *)run_path);
        blank_nvlink_folders(arena, elf_section_named(&elf, ".nv_fatbin"));
    }
    Strs folders = machine_folders(arena, machine->cwd, &built->toolchain, &built->inputs);
    strs_add(arena, &folders, machine->cache.folder);
    if (built->toolchain.torch)
        strs_extend(arena, &folders,
                    with_real_paths(arena, real_disk(), built->toolchain.torch->include_dirs));
    EACH(i, folders) {
        // A name as short as /src may as well be part of a relative path.
        if (!strchr(folders.items[i] + 1, '/') ||
            !bytes_find(copy, str_format(arena, "%s/", folders.items[i])))
            continue;
        emit(machine->events, EVENT_WARNING,
             str_format(
                 arena, "%s holds this machine's path %s, from %s", built->plan.file_name, folders.items[i],
                 built->plan.lazy ? "the sources of its lazy kernels" : "debug information or a macro"));
        break;
    }
    return copy;
}

static Digest delivery_stamp(const char *binary, const char *path) {
    Hasher hasher = cache_key("delivery");
    hash_str(&hasher, "binary", binary);
    hash_stamp(&hasher, path);
    return hash_end(&hasher);
}

const char *delivery_path(Arena *arena, const Machine *machine, const Built *built) {
    const char *folder = built->request.output_dir;
    return folder ? path_join(arena, path_absolute(arena, machine->cwd, folder), built->plan.file_name)
                  : NULL;
}

static bool copy_binary(Arena *arena, const Machine *machine, const Built *built, Error *error) {
    const char *from = built->outcome.binary, *to = built->path;
    Bytes content;
    if (!os_map_file(from, &content))
        return fail(error, ERR_IO, "cannot read %s: %s", from, os_last_error(arena));
    Bytes copy = built->request.wheel_root ? wheel_copy(arena, machine, built, content) : content;
    bool written = cache_put_named(arena, to, copy, true) ||
                   fail(error, ERR_IO, "cannot write %s: %s", to, os_last_error(arena));
    os_unmap_file(content);
    return written;
}

// A record under the copy's stamp says that it is still what was put there, without reading it.
static bool deliver_binary(Arena *arena, const Machine *machine, const Built *built, Error *error) {
    const char *binary = built->outcome.binary, *path = built->path, *folder = path_parent(arena, path);
    // Python would prefer an earlier build that has the interpreter's own suffix.
    if (built->request.abi3 && built->request.kind == KIND_MODULE) {
        const char *rival =
            str_format(arena, "%s/%s%s", folder, built->plan.name, built->toolchain.python->module_suffix);
        if (!check_not_read(arena, &built->plan, &built->outcome, rival, error)) return false;
        if (os_is_file(rival)) os_remove_tree(arena, rival);
    }
    bool shares_folder = request_builder(&built->request)->has_ninja_folder;
    if ((shares_folder && is_same_file(os_file_info(binary), os_file_info(path))) ||
        cache_get_record(arena, &machine->cache, delivery_stamp(binary, path), &(Bytes){0}))
        return true;
    if (!check_not_read(arena, &built->plan, &built->outcome, path, error)) return false;
    // That builder's callers may load this path too. As a second name for the same file it is not loaded
    // twice.
    bool linked =
        shares_folder && os_make_folders(arena, folder) && os_replace_with_link(arena, binary, path);
    if (!linked && !copy_binary(arena, machine, built, error)) return false;
    // Ninja would take our file for the one that its log describes.
    if (shares_folder) os_remove_tree(arena, path_join(arena, folder, ".ninja_log"));
    cache_put_record(arena, &machine->cache, delivery_stamp(binary, path), bytes_of(""));
    return true;
}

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

// On Windows: its debug information, a DLL's import library, and the user's own DLLs that it needs, which
// Python finds there and nowhere on PATH. Elsewhere a run path does this work.
static bool deliver_sidecars(Arena *arena, const Machine *machine, const Built *built, Error *error) {
    const Request *request = &built->request;
    if (!built->plan.msvc) return true;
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

bool deliver(Arena *arena, const Machine *machine, Built *built, Error *error) {
    const char *path = delivery_path(arena, machine, built);
    built->path = path ? path : built->outcome.binary;
    return !path ||
           (deliver_binary(arena, machine, built, error) && deliver_sidecars(arena, machine, built, error));
}
