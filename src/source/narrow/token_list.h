// Preprocessed C++ as tokens. Equal words get equal symbols; a one-character punctuator's is that character.
#pragma once

#include "source/libraries.h"
#include "source/narrow/library_names.h"

#include <setjmp.h>

// clang-format off
#define PUNCTUATORS(X) X(SPACESHIP, "<=>") X(ELLIPSIS, "...") X(SCOPE, "::") X(ARROW, "->") X(AND, "&&") \
    X(SHIFT, "<<") X(AT_MOST, "<=") X(AT_LEAST, ">=") X(EQUAL, "==") X(UNEQUAL, "!=")
#define KEYWORDS(X) X(TEMPLATE, "template") X(TYPENAME, "typename") X(CLASS, "class") X(STRUCT, "struct") \
    X(UNION, "union") X(ENUM, "enum") X(NAMESPACE, "namespace") X(USING, "using") X(TYPEDEF, "typedef") \
    X(EXTERN, "extern") X(STATIC, "static") X(INLINE, "inline") X(CONSTEXPR, "constexpr") X(CONST, "const") \
    X(VIRTUAL, "virtual") X(EXPLICIT, "explicit") X(FRIEND, "friend") X(OPERATOR, "operator") X(AUTO, "auto") \
    X(VOID, "void") X(DECLTYPE, "decltype") X(ATTRIBUTE, "__attribute__") X(ASM, "asm") X(NEW, "new") \
    X(STATIC_ASSERT, "static_assert") X(ACCESS, "public") X(TRY, "try") X(CAST, "static_cast") \
    X(BUILTIN_TYPE, "int") X(QUALIFIER, "volatile") X(SIZEOF, "sizeof") X(CONSTANT, "true") X(OTHER_KEYWORD, "return")
// Words with a meaning here that can also be names.
#define NAMES(X) X(REQUIRES, "requires") X(CONCEPT, "concept") X(CO_AWAIT, "co_await") \
    X(CO_RETURN, "co_return") X(CO_YIELD, "co_yield") X(FINAL, "final") X(OVERRIDE, "override") \
    X(GLOBAL, "global") X(DEVICE, "device") \
    X(MAKE_INTEGER_SEQ, "__make_integer_seq") X(TYPE_PACK_ELEMENT, "__type_pack_element")
#define SYMBOL_CONSTANT(name, text) SYM_##name,
enum { SYM_END = 0, SYM_LITERAL = 128, PUNCTUATORS(SYMBOL_CONSTANT) KEYWORDS(SYMBOL_CONSTANT) NAMES(SYMBOL_CONSTANT)
       SYM_FIXED_COUNT, SYM_FIRST_NAME = SYM_REQUIRES };
// clang-format on

typedef uint32_t Symbol;
typedef VEC(Symbol) Symbols;
typedef uint32_t TokenIndex;

typedef struct {
    uint32_t offset;
    Symbol symbol;
} Token;

// A line that starts with '#': a line marker or a pragma.
typedef struct {
    uint32_t offset;
    TokenIndex next_token;
} Directive;

typedef struct {
    TokenIndex begin, end;
} Range;

// Every look at a token or at a name's declarations is paid from this, so that no text takes quadratic time.
typedef struct {
    int64_t left;
    jmp_buf exhausted;
} Budget;

static inline Budget budget_for(Bytes text) {
    enum { STEPS_PER_BYTE = 40, LEAST_STEPS = 10 * 1000 * 1000 }; // torch's headers take 5 a byte
    return (Budget){.left = LEAST_STEPS + (int64_t)text.size * STEPS_PER_BYTE};
}

typedef struct {
    Arena *arena;
    Budget *budget;
    Bytes text;
    VEC(Token) tokens;  // the first and the last few are SYM_END, so a reader may look around freely
    TokenIndex end;     // of the real tokens, which start at FIRST_TOKEN
    TokenIndex *closer; // for each opening bracket
    VEC(Directive) directives;
    VEC(Range) user_ranges; // the tokens from outside the library folders
    VEC(Bytes) spellings;   // by symbol
    uint32_t *roles;        // by symbol: a bit for each Role
    Symbol *table;
    size_t table_size;
    bool unbalanced; // the brackets after the last header do not match, and were made other tokens
} TokenList;

enum { FIRST_TOKEN = 4 };

bool tokenize(Arena *arena, Budget *budget, Bytes text, LibraryDirs libraries, const char *cwd,
              TokenList *tokens);
// SYM_END if the word is not in the text.
Symbol find_symbol(const TokenList *tokens, Bytes word);
bool is_spelled(const TokenList *tokens, Symbol symbol, const char *const *words);
// In the table's order, whether or not the text has them.
Strs names_with_role(const TokenList *tokens, Role role);
// Those that the text has.
Symbols symbols_with_role(const TokenList *tokens, Role role);
static inline bool has_role(const TokenList *tokens, Symbol symbol, Role role) {
    return tokens->roles[symbol] >> role & 1;
}
bool has_user_tokens(const TokenList *tokens, Range range);

static inline void spend(const TokenList *tokens, size_t steps) {
    if ((tokens->budget->left -= (int64_t)steps) < 0) longjmp(tokens->budget->exhausted, 1);
}
static inline Symbol symbol_at(const TokenList *tokens, TokenIndex at) {
    spend(tokens, 1);
    return tokens->tokens.items[at].symbol;
}
static inline bool is_name_char(char c) {
    return is_word_char(c) || c == '$' || c == '\\' || (unsigned char)c >= 0x80;
}
// Whether any of these tokens has a symbol that is marked.
bool names_any(const TokenList *tokens, Range range, const bool *marked);
static inline bool is_name(Symbol symbol) { return symbol >= SYM_FIRST_NAME; }
static inline bool is_opener(Symbol symbol) { return symbol == '(' || symbol == '[' || symbol == '{'; }
static inline bool is_class_key(Symbol symbol) {
    return symbol == SYM_CLASS || symbol == SYM_STRUCT || symbol == SYM_UNION;
}
// The `(` of a call whose callee ends before `at`, perhaps in parentheses, as in `(f)(x)`; or 0.
static inline TokenIndex call_after(const TokenList *tokens, TokenIndex at) {
    while (symbol_at(tokens, at) == ')') at++;
    return symbol_at(tokens, at) == '(' ? at : 0;
}
// The token after this one, or after the brackets that it opens.
static inline TokenIndex step_over(const TokenList *tokens, TokenIndex at) {
    return (is_opener(symbol_at(tokens, at)) ? tokens->closer[at] : at) + 1;
}
