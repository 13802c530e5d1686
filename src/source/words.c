#include "source/words.h"

bool word_is(Words words, size_t at, const char *text) {
    return at < words.count && words.items[at].text[0] == text[0] && !strcmp(words.items[at].text, text);
}

bool word_is_identifier(Words words, size_t at) {
    static const char *const keywords[] = {
        "alignas",   "alignof",      "asm",        "auto",    "bool",          "char",      "char16_t",
        "char32_t",  "char8_t",      "class",      "concept", "const",         "consteval", "constexpr",
        "constinit", "decltype",     "default",    "delete",  "double",        "enum",      "explicit",
        "extern",    "false",        "final",      "float",   "friend",        "inline",    "int",
        "long",      "mutable",      "namespace",  "new",     "noexcept",      "nullptr",   "operator",
        "override",  "private",      "protected",  "public",  "register",      "requires",  "return",
        "short",     "signed",       "sizeof",     "static",  "static_assert", "struct",    "template",
        "this",      "thread_local", "throw",      "true",    "try",           "typedef",   "typename",
        "union",     "unsigned",     "using",      "virtual", "void",          "volatile",  "wchar_t",
        "_Pragma",   "__restrict",   "__declspec", "__asm",   "__int128",      NULL};
    if (at >= words.count || words.items[at].kind != SCAN_NAME) return false;
    const char *text = words.items[at].text;
    return !(str_starts(text, "__") && str_ends(text, "__")) && !str_in(text, keywords);
}

bool words_have(Words words, const char *text) {
    EACH(i, words) {
        if (word_is(words, i, text)) return true;
    }
    return false;
}

static int bracket_change(Word word) {
    if (word.kind != SCAN_SYMBOL) return 0;
    return strchr("([{", *word.text) ? 1 : strchr(")]}", *word.text) ? -1 : 0;
}

size_t words_step(Words words, size_t at) {
    for (int open = 0; at < words.count;) {
        open += bracket_change(words.items[at++]);
        if (open <= 0) break;
    }
    return at;
}

// A `<` that nothing closes before the end of the statement is a comparison.
size_t words_step_type(Words words, size_t at) {
    if (at >= words.count || words.items[at].kind != SCAN_NAME || !word_is(words, at + 1, "<") ||
        word_is(words, at, "operator"))
        return words_step(words, at);
    int open = 0;
    for (size_t i = at + 1; i < words.count && !word_is(words, i, ";"); i = words_step(words, i)) {
        open += word_is(words, i, "<") && words.items[i - 1].kind == SCAN_NAME;
        open -= word_is(words, i, ">") && !word_is(words, i - 1, "-");
        if (!open) return i + 1;
    }
    return at + 1;
}

WordLists words_split(Arena *arena, Words words) {
    WordLists items = {0};
    size_t begin = 0;
    for (size_t at = 0; at < words.count; at = words_step_type(words, at)) {
        if (!word_is(words, at, ",")) continue;
        PUSH(arena, &items, words_part(words, begin, at));
        begin = at + 1;
    }
    if (words.count) PUSH(arena, &items, words_part(words, begin, words.count));
    return items;
}

Words words_before_value(Words words) {
    size_t at = 0;
    while (at < words.count && !word_is(words, at, "=")) at = words_step_type(words, at);
    return words_part(words, 0, at);
}

Words words_of(Arena *arena, const char *text) {
    Words words = {0};
    Tokens tokens = tokens_begin(arena, bytes_of(text));
    const char *end = tokens.at;
    for (ScanToken token; (token = tokens_next(&tokens)).kind != SCAN_END; end = tokens.at) {
        PUSH(arena, &words,
             (Word){.text = str_slice(arena, token.text.data, token.text.size),
                    .kind = token.kind,
                    .spaced = token.text.data != end});
    }
    return words;
}

const char *words_text(Arena *arena, Words words) {
    Buf text = {.arena = arena};
    EACH(i, words) {
        bool would_merge =
            text.size && is_word_char(text.data[text.size - 1]) && is_word_char(*words.items[i].text);
        if (i && (words.items[i].spaced || would_merge)) buf_add_char(&text, ' ');
        buf_add_str(&text, words.items[i].text);
    }
    return buf_str(&text);
}
