#include "base/shell.h"

#include "base/env.h"

static bool expand_variable(Buf *word, const char **at, Strs variables) {
    const char *name = *at + 1, *end = name;
    while (is_word_char(*end)) end++;
    const char *value = env_get(variables, str_slice(word->arena, name, (size_t)(end - name)));
    if (!value) return false;
    buf_add_str(word, value);
    *at = end - 1;
    return true;
}

// `variables` is NULL when special characters are plain text.
static bool split(Arena *arena, const char *at, const Strs *variables, Strs *words) {
    for (;;) {
        while (is_space(*at)) at++;
        if (!*at) return true;
        Buf word = {.arena = arena};
        char quote = 0;
        for (; *at && (quote || !is_space(*at)); at++) {
            bool active = variables && quote != '\'';
            if (*at == quote) {
                quote = 0;
            } else if (!quote && (*at == '"' || *at == '\'')) {
                quote = *at;
            } else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1])))) {
                buf_add_char(&word, *++at);
            } else if (active && *at == '$') {
                if (!quote || !expand_variable(&word, &at, *variables)) return false;
            } else if (active && strchr(quote ? "`" : "`<>|&;()*?", *at)) {
                return false;
            } else {
                buf_add_char(&word, *at);
            }
        }
        if (quote) return false;
        strs_add(arena, words, buf_str(&word));
    }
}

static void add_backslashes(Buf *word, size_t count) {
    while (count--) buf_add_char(word, '\\');
}

// Backslashes are plain text, except before a double quote: there each pair gives one, and an odd one escapes
// it.
static bool split_for_windows(Arena *arena, const char *at, Strs *words) {
    while (*(at += strspn(at, " \t\r\n"))) {
        Buf word = {.arena = arena};
        bool quoted = false;
        while (*at && (quoted || !is_space(*at))) {
            size_t run = strspn(at, "\\");
            at += run;
            add_backslashes(&word, *at == '"' ? run / 2 : run);
            if (*at == '"' && run % 2 == 0)
                quoted = !quoted, at++;
            else if (*at == '"' || !run)
                buf_add_char(&word, *at++);
        }
        if (quoted) return false;
        strs_add(arena, words, buf_str(&word));
    }
    return true;
}

static const char *quote_for_windows(Arena *arena, const char *at) {
    if (*at && !strpbrk(at, " \t\r\n\v\"&|<>^()")) return at;
    Buf word = {.arena = arena};
    buf_add_char(&word, '"');
    while (*at) {
        size_t run = strspn(at, "\\");
        at += run;
        add_backslashes(&word, *at == '"' ? 2 * run + 1 : *at ? run : 2 * run);
        if (*at) buf_add_char(&word, *at++);
    }
    buf_add_char(&word, '"');
    return buf_str(&word);
}

bool shell_split_as(Arena *arena, ShellSyntax syntax, const char *text, Strs *words) {
    return syntax == SHELL_WINDOWS ? split_for_windows(arena, text, words) : split(arena, text, NULL, words);
}

bool shell_split(Arena *arena, const char *text, Strs *words) {
    return shell_split_as(arena, THIS_SHELL, text, words);
}

bool shell_split_command(Arena *arena, const char *text, Strs variables, Strs *words) {
    return split(arena, text, &variables, words);
}

// The end of the escape, quotation or substitution that starts at `at`, or else of its one character.
static const char *skip_part(const char *at, bool in_quotes, int depth) {
    enum { DEEPEST = 64 };
    if (*at == '\\') return at + 1 + (at[1] != 0);
    char close = 0;
    if (*at == '`' || (!in_quotes && strchr("\"'", *at))) close = *at;
    if (*at == '$' && (at[1] == '(' || at[1] == '{')) close = *++at == '(' ? ')' : '}';
    if (*at == '(' && depth && !in_quotes) close = ')';
    if (!close || depth == DEEPEST) return at + 1;
    for (at++; *at && *at != close;)
        at = close == '\'' ? at + 1 : skip_part(at, close == '"' || close == '`', depth + 1);
    return at + (*at != 0);
}

ShellText shell_read(Arena *arena, const char *text) {
    ShellText read = {0};
    Buf escaped = {.arena = arena};
    for (const char *at = text, *end; *at; at = end) {
        end = skip_part(at, false, 0);
        bool starts_word = at == text || is_space(at[-1]);
        if (strchr(";|&<>()", *at) || (*at == '#' && starts_word)) {
            read.has_operators = true;
            buf_add_char(&escaped, '\\');
        }
        read.expands |= strchr("$`*?[{", *at) || (*at == '~' && starts_word) ||
                        (*at == '"' && strcspn(at, "$`") < (size_t)(end - at));
        buf_add(&escaped, *at == '\n' ? " " : at, (size_t)(end - at));
    }
    read.arguments = buf_str(&escaped);
    return read;
}

const char *shell_quote_as(Arena *arena, ShellSyntax syntax, const char *word) {
    if (syntax == SHELL_WINDOWS) return quote_for_windows(arena, word);
    const char *at = word;
    while (is_word_char(*at) || (*at && strchr("@%+=:,./-", *at))) at++;
    return *word && !*at ? word : str_format(arena, "'%s'", str_replace(arena, word, "'", "'\\''"));
}

const char *shell_quote(Arena *arena, const char *word) { return shell_quote_as(arena, THIS_SHELL, word); }

const char *shell_join(Arena *arena, Strs words) {
    Strs quoted = {0};
    EACH(i, words) strs_add(arena, &quoted, shell_quote(arena, words.items[i]));
    return strs_join(arena, quoted, " ");
}

const char *shell_set_command(Arena *arena, const char *const *settings) {
    Strs parts = {0};
    for (; *settings; settings += 2)
        strs_add(arena, &parts,
                 ON_WINDOWS ? str_format(arena, "set \"%s=%s\"", settings[0], settings[1])
                            : str_format(arena, "%s=%s", settings[0], shell_quote(arena, settings[1])));
    return ON_WINDOWS ? strs_join(arena, parts, " && ")
                      : str_format(arena, "export %s", strs_join(arena, parts, " "));
}

const char *shell_prepend_command(Arena *arena, const char *variable, const char *folders) {
    if (ON_WINDOWS)
        return str_format(arena, "set \"%s=%s;%%%s%%\"", variable, str_replace(arena, folders, "/", "\\"),
                          variable);
    const char *quoted = shell_quote(arena, folders);
    return str_equal(variable, "PATH")
               ? str_format(arena, "export PATH=%s:\"$PATH\"", quoted)
               : str_format(arena, "export %s=%s${%s:+:$%s}", variable, quoted, variable, variable);
}
