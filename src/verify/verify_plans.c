#include "verify/verify_plans.h"

// A flag takes each one's place, since a link with no flags at all may go to another linker.
static bool keep_symbols_in(Arena *arena, Strs *words) {
    Flags flags = flags_parse(arena, *words, DIALECT_GCC);
    bool changed = false;
    *words = (Strs){0};
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        Strs forwarded = flag->option == OPTION_FOR_LINKER ? str_split(arena, flag->value, ",") : (Strs){0};
        Flags of_linker = flags_parse(arena, forwarded, DIALECT_LINKER);
        if (flag->option != OPTION_STRIP && !flags_find(of_linker, OPTION_STRIP)) {
            strs_extend(arena, words, flag->words);
            continue;
        }
        Strs rest = flags_without(arena, of_linker, OPTION_STRIP);
        strs_add(arena, &rest, "--discard-locals");
        strs_add_format(arena, words, "-Wl,%s", strs_join(arena, rest, ","));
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
    Strs flags = {0}, command = unit->kind == UNIT_NVCC
                                    ? flags_without(arena, unit_command_flags(arena, unit), OPTION_OPTIMISE)
                                    : strs_copy(arena, unit->command);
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
