#include "kernels/cpu_rewrite.h"

#include "source/words.h"

// The words of a file as it stands, each with its place, so that every line keeps its number.
typedef struct {
    Words words;
    VEC(const char *) starts;
    Buf out;
    const char *copied; // up to here
} Rewriter;

static void replace(Rewriter *self, size_t at, size_t count, const char *text) {
    const char *start = self->starts.items[at];
    buf_add(&self->out, self->copied, (size_t)(start - self->copied));
    buf_add_str(&self->out, text);
    self->copied =
        count ? self->starts.items[at + count - 1] + strlen(self->words.items[at + count - 1].text) : start;
}

static bool is_triple(Words words, size_t at, const char *symbol) {
    return word_is(words, at, symbol) && word_is(words, at + 1, symbol) && word_is(words, at + 2, symbol);
}

// Back from the `<<<` over a name with its qualifiers, template arguments and pastes, or over brackets.
static size_t kernel_start(Words words, size_t at) {
    for (int open = 0; at--;) {
        open += word_is(words, at, ">") + word_is(words, at, ")") + word_is(words, at, "]") -
                word_is(words, at, "<") - word_is(words, at, "(") - word_is(words, at, "[");
        bool continues = at > 1 && ((word_is(words, at - 1, ":") && word_is(words, at - 2, ":")) ||
                                    (word_is(words, at - 1, "#") && word_is(words, at - 2, "#")));
        if (open > 0 || word_is(words, at, "<") || word_is(words, at, "[")) continue;
        if (!continues) return at;
        at -= 2;
        bool has_more = at && (word_is(words, at - 1, ">") ||
                               (word_is_identifier(words, at - 1) && !word_is(words, at - 1, "else")));
        if (!has_more) return at;
    }
    return 0;
}

static size_t rewrite_launch(Rewriter *self, size_t at) {
    Words words = self->words;
    size_t start = kernel_start(words, at), end = at + 3;
    while (end < words.count && !is_triple(words, end, ">") && !word_is(words, end, ";"))
        end = words_step(words, end);
    if (!is_triple(words, end, ">") || self->starts.items[start] < self->copied) return at;
    replace(self, start, 0, "cuweld_cpu::launch([&](auto &...cuweld_arguments) { ");
    replace(self, at, 3, "(cuweld_arguments...); }, ");
    replace(self, end, 3, ")");
    // The arguments pass through a template, where gcc's NULL would become a long.
    for (size_t i = end + 3, last = words_step(words, i); i < last; i++) {
        if (word_is(words, i, "NULL")) replace(self, i, 1, "nullptr");
    }
    return end + 2;
}

// `extern __shared__ T name[]` becomes `static __shared__ T (&name)[] = ...`.
static size_t rewrite_dynamic_shared(Rewriter *self, size_t at) {
    Words words = self->words;
    size_t bracket = at, end;
    while (bracket < words.count && !word_is(words, bracket, "[") && !word_is(words, bracket, ";") &&
           !word_is(words, bracket, "{"))
        bracket = words_step(words, bracket);
    bool shared = words_have(words_part(words, at, bracket), "__shared__") ||
                  (at && word_is(words, at - 1, "__shared__"));
    if (!shared || !word_is(words, bracket, "[") || !word_is(words, bracket + 1, "]")) return at;
    for (end = bracket; word_is(words, end, "[") || word_is(words, end + 1, "(");)
        end = words_step(words, end + !word_is(words, end, "["));
    replace(self, at, 1, "static");
    replace(self, bracket - 1, 0, "(&");
    replace(self, bracket, 0, ")");
    replace(self, end - 1, 1,
            str_format(self->out.arena, "%s = cuweld_cpu::DynamicShared()", words.items[end - 1].text));
    return end - 1;
}

static bool word_in(Words words, size_t at, const char *const *list) {
    return at < words.count && str_in(words.items[at].text, list);
}

static bool is_integer_word(Words words, size_t at) {
    return word_in(words, at,
                   LIST("int", "unsigned", "signed", "long", "short", "char", "uint", "size_t", "ptrdiff_t",
                        "int8_t", "int16_t", "int32_t", "int64_t", "uint8_t", "uint16_t", "uint32_t",
                        "uint64_t"));
}

static bool starts_operand(Words words, size_t at) {
    return word_is_identifier(words, at) || (at < words.count && words.items[at].kind == SCAN_NUMBER) ||
           word_in(words, at, LIST("(", "+", "*", "float", "double")) ||
           (word_is(words, at, "-") && !word_is(words, at + 1, ">"));
}

// Not the brackets of `sizeof(int) * n`, of a function's parameters or of a macro's arguments.
static bool is_c_cast(Words words, size_t begin, size_t end) {
    if (begin < 2 || !word_is(words, begin - 1, "(") || !word_is(words, end, ")")) return false;
    if (word_is(words, begin - 2, ")"))
        return word_is_identifier(words, end + 1) ||
               (word_is(words, end + 1, "(") && !word_in(words, end + 2, LIST("*", "&")));
    return (words.items[begin - 2].kind == SCAN_SYMBOL || word_is(words, begin - 2, "return")) &&
           starts_operand(words, end + 1);
}

// Not a declarator, as in `int (*rows)[3]`, or a function's type, as in `using F = int(float)`.
static bool is_functional_cast(Words words, size_t begin, size_t end) {
    if (!word_is(words, end, "(") || !starts_operand(words, end + 1) || is_integer_word(words, end + 1) ||
        word_in(words, end + 1, LIST("*", "float", "double")) || word_is(words, begin - 3, "using"))
        return false;
    return word_in(words, begin - 1, LIST("=", "+", "-", "*", "/", "%", "?", "[", "(", ",", "return")) &&
           !word_in(words, words_step(words, end), LIST("(", "[", ">"));
}

// `int name = value`, as a statement.
static bool is_definition(Words words, size_t begin, size_t end) {
    size_t before = begin - 1 - word_is(words, begin - 1, "const");
    return word_in(words, before, LIST(";", "{", "}")) && word_is_identifier(words, end) &&
           word_is(words, end + 1, "=") && starts_operand(words, end + 2) &&
           (words.items[end + 2].kind != SCAN_NUMBER || !word_is(words, end + 3, ";"));
}

// Has a conversion to the integer type that starts here saturate, by a macro of headers/cpu/arithmetic.cuh
// before its operand, whose end need not be found. One that is missed is caught when it overflows.
static size_t rewrite_conversion(Rewriter *self, size_t at) {
    Words words = self->words;
    if (!is_integer_word(words, at)) return at;
    size_t begin = word_is(words, at - 1, ":") && word_is(words, at - 3, "std") ? at - 3 : at, end = at,
           operand;
    while (is_integer_word(words, end)) end++;
    const char *macro = "cuweld_convert";
    if (is_c_cast(words, begin, end)) {
        macro = "cuweld_cast";
        operand = end + 1;
    } else if (is_functional_cast(words, begin, end)) {
        operand = end + 1;
    } else if (is_definition(words, begin, end) ||
               (word_is(words, begin - 2, "static_cast") && word_is(words, end, ">") &&
                word_is(words, end + 1, "("))) {
        operand = end + 2;
    } else {
        return end - 1;
    }
    Arena *arena = self->out.arena;
    Strs type = {0};
    for (size_t i = at; i < end; i++) strs_add(arena, &type, words.items[i].text);
    replace(self, operand - 1, 1,
            str_format(arena, "%s%s(%s%s) ", words.items[operand - 1].text, macro, begin < at ? "std::" : "",
                       strs_join(arena, type, " ")));
    return end - 1;
}

// A compiler takes a lone carriage return for the end of a line, and a NUL for a space.
static Bytes with_plain_lines(Arena *arena, Bytes text) {
    char *plain = (char *)str_slice(arena, text.data, text.size);
    for (size_t i = 0; i < text.size; i++) {
        if (!plain[i] || (plain[i] == '\r' && plain[i + 1] != '\n')) plain[i] = plain[i] ? '\n' : ' ';
    }
    return (Bytes){plain, text.size};
}

static size_t rewrite_cuda_syntax(Rewriter *self, size_t at) {
    if (at && is_triple(self->words, at, "<") && !word_is(self->words, at - 1, "operator"))
        return rewrite_launch(self, at);
    return word_is(self->words, at, "extern") ? rewrite_dynamic_shared(self, at) : at;
}

// `rule` is given each word in turn, and returns the last that it has dealt with.
static Bytes apply(Arena *arena, Bytes text, size_t (*rule)(Rewriter *self, size_t at)) {
    Rewriter self = {.out = {.arena = arena}, .copied = text.data};
    Tokens tokens = {.at = text.data, .end = text.data + text.size};
    for (ScanToken token; (token = tokens_next(&tokens)).kind != SCAN_END;) {
        if (token.kind == SCAN_LINE_END || scan_token_is(token, "\\")) continue;
        PUSH(arena, &self.words,
             (Word){.text = str_slice(arena, token.text.data, token.text.size), .kind = token.kind});
        PUSH(arena, &self.starts, token.text.data);
    }
    for (size_t at = 0; at < self.words.count;) at = rule(&self, at) + 1;
    buf_add(&self.out, self.copied, (size_t)(text.data + text.size - self.copied));
    return buf_bytes(&self.out);
}

Bytes cpu_rewrite(Arena *arena, const char *path, Bytes text, bool with_conversions) {
    text = with_plain_lines(arena, text);
    const char *after_mark = str_after(text.data, "\xEF\xBB\xBF");
    text = apply(arena, after_mark ? bytes_of(after_mark) : text, rewrite_cuda_syntax);
    if (with_conversions) text = apply(arena, text, rewrite_conversion);
    // A header may serve a C source too.
    return bytes_of(str_format(arena,
                               "#ifndef __cplusplus\n#define cuweld_cast(...)\n#define "
                               "cuweld_convert(...)\n#endif\n#line 1 \"%s\"\n%s",
                               str_replace(arena, str_replace(arena, path, "\\", "\\\\"), "\"", "\\\""),
                               text.data));
}
