#include "source/narrow/locals.h"

Locals locals_new(const TokenList *tokens) {
    return (Locals){.tokens = tokens, .scopes = NEW_ARRAY(tokens->arena, Range, tokens->spellings.count)};
}

static bool ends_type(Symbol symbol) {
    if (symbol >= SYM_REQUIRES && symbol <= SYM_CO_YIELD) return false;
    return is_name(symbol) || symbol == SYM_BUILTIN_TYPE || symbol == SYM_AUTO;
}

static bool is_declared_here(const TokenList *tokens, TokenIndex at, bool in_parameters) {
    Symbol before = symbol_at(tokens, at - 1), earlier = symbol_at(tokens, at - 2),
           after = symbol_at(tokens, at + 1);
    bool ends_parameter = in_parameters && (after == ',' || after == ')');
    if (ends_type(before))
        return ends_parameter || after == '=' || after == ';' || after == ':' || after == '{' ||
               (after == '(' && is_name(before));
    // `a * b` and `a > b` are expressions, but nothing is assigned to those.
    bool modifies_type = (before == '&' || before == '*' || before == SYM_AND) &&
                         (ends_type(earlier) || earlier == '>' || earlier == SYM_CONST);
    return (modifies_type || before == '>') && (ends_parameter || after == '=');
}

static bool in_default_argument(const TokenList *tokens, TokenIndex opener, TokenIndex at) {
    while (at > opener && symbol_at(tokens, at) != ',' && symbol_at(tokens, at) != '=') at--;
    return symbol_at(tokens, at) == '=';
}

static TokenIndex end_of_scope(const TokenList *tokens, TokenIndex opener) {
    TokenIndex end = tokens->closer[opener];
    // What `for (...)` or a lambda declares holds in the braces that follow.
    return symbol_at(tokens, opener) == '(' && symbol_at(tokens, end + 1) == '{' ? tokens->closer[end + 1]
                                                                                 : end;
}

bool locals_visit(Locals *locals, const Decl *function, TokenIndex at) {
    const TokenList *tokens = locals->tokens;
    Symbol symbol = symbol_at(tokens, at), before = symbol_at(tokens, at - 1);
    if (at == function->parameters || at == function->body) locals->open.count = 0;
    while (locals->open.count && tokens->closer[LAST(locals->open)] <= at) locals->open.count--;
    if (is_opener(symbol)) PUSH(tokens->arena, &locals->open, at);
    if (!is_name(symbol) || !locals->open.count || symbol_at(tokens, at + 1) == SYM_SCOPE) return false;
    if (before == '.' || before == SYM_ARROW || before == SYM_SCOPE || before == SYM_TEMPLATE ||
        before == SYM_STRUCT || before == SYM_CLASS || before == SYM_OPERATOR || before == SYM_LITERAL ||
        before == '~')
        return false;
    Range *scope = &locals->scopes[symbol];
    if (at >= scope->begin && at < scope->end) return true;
    TokenIndex opener = LAST(locals->open);
    bool in_parameters = opener == function->parameters;
    if (!is_declared_here(tokens, at, in_parameters) ||
        (in_parameters && in_default_argument(tokens, opener, at)))
        return false;
    // The range of `for (T name : range)` does not see the name.
    bool of_range = symbol_at(tokens, at + 1) == ':';
    *scope = (Range){of_range ? tokens->closer[opener] : at,
                     in_parameters ? function->range.end : end_of_scope(tokens, opener)};
    return true;
}
