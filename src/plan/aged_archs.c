#include "plan/aged_archs.h"

// One flag, or an -arch with its -code.
typedef struct {
    Strs words;
    Archs code;
    Arch source; // the virtual architecture that it compiles for
} Target;

typedef VEC(Target) Targets;

static void add_code(Arena *arena, Archs *code, const char *list) {
    Strs words = str_split(arena, list, ",[]\"'\\ ");
    Arch arch;
    EACH(i, words) {
        if (arch_read(words.items[i], &arch)) archs_add(arena, code, arch);
    }
}

static Target read_target(Arena *arena, Flags all, const Flag *flag) {
    Target target = {.words = strs_copy(arena, flag->words)};
    const char *source = flag->option == OPTION_ARCH ? flag->value : strstr(flag->value, "arch=");
    Strs words = str_split(arena, source, "=,\"'\\ ");
    if (words.count && !arch_read(words.items[words.count > 1], &target.source)) target.source = (Arch){0};
    if (flag->option == OPTION_GENCODE) {
        const char *code = strstr(flag->value, "code="), *rest = code ? strstr(code, "arch=") : NULL;
        if (code)
            add_code(arena, &target.code,
                     str_slice(arena, code + 5, rest ? (size_t)(rest - code) - 5 : strlen(code + 5)));
        return target;
    }
    EACH(i, all) {
        if (all.items[i].option != OPTION_CODE) continue;
        strs_extend(arena, &target.words, all.items[i].words);
        add_code(arena, &target.code, all.items[i].value);
    }
    if (!target.code.count && target.source.number)
        PUSH(arena, &target.code,
             (Arch){target.source.number, target.source.suffix, target.source.cubin, true});
    return target;
}

// nvcc heeds only the last -arch.
static Targets read_targets(Arena *arena, Flags flags, Strs *others) {
    Targets targets = {0};
    const Flag *arch = flags_find(flags, OPTION_ARCH);
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        if (flag->option == OPTION_GENCODE || flag == arch)
            PUSH(arena, &targets, read_target(arena, flags, flag));
        else if (flag->option != OPTION_ARCH && (flag->option != OPTION_CODE || !arch))
            strs_extend(arena, others, flag->words);
    }
    return targets;
}

static Archs code_of(Arena *arena, Targets targets) {
    Archs all = {0};
    EACH(i, targets) {
        EACH(j, targets.items[i].code) archs_add(arena, &all, targets.items[i].code.items[j]);
    }
    return all;
}

Archs archs_of_flags(Arena *arena, Flags flags) {
    return code_of(arena, read_targets(arena, flags, &(Strs){0}));
}

static void add_target(Arena *arena, Targets *targets, Arch arch) {
    Archs code = {0};
    PUSH(arena, &code, arch);
    PUSH(arena, targets, (Target){arch_nvcc_flags(arena, code), code, arch});
}

// One above all that the toolkit knows is not aged but too new, which is an error.
bool toolkit_has_dropped(const Toolkit *toolkit, Arch arch) {
    if (!arch.number || !toolkit->archs.count || archs_contain(toolkit->archs, (Arch){.number = arch.number}))
        return false;
    return arch.number < toolkit->archs.items[0].number ||
           (arch.number == 101 && toolkit->version.major >= 13); // now sm_110
}

// PTX was there for all later GPUs, so the oldest architecture that remains takes it over.
static Targets without_dropped(Arena *arena, const Toolkit *toolkit, Targets targets, FlagRepairs *repairs) {
    Targets kept = {0};
    Strs dropped = {0};
    EACH(i, targets) {
        Target target = targets.items[i];
        bool stays = !toolkit_has_dropped(toolkit, target.source);
        EACH(j, target.code) stays &= !toolkit_has_dropped(toolkit, target.code.items[j]);
        if (stays) PUSH(arena, &kept, target);
        for (size_t j = 0; !stays && j < target.code.count; j++) {
            Arch arch = target.code.items[j],
                 heir = {archs_next_after(toolkit->archs, arch.number), .ptx = true};
            bool is_gone = toolkit_has_dropped(toolkit, arch);
            strs_add_new(arena, &dropped,
                         str_format(arena, "sm_%d", (is_gone ? arch : target.source).number));
            if (!is_gone || (arch.ptx && heir.number)) add_target(arena, &kept, is_gone ? heir : arch);
        }
    }
    if (dropped.count)
        flag_repairs_add(arena, repairs, DROPPED_ARCHS_REPAIR,
                         str_format(arena, "CUDA %s no longer compiles for %s; leaving that out",
                                    release_text(arena, toolkit->version), strs_join(arena, dropped, ", ")));
    return kept;
}

// The number of the cubin that the GPU would take, or 0.
static int best_cubin(Archs code, int gpu) {
    int best = 0;
    EACH(i, code) {
        if (arch_cubin_runs_on(code.items[i], gpu)) best = code.items[i].number;
    }
    return best;
}

static bool runs_on(Archs code, int gpu) {
    EACH(i, code) {
        if (arch_cubin_runs_on(code.items[i], gpu) || arch_ptx_runs_on(code.items[i], gpu)) return true;
    }
    return false;
}

// Code for targets such as sm_90a uses instructions that other GPUs lack.
static bool has_portable_code(Archs code, int up_to) {
    EACH(i, code) {
        if (!code.items[i].suffix && code.items[i].number <= up_to) return true;
    }
    return !code.count;
}

static void add_wanted(Arena *arena, Targets *targets, const ArchGoal *goal, bool was_dropped,
                       FlagRepairs *repairs) {
    Archs code = code_of(arena, *targets), added = {0};
    // PTX that was only handed on is no reason to go without machine code.
    bool has_cubin = false;
    EACH(i, code) has_cubin |= code.items[i].cubin;
    bool nothing_left = was_dropped && !has_cubin;
    EACH(i, goal->archs) {
        Arch wanted = goal->archs.items[i];
        if (nothing_left || (code.count && !goal->is_default && !runs_on(code, wanted.number) &&
                             has_portable_code(code, wanted.number)))
            archs_add(arena, &added, wanted);
    }
    EACH(i, added) add_target(arena, targets, added.items[i]);
    if (added.count)
        flag_repairs_add(arena, repairs, "added architectures",
                         str_format(arena, "the project names only older architectures; building for %s too",
                                    archs_text(arena, added)));
}

// One who asks for sm_90a does not mean sm_90.
static int cubin_for(Archs code, Arch wanted) {
    return wanted.suffix && !archs_contain(code, wanted) ? 0 : best_cubin(code, wanted.number);
}

// Each GPU gets the machine code that it would have had from the whole list, or else its own.
static Targets only_wanted(Arena *arena, Targets targets, Archs wanted, FlagRepairs *repairs) {
    Archs code = code_of(arena, targets);
    Targets kept = {0};
    EACH(i, targets) {
        bool serves = false;
        EACH(j, wanted) {
            int best = cubin_for(code, wanted.items[j]);
            serves |= best && best == best_cubin(targets.items[i].code, wanted.items[j].number);
        }
        if (serves) PUSH(arena, &kept, targets.items[i]);
    }
    EACH(i, wanted) {
        Arch arch = wanted.items[i];
        arch.cubin &= !cubin_for(code, arch);
        if ((arch.cubin || arch.ptx) && has_portable_code(code, INT32_MAX)) add_target(arena, &kept, arch);
    }
    if (!kept.count) return targets;
    Archs left = code_of(arena, kept);
    bool differs = left.count != code.count;
    EACH(i, left) differs |= !archs_contain(code, left.items[i]);
    if (differs && code.count)
        strs_add_new(arena, &repairs->notes,
                     str_format(arena,
                                "the project lists %s; building only for %s, and --arch chooses others",
                                archs_text(arena, code), archs_text(arena, left)));
    return kept;
}

Flags fit_archs(Arena *arena, const Toolkit *toolkit, Flags flags, const ArchGoal *goal,
                FlagRepairs *repairs) {
    Strs words = {0};
    Targets targets = read_targets(arena, flags, &words);
    if (!targets.count) return flags;
    FlagRepairs made = {0};
    if (goal->repairs) targets = without_dropped(arena, toolkit, targets, &made);
    if (goal->alone)
        targets = only_wanted(arena, targets, goal->archs, &made);
    else if (goal->repairs)
        add_wanted(arena, &targets, goal, made.names.count, &made);
    if (!made.notes.count && !goal->alone) return flags;
    EACH(i, made.names) strs_add_new(arena, &repairs->names, made.names.items[i]);
    EACH(i, made.notes) strs_add_new(arena, &repairs->notes, made.notes.items[i]);
    EACH(i, targets) strs_extend(arena, &words, targets.items[i].words);
    return flags_parse(arena, words, DIALECT_NVCC);
}
