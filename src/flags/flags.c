#include "flags/flags.h"

bool flag_forwards(const char *flag) {
    return str_in(flag, LIST("-Xcompiler", "--compiler-options", "-Xptxas", "--ptxas-options", "-Xlinker",
                             "--linker-options", "-Xnvlink", "--nvlink-options", "-Xcudafe", "-Xcicc",
                             "-Xfatbin", "-Xarchive", "-Xclang", "-Xassembler", "-Xpreprocessor"));
}

const char *flag_take(Strs flags, size_t *index, const char *const *names) {
    if (*index && flag_forwards(flags.items[*index - 1]) && !flag_forwards(flags.items[*index])) return NULL;
    for (; *names; names++) {
        const char *rest = str_after(flags.items[*index], *names);
        if (!rest) continue;
        if (!*rest) return *index + 1 < flags.count ? flags.items[++*index] : NULL;
        if (*rest == '=') return rest + 1;
        if (strlen(*names) == 2) return rest;
    }
    return NULL;
}

Strs flag_values(Arena *arena, Strs flags, const char *const *names) {
    Strs values = {0};
    EACH(i, flags) {
        const char *value = flag_take(flags, &i, names);
        if (value) strs_add(arena, &values, value);
    }
    return values;
}

const char *flag_last(Strs flags, const char *const *names) {
    const char *last = NULL;
    EACH(i, flags) {
        const char *value = flag_take(flags, &i, names);
        if (value) last = value;
    }
    return last;
}

bool flags_have(Strs flags, const char *const *exact) {
    EACH(i, flags) {
        if (str_in(flags.items[i], exact)) return true;
        i += flag_forwards(flags.items[i]);
    }
    return false;
}
