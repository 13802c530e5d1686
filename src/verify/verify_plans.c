#include "verify/verify_plans.h"

#include "flags/flags.h"

// A flag takes each one's place, since a link with no flags at all may go to another linker.
static bool keep_symbols_in(Arena *arena, Strs *words) {
    bool changed = false;
    *words = strs_copy(arena, *words);
    EACH(i, *words) {
        const char *word = words->items[i];
        bool is_forwarded = i && str_equal(words->items[i - 1], "-Xlinker");
        if (!str_in(word, LIST("-s", "--strip-all", "--discard-all", "-Wl,-s", "-Wl,--strip-all", "-Wl,-x",
                               "-Wl,--discard-all")))
            continue;
        words->items[i] = is_forwarded ? "--discard-locals" : "-Wl,--discard-locals";
        changed = true;
    }
    return changed;
}

bool plan_keep_symbols(Arena *arena, Plan *plan) {
    bool changed = keep_symbols_in(arena, &plan->link);
    return keep_symbols_in(arena, &plan->link_libraries) || changed;
}

// nvcc's -O is for the host alone. Even unoptimised, gcc leaves out the clean-up around a call if it has
// already seen that the callee cannot throw; -fnon-call-exceptions stops that.
static Strs unoptimised_command(Arena *arena, const Unit *unit, bool line_tables) {
    Strs command = {0}, flags = {0};
    EACH(i, unit->command) {
        const char *word = unit->command.items[i];
        if (unit->kind == UNIT_NVCC && flag_take(unit->command, &i, LIST("-O", "--optimize"))) continue;
        strs_add(arena, &command, word);
        if (flag_forwards(word) && i + 1 < unit->command.count)
            strs_add(arena, &command, unit->command.items[++i]);
    }
    STRS_ADD(arena, &flags, "-O0", "-fnon-call-exceptions");
    if (line_tables) strs_add(arena, &flags, "-g1");
    EACH(i, flags) {
        if (unit->kind == UNIT_NVCC) strs_add(arena, &command, "-Xcompiler");
        strs_add(arena, &command, flags.items[i]);
    }
    return command;
}

Plan plan_with_unoptimised_host(Arena *arena, Plan plan, bool line_tables) {
    Plan result = plan;
    memset(&result.units, 0, sizeof result.units);
    EACH(i, plan.units) {
        Unit unit = plan.units.items[i];
        if (unit.kind != UNIT_OTHER) unit.command = unoptimised_command(arena, &unit, line_tables);
        PUSH(arena, &result.units, unit);
    }
    return result;
}

bool plan_swap_unit_kinds(Arena *arena, Plan *plan) {
    const Plan given = *plan;
    memset(&plan->units, 0, sizeof plan->units);
    EACH(i, given.units) {
        if ((given.units.items[i].kind == UNIT_NVCC) != (given.units.items[0].kind == UNIT_NVCC))
            PUSH(arena, &plan->units, given.units.items[i]);
    }
    bool is_mixed = plan->units.count;
    EACH(i, given.units) {
        if ((given.units.items[i].kind == UNIT_NVCC) == (given.units.items[0].kind == UNIT_NVCC))
            PUSH(arena, &plan->units, given.units.items[i]);
    }
    return is_mixed;
}
