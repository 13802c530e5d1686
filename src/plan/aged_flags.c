#include "plan/aged_flags.h"

#include "flags/msvc_spelling.h"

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

static const char *raised(Arena *arena, const Torch *torch, const char *standard, FlagRepairs *repairs) {
    int number = standard_number(standard);
    if (!number || number >= torch->standard) return standard;
    const char *needed =
        str_format(arena, "%s++%d", str_starts(standard, "gnu") ? "gnu" : "c", torch->standard);
    flag_repairs_add(arena, repairs, "-std",
                     str_format(arena, "-std=%s is too old for torch %s; using -std=%s", standard,
                                release_text(arena, torch->version), needed));
    return needed;
}

Flags with_current_standard(Arena *arena, const Torch *torch, Flags flags, Dialect dialect,
                            FlagRepairs *repairs) {
    Strs current = {0};
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        const char *standard = flag->option == OPTION_STANDARD ? flag->value : NULL;
        if (flag->option == OPTION_FOR_HOST_COMPILER && flag->words.count == 2) {
            standard = str_after(flag->value, "-std=");
            if (standard) strs_add(arena, &current, flag->name);
        }
        if (standard)
            strs_add_format(arena, &current, "-std=%s", raised(arena, torch, standard, repairs));
        else
            strs_extend(arena, &current, flag->words);
    }
    return flags_parse(arena, current, dialect);
}

// False if the word is an option that cannot be respelled.
static bool respell(Arena *arena, const char *word, Strs *words, FlagRepairs *repairs, Error *error) {
    const char *spelled = looks_like_msvc_option(word) ? msvc_option_for_gcc(arena, word) : word;
    if (!spelled) {
        fail(error, ERR_USAGE, "the flag %s is for Microsoft's compiler, and gcc has nothing like it", word);
        return error_hint(error, "in the project's script, give it only where os.name == \"nt\"");
    }
    if (*spelled) strs_add(arena, words, spelled);
    if (spelled != word)
        flag_repairs_add(arena, repairs, "MSVC flags",
                         str_format(arena, "the flag %s is for Microsoft's compiler; %s%s", word,
                                    *spelled ? "using " : "leaving it out", spelled));
    return true;
}

bool respell_msvc_flags(Arena *arena, Flags *flags, Dialect dialect, FlagRepairs *repairs, Error *error) {
    Strs words = {0};
    EACH(i, *flags) {
        const Flag *flag = &flags->items[i];
        bool forwards = flag->option == OPTION_FOR_HOST_COMPILER;
        Strs given = forwards ? str_split(arena, flag->value, ", ") : (Strs){0}, spelled = {0};
        if (flag->option == OPTION_OPERAND) strs_add(arena, &given, flag->value);
        // After an option of gcc's, it may be that option's folder.
        if (!given.count || !looks_like_msvc_option(given.items[0])) {
            strs_extend(arena, &words, flag->words);
            continue;
        }
        EACH(j, given) {
            if (!respell(arena, given.items[j], &spelled, repairs, error)) return false;
        }
        EACH(j, spelled) {
            if (dialect == DIALECT_NVCC) strs_add(arena, &words, "-Xcompiler");
            strs_add(arena, &words, spelled.items[j]);
        }
    }
    *flags = flags_parse(arena, words, dialect);
    return true;
}
