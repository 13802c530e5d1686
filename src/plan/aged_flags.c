#include "plan/aged_flags.h"

// 17 for "gnu++17" and "c++1z"; 0 if this is no C++ standard or is not known.
static int standard_number(const char *standard) {
    const char *year = strstr(standard, "++");
    if (!year) return 0;
    year += 2;
    if (str_in(year, LIST("98", "03"))) return 3;
    const struct {
        const char *draft;
        int number;
    } drafts[] = {{"0x", 11}, {"1y", 14}, {"1z", 17}, {"2a", 20}, {"2b", 23}, {"2c", 26}};
    for (size_t i = 0; i < COUNT_OF(drafts); i++) {
        if (str_equal(year, drafts[i].draft)) return drafts[i].number;
    }
    return leading_number(year, NULL);
}

static const char *raised(Arena *arena, const Torch *torch, const char *standard, Strs *warnings) {
    int number = standard_number(standard);
    if (!number || number >= torch->standard) return standard;
    const char *needed =
        str_format(arena, "%s++%d", str_starts(standard, "gnu") ? "gnu" : "c", torch->standard);
    strs_add_new(arena, warnings,
                 str_format(arena, "-std=%s is too old for torch %s; using -std=%s", standard,
                            release_text(arena, torch->version), needed));
    return needed;
}

static Flags with_current_standard(Arena *arena, const Torch *torch, Flags flags, Dialect dialect,
                                   Strs *warnings) {
    Strs current = {0};
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        const char *standard = flag->option == OPTION_STANDARD ? flag->value : NULL;
        if (flag->option == OPTION_FOR_HOST_COMPILER && flag->words.count == 2) {
            standard = str_after(flag->value, "-std=");
            if (standard) strs_add(arena, &current, flag->name);
        }
        if (standard)
            strs_add_format(arena, &current, "-std=%s", raised(arena, torch, standard, warnings));
        else
            strs_extend(arena, &current, flag->words);
    }
    return flags_parse(arena, current, dialect);
}

// An architecture above all that the toolkit knows is not aged but too new, which is an error.
static const char *dropped_arch(Arena *arena, const Toolkit *toolkit, const char *value) {
    Strs words = str_split(arena, value, "=,[]\"\\");
    EACH(i, words) {
        Arch arch;
        if (!arch_read(words.items[i], &arch) || archs_contain(toolkit->archs, (Arch){.number = arch.number}))
            continue;
        bool older = arch.number < toolkit->archs.items[0].number;
        bool renamed = arch.number == 101 && toolkit->version.major >= 13; // it became sm_110
        if (older || renamed) return str_format(arena, "sm_%d", arch.number);
    }
    return NULL;
}

// PTX was there for all later GPUs, so the oldest architecture that remains takes it over.
static void keep_ptx(Arena *arena, const Toolkit *toolkit, const char *value, Strs *flags) {
    const char *code = strstr(value, "code="), *ptx = code ? strstr(code, "compute_") : NULL;
    int heir = ptx ? archs_next_after(toolkit->archs, leading_number(ptx + strlen("compute_"), NULL)) : 0;
    if (heir)
        strs_add_new(arena, flags, str_format(arena, "-gencode=arch=compute_%d,code=compute_%d", heir, heir));
}

static Flags with_current_archs(Arena *arena, const Toolkit *toolkit, Flags flags, Strs *warnings) {
    Strs current = {0}, dropped = {0};
    bool others_remain = false;
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        const char *value =
            flag->option == OPTION_GENCODE || flag->option == OPTION_ARCH ? flag->value : NULL;
        const char *name = value ? dropped_arch(arena, toolkit, value) : NULL;
        others_remain |= value && !name;
        if (name) strs_add_new(arena, &dropped, name);
        if (name) keep_ptx(arena, toolkit, value, &current);
        if (!name) strs_extend(arena, &current, flag->words);
    }
    if (!dropped.count || !others_remain) return flags;
    strs_add_new(arena, warnings,
                 str_format(arena, "CUDA %s no longer compiles for %s; building for the other architectures",
                            release_text(arena, toolkit->version), strs_join(arena, dropped, ", ")));
    return flags_parse(arena, current, DIALECT_NVCC);
}

void adjust_aged_flags(Arena *arena, const Toolchain *toolchain, RequestFlags *flags, Strs *warnings) {
    flags->host = with_current_standard(arena, toolchain->torch, flags->host, DIALECT_GCC, warnings);
    if (!toolchain->toolkit || !toolchain->toolkit->archs.count) return;
    flags->cuda = with_current_standard(arena, toolchain->torch, flags->cuda, DIALECT_NVCC, warnings);
    flags->cuda = with_current_archs(arena, toolchain->toolkit, flags->cuda, warnings);
    flags->device_link = with_current_archs(arena, toolchain->toolkit, flags->device_link, warnings);
}
