#include "flags/option_files.h"

#include "base/path.h"
#include "base/shell.h"
#include "os/files.h"

enum { DEEPEST_FILE = 8 };

typedef struct {
    Arena *arena;
    const char *cwd;
    Dialect dialect;
    OpenedFlags opened;
} Opener;

// gcc's rules: quotes group, and a backslash escapes any character, inside quotes too. Those of nvcc differ
// in corners.
static bool split_file(Opener *opener, Bytes text, Strs *words) {
    bool is_nvcc = opener->dialect == DIALECT_NVCC;
    opener->opened.doubtful |= strlen(text.data) != text.size || (is_nvcc && strpbrk(text.data, "\\'"));
    if (ON_WINDOWS) return shell_split(opener->arena, text.data, words);
    for (const char *at = text.data;;) {
        while (is_space(*at)) at++;
        if (!*at) return true;
        Buf word = {.arena = opener->arena};
        char quote = 0;
        for (; *at && (quote || !is_space(*at)); at++) {
            opener->opened.doubtful |= is_nvcc && quote && *at == ',';
            if (*at == '\\' && at[1])
                buf_add_char(&word, *++at);
            else if (*at == quote)
                quote = 0;
            else if (!quote && (*at == '"' || *at == '\''))
                quote = *at;
            else
                buf_add_char(&word, *at);
        }
        if (quote) return false;
        strs_add(opener->arena, words, buf_str(&word));
    }
}

static void add_words(Opener *opener, Strs words, int depth, Strs *all);

static void add_file(Opener *opener, const char *name, int depth, Strs *all) {
    Bytes text;
    Strs words = {0};
    strs_add(opener->arena, &opener->opened.files, name);
    if (!os_read_file(opener->arena, path_join(opener->arena, opener->cwd, name), &text))
        opener->opened.doubtful = true;
    else if (depth == DEEPEST_FILE || !split_file(opener, text, &words))
        opener->opened.malformed = name;
    else
        add_words(opener, words, depth + 1, all);
}

static void add_words(Opener *opener, Strs words, int depth, Strs *all) {
    Flags flags = flags_parse(opener->arena, words, opener->dialect);
    for (size_t i = 0; i < flags.count && !opener->opened.malformed; i++) {
        const Flag *flag = &flags.items[i];
        if (flag->option != OPTION_OPTION_FILE) {
            strs_extend(opener->arena, all, flag->words);
            continue;
        }
        opener->opened.doubtful |= (flag->traits & TRAIT_NO_PLAIN_COMPILE) != 0;
        Strs names = str_split(opener->arena, flag->value, flag->traits & TRAIT_COMMA_LIST ? "," : "");
        EACH(j, names) add_file(opener, names.items[j], depth, all);
    }
}

OpenedFlags flags_open_files(Arena *arena, Strs words, Dialect dialect, const char *cwd) {
    Opener opener = {arena, cwd, dialect, {.flags = flags_parse(arena, words, dialect)}};
    if (!flags_find(opener.opened.flags, OPTION_OPTION_FILE)) return opener.opened;
    // A file's last flag may have its value in the next word.
    Strs all = {0};
    add_words(&opener, words, 0, &all);
    opener.opened.flags = flags_parse(arena, all, dialect);
    return opener.opened;
}
