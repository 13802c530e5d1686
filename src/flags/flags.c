#include "flags/flags.h"

#include "base/shell.h"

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

const char *cflag_in_gcc_spelling(Arena *arena, const char *flag) {
    if (is_msvc_option(flag) && str_starts(flag + 1, "std:"))
        return str_format(arena, "-std=%s", flag + strlen("/std:"));
    return *flag == '/' && flag[1] && strchr("IDU", flag[1]) ? str_format(arena, "-%s", flag + 1) : flag;
}

// link.exe's own options would pass for -l and -L, so they get a slash.
const char *ldflag_in_gcc_spelling(Arena *arena, const char *flag) {
    const char *lower = str_lower(arena, flag);
    if (!is_msvc_option(flag))
        return str_ends(lower, ".lib")
                   ? str_format(arena, "-l%.*s", (int)(strlen(flag) - strlen(".lib")), flag)
                   : flag;
    if (str_starts(lower + 1, "libpath:"))
        return str_format(arena, "-L%s", str_replace(arena, flag + strlen("/libpath:"), "\"", ""));
    return str_starts_any(lower, LIST("-ltcg", "-largeaddressaware", "-linkrepro"))
               ? str_format(arena, "/%s", flag + 1)
               : flag;
}

static const char *with_backslashes(Arena *arena, const char *text, const char *special) {
    Buf escaped = {.arena = arena};
    for (; *text; text++) {
        if (strchr(special, *text)) buf_add_char(&escaped, '\\');
        buf_add_char(&escaped, *text);
    }
    return buf_str(&escaped);
}

static const char *as_one_value(Arena *arena, const char *text) {
    return with_backslashes(arena, text, "\\,\"");
}

// nvcc puts a definition between double quotes, and escapes only the double quotes inside it.
void nvcc_add_define(Arena *arena, Strs *command, const char *define) {
    if (ON_WINDOWS) {
        const char *quoted = shell_quote(arena, str_format(arena, " %s", define));
        const char *inside =
            str_replace(arena, str_slice(arena, quoted + 2, strlen(quoted) - 3), "\\\"", "\"");
        strs_add(arena, command, str_format(arena, "-D%s", as_one_value(arena, inside)));
        return;
    }
    strs_add(arena, command,
             str_format(arena, "-D%s", as_one_value(arena, with_backslashes(arena, define, "\\$`"))));
}

void nvcc_add_host_flag(Arena *arena, Strs *command, const char *flag) {
    // On Windows it passes on what stands in double quotes as it is.
    const char *quoted = shell_quote(arena, flag);
    if (ON_WINDOWS && *quoted != '"' && strpbrk(flag, ",'\\$`"))
        quoted = str_format(arena, "\"%s%s\"", flag, str_ends(flag, "\\") ? "\\" : "");
    STRS_ADD(arena, command, "-Xcompiler", ON_WINDOWS ? quoted : as_one_value(arena, quoted));
}

// No escape gets these characters through nvcc's own -I, but only its host compiler reads headers.
void nvcc_add_include(Arena *arena, Strs *command, const char *option, const char *folder) {
    // cl.exe has no -isystem.
    if (ON_WINDOWS) option = "-I", folder = str_replace(arena, folder, "\\", "/");
    if (strpbrk(folder, ",'\"\\$`"))
        nvcc_add_host_flag(arena, command, str_format(arena, "%s%s", option, folder));
    else if (str_equal(option, "-I"))
        strs_add(arena, command, str_format(arena, "-I%s", folder));
    else
        STRS_ADD(arena, command, option, folder);
}

void nvcc_add_cflags(Arena *arena, Strs *command, Strs cflags) {
    EACH(i, cflags) {
        const char *value;
        if ((value = flag_take(cflags, &i, LIST("-D"))))
            nvcc_add_define(arena, command, value);
        else if ((value = flag_take(cflags, &i, LIST("-I"))))
            nvcc_add_include(arena, command, "-I", value);
        else if ((value = flag_take(cflags, &i, LIST("-isystem"))))
            nvcc_add_include(arena, command, "-isystem", value);
        else if ((value = flag_take(cflags, &i, LIST("-U"))))
            strs_add(arena, command, str_format(arena, "-U%s", value));
        else if ((value = flag_take(cflags, &i, LIST("-include"))))
            STRS_ADD(arena, command, "-include", value);
        else if (!flag_take(cflags, &i, STANDARD_FLAGS))
            nvcc_add_host_flag(arena, command, cflags.items[i]);
    }
}

Strs nvcc_spell_rdc(Arena *arena, Strs flags) {
    Strs spelled = {0};
    EACH(i, flags) {
        const char *flag = flags.items[i];
        bool has_value = i + 1 < flags.count && str_in(flags.items[i + 1], LIST("true", "false"));
        if (str_in(flag, LIST("-dc", "--device-c")) || (str_in(flag, RDC_FLAGS) && !has_value)) {
            flag = "-rdc=true";
        } else {
            const char *value = flag_take(flags, &i, RDC_FLAGS);
            if (value) flag = str_format(arena, "-rdc=%s", value);
        }
        strs_add(arena, &spelled, flag);
    }
    return spelled;
}
