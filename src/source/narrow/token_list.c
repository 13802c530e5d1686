#include "source/narrow/token_list.h"

#include "base/map.h"
#include "base/path.h"
#include "source/line_markers.h"

enum { MAX_TEXT_SIZE = 1 << 30, END_PADDING = 8 };

#define SYMBOL_SPELLING(name, text) {text, SYM_##name},
typedef struct {
    const char *text;
    Symbol symbol;
} Spelling;

static const Spelling punctuators[] = {PUNCTUATORS(SYMBOL_SPELLING)};
static const Spelling keywords[] = {KEYWORDS(SYMBOL_SPELLING) NAMES(SYMBOL_SPELLING)};

// Words that count as one of the keywords.
static const Spelling synonyms[] = {
    {"__inline __inline__", SYM_INLINE},
    {"consteval", SYM_CONSTEXPR},
    {"__const __const__", SYM_CONST},
    {"__decltype __typeof __typeof__ __underlying_type", SYM_DECLTYPE},
    {"__attribute alignas __declspec", SYM_ATTRIBUTE},
    {"__asm __asm__", SYM_ASM},
    {"delete", SYM_NEW},
    {"_Static_assert", SYM_STATIC_ASSERT},
    {"protected private", SYM_ACCESS},
    {"dynamic_cast reinterpret_cast const_cast", SYM_CAST},
    {"char short long signed unsigned float double bool wchar_t char16_t char32_t __int128 __signed "
     "__signed__",
     SYM_BUILTIN_TYPE},
    {"__volatile __volatile__ __restrict __restrict__ __extension__ mutable thread_local __thread register "
     "constinit __noinline__ _Complex __complex__ _Nonnull _Nullable",
     SYM_QUALIFIER},
    {"noexcept throw alignof __alignof__", SYM_SIZEOF},
    {"and", SYM_AND},
    {"not", '!'},
    {"not_eq", SYM_UNEQUAL},
    {"compl", '~'},
    {"bitand and_eq", '&'},
    {"or bitor or_eq", '|'},
    {"xor xor_eq", '^'},
    {"false nullptr __null", SYM_CONSTANT},
    {"if else for while do switch case default break continue goto catch this typeid __real __real__ "
     "__imag __imag__ __alignof",
     SYM_OTHER_KEYWORD},
};

// The table holds places in `spellings`. A synonym has a place of its own there, and `meanings` maps it.
typedef struct {
    TokenList *tokens;
    LibraryDirs libraries;
    const char *cwd;
    VEC(Symbol) meanings;
    Map origins;
    VEC(TokenIndex) open;
    VEC(bool) includers; // whether each is the user's
    bool in_user_code;
} Lexer;

static Symbol *find_slot(const TokenList *tokens, Bytes word) {
    size_t mask = tokens->table_size - 1, at = quick_hash(word.data, word.size) & mask;
    for (; tokens->table[at]; at = (at + 1) & mask) {
        spend(tokens, 1);
        Bytes known = tokens->spellings.items[tokens->table[at]];
        if (known.size == word.size && memcmp(known.data, word.data, word.size) == 0) break;
    }
    return &tokens->table[at];
}

Symbol find_symbol(const TokenList *tokens, Bytes word) { return *find_slot(tokens, word); }

bool is_spelled(const TokenList *tokens, Symbol symbol, const char *const *words) {
    Bytes word = tokens->spellings.items[symbol];
    for (; *words; words++)
        if (strlen(*words) == word.size && memcmp(*words, word.data, word.size) == 0) return true;
    return false;
}

Strs names_with_role(const TokenList *tokens, Role role) {
    Strs names = {0};
    for (size_t i = 0; i < library_names_count; i++)
        if (library_names[i].role == role)
            strs_extend(tokens->arena, &names, str_split(tokens->arena, library_names[i].names, " "));
    return names;
}

Symbols symbols_with_role(const TokenList *tokens, Role role) {
    Strs names = names_with_role(tokens, role);
    Symbols symbols = {0};
    EACH(i, names) {
        Symbol symbol = find_symbol(tokens, bytes_of(names.items[i]));
        if (symbol) PUSH(tokens->arena, &symbols, symbol);
    }
    return symbols;
}

static void assign_roles(TokenList *tokens) {
    _Static_assert(ROLE_COUNT <= 32, "each role needs a bit");
    tokens->roles = NEW_ARRAY(tokens->arena, uint32_t, tokens->spellings.count);
    for (Role role = 0; role < ROLE_COUNT; role++) {
        Symbols symbols = symbols_with_role(tokens, role);
        EACH(i, symbols) tokens->roles[symbols.items[i]] |= 1U << role;
    }
}

static Symbol intern(TokenList *tokens, Bytes word) {
    Symbol *slot = find_slot(tokens, word), symbol = *slot;
    if (symbol) return symbol;
    *slot = symbol = (Symbol)tokens->spellings.count;
    PUSH(tokens->arena, &tokens->spellings, word);
    if (tokens->spellings.count * 2 > tokens->table_size) {
        tokens->table = NEW_ARRAY(tokens->arena, Symbol, tokens->table_size *= 4);
        for (Symbol old = SYM_TEMPLATE; old <= symbol; old++)
            *find_slot(tokens, tokens->spellings.items[old]) = old;
    }
    return symbol;
}

static void intern_keywords(Lexer *lexer) {
    TokenList *tokens = lexer->tokens;
    tokens->table = NEW_ARRAY(tokens->arena, Symbol, tokens->table_size = 1 << 12);
    while (tokens->spellings.count < SYM_TEMPLATE) PUSH(tokens->arena, &tokens->spellings, (Bytes){"", 0});
    for (size_t i = 0; i < COUNT_OF(keywords); i++) intern(tokens, bytes_of(keywords[i].text));
    for (Symbol symbol = 0; symbol < SYM_FIXED_COUNT; symbol++) PUSH(tokens->arena, &lexer->meanings, symbol);
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        Strs spellings = str_split(tokens->arena, synonyms[i].text, " ");
        EACH(j, spellings) {
            intern(tokens, bytes_of(spellings.items[j]));
            PUSH(tokens->arena, &lexer->meanings, synonyms[i].symbol);
        }
    }
}

static bool is_user_file(Lexer *lexer, Bytes marked) {
    static bool answers[] = {false, true};
    Arena *arena = lexer->tokens->arena;
    const char *key = str_slice(arena, marked.data, marked.size);
    bool *known = map_get(&lexer->origins, key);
    if (!known) {
        const char *path = path_absolute(arena, lexer->cwd, unescape_marker_file(arena, marked));
        known = &answers[!is_library_header(arena, lexer->libraries, path)];
        map_put(arena, &lexer->origins, key, known);
    }
    return *known;
}

// Only entering and leaving a file count: #line can give any name.
static bool leads_to_user_code(Lexer *lexer, const LineMarker *marker) {
    if (marker->leaves && lexer->includers.count) return lexer->includers.items[--lexer->includers.count];
    // The first marker names the source, which is the user's wherever it lies.
    if (!marker->enters) return lexer->in_user_code || !lexer->includers.count;
    PUSH(lexer->tokens->arena, &lexer->includers, lexer->in_user_code);
    return is_user_file(lexer, marker->file);
}

static const char *read_directive(Lexer *lexer, const char *at) {
    TokenList *tokens = lexer->tokens;
    TokenIndex next = (TokenIndex)tokens->tokens.count;
    PUSH(tokens->arena, &tokens->directives, (Directive){(uint32_t)(at - tokens->text.data), next});
    LineMarker marker;
    if (read_line_marker(at, &marker) && marker.file.size &&
        leads_to_user_code(lexer, &marker) != lexer->in_user_code) {
        lexer->in_user_code = !lexer->in_user_code;
        if (lexer->in_user_code)
            PUSH(tokens->arena, &tokens->user_ranges, (Range){next, UINT32_MAX});
        else if ((LAST(tokens->user_ranges).end = next) == LAST(tokens->user_ranges).begin)
            tokens->user_ranges.count--;
    }
    return at + strcspn(at, "\n");
}

static const char *end_of_quoted(const char *at) {
    char quote = *at++;
    for (; *at != quote; at++) {
        if (*at == '\\') at++;
        if (!*at || *at == '\n') return NULL;
    }
    return at + 1;
}

static const char *end_of_raw_string(Arena *arena, const char *quote) {
    size_t size = strcspn(quote + 1, "( \n");
    if (size > 16 || quote[1 + size] != '(') return NULL;
    const char *end = strstr(quote + 1 + size, str_format(arena, ")%.*s\"", (int)size, quote + 1));
    return end ? end + size + 2 : NULL;
}

// A literal's suffix names an operator. Its symbol is spelled with a quote first, to differ from other names.
static Symbol intern_suffix(TokenList *tokens, const char *start, const char *end) {
    return intern(tokens, bytes_of(str_format(tokens->arena, "\"%.*s", (int)(end - start), start)));
}

static const char *read_number(TokenList *tokens, const char *at, Symbol *symbol) {
    const char *start = at, *suffix = NULL;
    for (; is_word_char(*at) || *at == '.' || (*at == '\'' && is_word_char(at[1])) ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1]));
         at++) {
        if (suffix && *suffix == '_') continue;
        if (*at == '_' || (!suffix && is_word_char(*at))) suffix = at;
        if (is_digit(*at) || !is_word_char(*at)) suffix = NULL;
    }
    bool builtin =
        !suffix || (*suffix != '_' && (strchr("xX", start[1]) || suffix + strspn(suffix, "uUlLfFzZ") >= at));
    *symbol = builtin ? SYM_LITERAL : intern_suffix(tokens, suffix, at);
    return at;
}

static const char *read_word(Lexer *lexer, const char *at, Symbol *symbol) {
    const char *start = at;
    while (is_name_char(*at)) at++;
    if ((*at == '"' || *at == '\'') && at - start <= 3 && strchr("LuUR", *start) &&
        start + strspn(start, "LuU8R") == at) {
        *symbol = SYM_LITERAL;
        return at[-1] == 'R' && *at == '"' ? end_of_raw_string(lexer->tokens->arena, at) : end_of_quoted(at);
    }
    const Token *earlier = &lexer->tokens->tokens.items[lexer->tokens->tokens.count - 2];
    bool is_suffix = earlier[1].symbol == SYM_LITERAL && earlier->symbol != SYM_EXTERN &&
                     (start[-1] == '"' || start[-1] == '\'' || earlier->symbol == SYM_OPERATOR);
    *symbol = is_suffix ? intern_suffix(lexer->tokens, start, at)
                        : intern(lexer->tokens, (Bytes){start, (size_t)(at - start)});
    if (*symbol < lexer->meanings.count) *symbol = lexer->meanings.items[*symbol];
    return at;
}

static const char *read_token(Lexer *lexer, const char *at, Symbol *symbol) {
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) return read_number(lexer->tokens, at, symbol);
    if (is_name_char(*at)) return read_word(lexer, at, symbol);
    if (*at == '"' || *at == '\'') {
        *symbol = SYM_LITERAL;
        return end_of_quoted(at);
    }
    if (at[1] == at[0] || at[1] == '=' || at[1] == '>') {
        for (size_t i = 0; i < COUNT_OF(punctuators); i++) {
            const char *rest = *at == *punctuators[i].text ? str_after(at, punctuators[i].text) : NULL;
            *symbol = punctuators[i].symbol;
            if (rest) return rest;
        }
    }
    *symbol = (Symbol)*at;
    return *at == '<' && at[1] == '%' ? NULL : at + 1; // a digraph for '{'
}

static bool match_brackets(Lexer *lexer) {
    TokenList *tokens = lexer->tokens;
    tokens->closer = NEW_ARRAY(tokens->arena, TokenIndex, tokens->tokens.count);
    lexer->open.count = 0;
    for (TokenIndex at = FIRST_TOKEN; at < tokens->end; at++) {
        Symbol symbol = symbol_at(tokens, at);
        if (is_opener(symbol)) PUSH(tokens->arena, &lexer->open, at);
        if (symbol != ')' && symbol != ']' && symbol != '}') continue;
        if (!lexer->open.count) return false;
        TokenIndex opener = lexer->open.items[--lexer->open.count];
        if (symbol_at(tokens, opener) != (symbol == ')' ? '(' : symbol - 2)) return false;
        tokens->closer[opener] = at;
    }
    return !lexer->open.count;
}

// The compiler will reject the user's last lines, and does so sooner if the headers are narrowed.
static bool ignore_last_brackets(Lexer *lexer) {
    TokenList *tokens = lexer->tokens;
    if (!lexer->in_user_code) return false;
    for (TokenIndex at = LAST(tokens->user_ranges).begin; at < tokens->end; at++) {
        Symbol *symbol = &tokens->tokens.items[at].symbol;
        if (*symbol < SYM_LITERAL && strchr("()[]{}", (int)*symbol)) *symbol = '@';
    }
    tokens->unbalanced = true;
    return match_brackets(lexer);
}

bool tokenize(Arena *arena, Budget *budget, Bytes text, LibraryDirs libraries, const char *cwd,
              TokenList *tokens) {
    *tokens = (TokenList){.arena = arena, .budget = budget, .text = text};
    LineMarker first;
    if (text.size > MAX_TEXT_SIZE || !read_line_marker(text.data, &first)) return false;
    Lexer lexer = {.tokens = tokens, .libraries = libraries, .cwd = cwd};
    intern_keywords(&lexer);
    // Pages that stay unused cost nothing, and growing would copy.
    tokens->tokens.items = NEW_ARRAY(arena, Token, tokens->tokens.capacity = text.size / 3 + END_PADDING);
    tokens->tokens.count = FIRST_TOKEN;
    const char *at = text.data;
    for (bool line_start = true; at && *at;) {
        if (is_space(*at)) {
            line_start |= *at++ == '\n';
        } else if (*at == '#' && line_start) {
            at = read_directive(&lexer, at);
        } else {
            Token token = {.offset = (uint32_t)(at - text.data)};
            at = read_token(&lexer, at, &token.symbol);
            PUSH(arena, &tokens->tokens, token);
            line_start = false;
        }
    }
    tokens->end = (TokenIndex)tokens->tokens.count;
    for (int i = 0; i < END_PADDING; i++) PUSH(arena, &tokens->tokens, (Token){(uint32_t)text.size, SYM_END});
    assign_roles(tokens);
    return at == text.data + text.size && (match_brackets(&lexer) || ignore_last_brackets(&lexer));
}

bool has_user_tokens(const TokenList *tokens, Range range) {
    size_t low = 0, high = tokens->user_ranges.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tokens->user_ranges.items[middle].end <= range.begin)
            low = middle + 1;
        else
            high = middle;
    }
    return low < tokens->user_ranges.count && tokens->user_ranges.items[low].begin < range.end;
}

bool names_any(const TokenList *tokens, Range range, const bool *marked) {
    for (TokenIndex at = range.begin; at < range.end; at++)
        if (marked[symbol_at(tokens, at)]) return true;
    return false;
}
