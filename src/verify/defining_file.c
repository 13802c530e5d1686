#include "verify/defining_file.h"

#include "base/path.h"

Strs defining_files(Arena *arena, const Machine *machine, const char *binary, Addresses functions) {
    enum { BATCH = 4096 };
    Strs files = {0};
    for (size_t start = 0; start < functions.count; start += BATCH) {
        size_t count = functions.count - start < BATCH ? functions.count - start : BATCH;
        Command command = {.env = machine->env};
        STRS_ADD(arena, &command.argv, "addr2line", "-e", binary);
        for (size_t i = 0; i < count; i++)
            strs_add(arena, &command.argv,
                     str_format(arena, "%llx", (unsigned long long)functions.items[start + i]));
        Completed done;
        Strs lines = {0};
        if (os_run(arena, machine->processes, &command, &done, &(Error){.arena = arena}))
            lines = str_split(arena, done.out.data, "\n");
        for (size_t i = 0; i < count; i++) {
            const char *line = lines.count == count ? lines.items[i] : "", *colon = strrchr(line, ':');
            bool known = colon && path_is_absolute(line);
            strs_add(arena, &files,
                     known ? path_without_dot_dots(arena, str_slice(arena, line, (size_t)(colon - line)))
                           : NULL);
        }
    }
    return files;
}
