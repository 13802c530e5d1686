#include "flags/nvcc_quoting.h"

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
void nvcc_add_define(Arena *arena, ShellSyntax shell, Strs *command, const char *define) {
    const char *inside = with_backslashes(arena, define, "\\$`");
    if (shell == SHELL_WINDOWS) {
        const char *quoted = shell_quote_as(arena, shell, str_format(arena, " %s", define));
        inside = str_replace(arena, str_slice(arena, quoted + 2, strlen(quoted) - 3), "\\\"", "\"");
    }
    strs_add_format(arena, command, "-D%s", as_one_value(arena, inside));
}

void nvcc_add_host_flag(Arena *arena, ShellSyntax shell, Strs *command, const char *flag) {
    // On Windows it passes on what stands in double quotes as it is.
    const char *quoted = shell_quote_as(arena, shell, flag);
    if (shell == SHELL_WINDOWS && *quoted != '"' && strpbrk(flag, ",'\\$`"))
        quoted = str_format(arena, "\"%s%s\"", flag, str_ends(flag, "\\") ? "\\" : "");
    STRS_ADD(arena, command, "-Xcompiler", shell == SHELL_WINDOWS ? quoted : as_one_value(arena, quoted));
}

// No escape gets these characters through nvcc's own -I, but only its host compiler reads headers.
void nvcc_add_include(Arena *arena, ShellSyntax shell, Strs *command, const char *option,
                      const char *folder) {
    // cl.exe has no -isystem.
    if (shell == SHELL_WINDOWS && str_equal(option, "-isystem")) option = "-I";
    if (shell == SHELL_WINDOWS) folder = str_replace(arena, folder, "\\", "/");
    if (strpbrk(folder, ",'\"\\$`"))
        nvcc_add_host_flag(arena, shell, command, str_format(arena, "%s%s", option, folder));
    else if (str_equal(option, "-I"))
        strs_add_format(arena, command, "-I%s", folder);
    else
        STRS_ADD(arena, command, option, folder);
}

void nvcc_add_host_flags(Arena *arena, ShellSyntax shell, Strs *command, Flags flags) {
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        switch (flag->option) {
        case OPTION_DEFINE: nvcc_add_define(arena, shell, command, flag->value); break;
        case OPTION_UNDEFINE: strs_add_format(arena, command, "-U%s", flag->value); break;
        case OPTION_INCLUDE_DIR: nvcc_add_include(arena, shell, command, "-I", flag->value); break;
        case OPTION_SYSTEM_INCLUDE_DIR:
            nvcc_add_include(arena, shell, command, "-isystem", flag->value);
            break;
        case OPTION_FORCED_INCLUDE: STRS_ADD(arena, command, "-include", flag->value); break;
        case OPTION_STANDARD: break;
        default: EACH(j, flag->words) nvcc_add_host_flag(arena, shell, command, flag->words.items[j]);
        }
    }
}

Strs nvcc_spell_rdc(Arena *arena, Flags flags) {
    Strs spelled = {0};
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        if (flag->option == OPTION_RDC || flag->option == OPTION_DEVICE_COMPILE)
            strs_add_format(arena, &spelled, "-rdc=%s", flag->value ? flag->value : "true");
        else
            strs_extend(arena, &spelled, flag->words);
    }
    return spelled;
}
