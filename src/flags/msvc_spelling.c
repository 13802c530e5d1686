#include "flags/msvc_spelling.h"

const char *cflag_in_gcc_spelling(Arena *arena, const char *flag) {
    if (is_msvc_option(flag) && str_starts(flag + 1, "std:"))
        return str_format(arena, "-std=%s", flag + strlen("/std:"));
    if (str_equal(flag, "-MT")) return "/MT"; // gcc's would take the next word for its value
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
