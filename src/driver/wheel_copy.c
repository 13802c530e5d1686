#include "driver/wheel_copy.h"

#include "base/path.h"
#include "binary/bytes.h"
#include "binary/dynamic.h"
#include "binary/fatbin.h"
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

Bytes wheel_copy(Arena *arena, const Machine *machine, const Built *built, Bytes binary) {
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
             str_format(arena, "%s holds this machine's path %s, from debug information or a macro",
                        built->plan.file_name, folders.items[i]));
        break;
    }
    return copy;
}
