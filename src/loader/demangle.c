#include "loader/demangle.h"

Strs demangled(Arena *arena, const Machine *machine, Strs symbols) {
    enum { BATCH = 64 };
    Strs names = {0};
    for (size_t start = 0; start < symbols.count; start += BATCH) {
        Strs batch = {symbols.items + start, symbols.count - start < BATCH ? symbols.count - start : BATCH,
                      0},
             lines = {0};
        Command command = {.env = machine->env};
        STRS_ADD(arena, &command.argv, "c++filt", "--");
        EACH(i, batch) strs_add(arena, &command.argv, batch.items[i][0] == '@' ? "?" : batch.items[i]);
        Completed done;
        if (os_run(arena, machine->processes, &command, &done, &(Error){.arena = arena}))
            lines = str_split(arena, done.out.data, "\n");
        strs_extend(arena, &names, lines.count == batch.count ? lines : batch);
    }
    return names;
}
