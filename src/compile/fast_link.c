#include "compile/fast_link.h"

#include "exec/runner.h"
#include "os/system.h"

// Flags on which the two linkers agree.
static bool is_plain(Strs words, size_t first) {
    for (size_t i = first; i < words.count; i++) {
        const char *word = words.items[i];
        bool is_folder = i >= 2 && str_equal(words.items[i - 2], "-rpath") && *word == '/';
        if (!is_folder && !str_in(word, LIST("-shared", "-Wl,-Bsymbolic", "-Xlinker", "-rpath")) &&
            !str_starts_any(word, LIST("-l", "-L")) && (*word != '/' || !strstr(word, ".so")))
            return false;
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

void use_fast_linker(const Plan *plan, Step *link) {
    if (plan->plain || !str_equal(os_cpu_name(), "x86_64") ||
        !strs_contain(plan->link_libraries, "-ltorch_cpu") || !strs_contain(plan->link, "-shared") ||
        !is_plain(plan->link, 1) || !is_plain(plan->link_libraries, 0))
        return;
    link->perform = try_gold;
    link->settings = digest_of(bytes_of("gold"));
}
