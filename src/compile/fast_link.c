#include "compile/fast_link.h"

#include "exec/runner.h"
#include "os/system.h"

// Flags on which the two linkers agree.
static bool is_plain(Flags flags) {
    for (size_t i = 1; i < flags.count; i++) {
        const Flag *flag = &flags.items[i];
        if (flag->option == OPTION_SHARED || flag->option == OPTION_LIBRARY ||
            flag->option == OPTION_LIBRARY_DIR)
            continue;
        if (flag->option != OPTION_OPERAND && flag->option != OPTION_FOR_LINKER) return false;
        if ((flag->traits & TRAIT_COMMA_LIST) && strchr(flag->value, ',')) return false;
        bool is_known_path =
            *flag->value == '/' && (strstr(flag->value, ".so") || str_equal(flag[-1].value, "-rpath"));
        if (!is_known_path && !str_in(flag->value, LIST("-Bsymbolic", "-rpath"))) return false;
    }
    return true;
}

static bool try_gold(StepTask *task, Completed *completed, Error *error) {
    const Step *step = task->step;
    Arena *scratch = task->scratch;
    Strs argv = {0};
    strs_extend(scratch, &argv, step->argv);
    // Unlike the default linker, gold would export these.
    if (!step_write(scratch, step, "hidden", bytes_of("{ local: __bss_start; _edata; _end; };\n"), error))
        return false;
    STRS_ADD(scratch, &argv, "-fuse-ld=gold", "-Xlinker", "--version-script", "-Xlinker",
             step_path(scratch, step, "hidden"));
    if (!task_spawn(task, argv, completed, error)) return false;
    return (!completed->status && !completed->err.size) || task_spawn(task, step->argv, completed, error);
}

void use_fast_linker(Arena *arena, const Plan *plan, Step *link) {
    Strs words = strs_copy(arena, plan->link);
    strs_extend(arena, &words, plan->link_libraries);
    Flags flags = flags_parse(arena, words, DIALECT_GCC);
    if (plan->plain || !str_equal(os_cpu_name(), "x86_64") || !flags_find(flags, OPTION_SHARED) ||
        !strs_contain(flags_values(arena, flags, OPTION_LIBRARY), "torch_cpu") || !is_plain(flags))
        return;
    link->perform = try_gold;
    link->settings = digest_of(bytes_of("gold"));
}
