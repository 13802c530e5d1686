#include "exec/step_faults.h"

#include "binary/bytes.h"
#include "os/files.h"

enum { SIGNAL_KILL = 9, SHELL_STATUS_KILLED = 128 + SIGNAL_KILL, SPARE_ROOM = 16384 };

// In the definition that ends fatbinary's text.
#define FATBIN_WRAPPER_MAGIC "0x466243b1"

bool is_machine_fault(ErrorCode code) {
    return code == ERR_OUT_OF_MEMORY || code == ERR_IO || code == ERR_CACHE_UNUSABLE;
}

// Indented lines quote the user's source, and gcc may colour its own words.
static bool says(Arena *arena, const Completed *completed, const char *messages) {
    if (!completed->status) return false;
    Strs lines = str_split(arena, completed->err.data, "\n"), wanted = str_split(arena, messages, "\n");
    EACH(i, lines) {
        if (is_space(*lines.items[i])) continue;
        const char *line = str_replace(arena, lines.items[i], "\033[m\033[K", "");
        EACH(j, wanted) {
            if (strstr(line, wanted.items[j])) return true;
        }
    }
    return false;
}

// A cubin ends with its tables of sections and segments.
static bool is_whole_cubin(Bytes file) {
    enum { HEADER_SIZE = 64 };
    if (file.size < HEADER_SIZE) return false;
    if (memcmp(file.data, "\177ELF\2", 5) != 0) return true;
    return bytes_number(file, 32, 8) + bytes_number(file, 54, 2) * bytes_number(file, 56, 2) <= file.size &&
           bytes_number(file, 40, 8) + bytes_number(file, 58, 2) * bytes_number(file, 60, 2) <= file.size;
}

// ptxas and fatbinary end well even when they could not write, and the disk may have room again by now.
static const char *cut_output(Arena *arena, const Step *step) {
    EACH(i, step->outputs) {
        const char *name = step->outputs.items[i].name;
        bool is_cubin = str_ends(name, ".cubin");
        Bytes file;
        if ((!is_cubin && !str_ends(name, ".fatbin.c")) || !os_map_file(step_path(arena, step, name), &file))
            continue;
        bool whole = is_cubin ? is_whole_cubin(file) : bytes_find(file, FATBIN_WRAPPER_MAGIC) != NULL;
        os_unmap_file(file);
        if (!whole) return name;
    }
    return NULL;
}

static bool has_room(Arena *arena, const Step *step) {
    static const char zeros[SPARE_ROOM];
    const char *path = step_path(arena, step, "room");
    if (!os_write_file(path, (Bytes){zeros, sizeof zeros})) return false;
    os_remove_tree(arena, path);
    return true;
}

static bool has_its_files(Arena *arena, const Step *step) {
    EACH(i, step->inputs) {
        if (!os_is_file(step_path(arena, step, step->inputs.items[i].name))) return false;
    }
    return os_is_folder(step->folder);
}

bool step_was_undisturbed(Arena *scratch, const Step *step, const Completed *completed, Error *error) {
    if (!has_its_files(scratch, step))
        return fail(error, ERR_CACHE_UNUSABLE, "%s was removed during the build", step->folder);
    const char *trouble = has_room(scratch, step) ? NULL : os_last_error(scratch);
    const char *cut = trouble || completed->status ? NULL : cut_output(scratch, step);
    if (cut) trouble = str_format(scratch, "%s was cut short, as on a full disk", cut);
    bool unwritten = trouble || says(scratch, completed, FULL_DISK_MESSAGES "\n" STALE_FILE_MESSAGE);
    if (!unwritten && completed->status != SHELL_STATUS_KILLED &&
        !says(scratch, completed, OUT_OF_MEMORY_MESSAGES))
        return true;
    step->result->output = str_copy(step->result->arena, completed->err.data);
    if (!unwritten)
        return fail(error, ERR_OUT_OF_MEMORY, "%s was killed or ran out of memory on %s", step->tool,
                    step->subject);
    fail(error, ERR_IO, "%s cannot write its results for %s to the cache", step->tool, step->subject);
    if (trouble) error_cause(error, "%s", trouble);
    return error_hint(error, "free some space, as with `cuweld cache clean`, or set CUWELD_CACHE_DIR to a "
                             "folder on a larger disk");
}
