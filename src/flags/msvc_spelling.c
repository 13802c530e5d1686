#include "flags/msvc_spelling.h"

const char *msvc_flag(Strs words, MsvcOption option) {
    const char *const *starts[] = {
        [MSVC_RUNTIME] = LIST("MT", "MD"),
        [MSVC_STATIC_RUNTIME] = LIST("MT"),
        [MSVC_CHARSET] = LIST("source-charset", "execution-charset"),
        [MSVC_OPTIMISE] = LIST("O1", "O2", "Od", "Ox"),
        [MSVC_DEBUG_INFO] = LIST("Z7", "Zi", "ZI"),
    };
    for (size_t i = words.count; i--;)
        if (is_msvc_option(words.items[i]) && str_starts_any(words.items[i] + 1, starts[option]))
            return words.items[i];
    return NULL;
}

const char *cflag_in_msvc_spelling(const char *flag) {
    static const char *const pairs[][2] = {
        {"-O0", "/Od"},     {"-O3", "/O2"},          {"-Ofast", "/O2"},
        {"-g", "/Z7"},      {"-fopenmp", "/openmp"}, {"-Wall", "/W3"},
        {"-Wextra", "/W4"}, {"-Werror", "/WX"},      {"-ffast-math", "/fp:fast"},
        {"-fPIC", ""},      {"-pthread", ""}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (str_equal(flag, pairs[i][0])) return pairs[i][1];
    return str_starts_any(flag, LIST("-Wno-", "-fvisibility")) ? "" : flag;
}

// cl.exe has no dialects, and nothing before C++14 and C11.
const char *standard_in_msvc_spelling(Arena *arena, const char *standard) {
    const char *name =
        str_starts(standard, "gnu") ? str_format(arena, "c%s", standard + strlen("gnu")) : standard;
    if (str_in(name, LIST("c++98", "c++03", "c++0x", "c++11", "c++1y"))) name = "c++14";
    if (str_in(name, LIST("c89", "c90", "c99"))) name = "c11";
    if (str_in(name, LIST("c++2b", "c++23"))) name = "c++latest";
    return str_format(arena, "/std:%s", str_replace(arena, str_replace(arena, name, "1z", "17"), "2a", "20"));
}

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

bool looks_like_msvc_option(const char *word) {
    if (*word != '/' || strchr(word + 1, '/')) return false;
    return str_in(word + 1, LIST("w", "bigobj", "permissive-", "nologo", "utf-8", "sdl", "Wall")) ||
           str_starts_any(word + 1, LIST("wd", "we", "std:", "openmp", "arch:", "fp:")) ||
           (word[1] && strchr("DEFGIJMOUWZ", word[1]) && !str_in(word + 1, LIST("Users", "Data")));
}

const char *msvc_option_for_gcc(Arena *arena, const char *word) {
    static const char *const pairs[][2] = {{"/w", "-w"},
                                           {"/Od", "-O0"},
                                           {"/O1", "-Os"},
                                           {"/O2", "-O2"},
                                           {"/Ox", "-O2"},
                                           {"/O3", "-O3"},
                                           {"/openmp", "-fopenmp"},
                                           {"/arch:AVX", "-mavx"},
                                           {"/arch:AVX2", "-mavx2"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (str_equal(word, pairs[i][0])) return pairs[i][1];
    if (str_starts_any(word + 1, LIST("W", "wd", "we", "EH", "MD", "MT", "MP", "Zc:", "Zi", "Z7", "FS",
                                      "bigobj", "permissive-", "nologo", "utf-8", "sdl")))
        return "";
    const char *spelled = str_equal(word, "/std:c++latest") ? word : cflag_in_gcc_spelling(arena, word);
    return spelled == word ? NULL : spelled;
}
