#include "source/narrow/syntax.h"

static Symbol at_token(const Outline *outline, TokenIndex at) { return symbol_at(outline->tokens, at); }

static bool ends_search(Symbol symbol) {
    return symbol == SYM_END || symbol == ';' || symbol == ')' || symbol == ']' || symbol == '}';
}

// A `<` after a name is taken to open arguments if some template has that name. When `wary`, members
// such as `T<U>::value` are taken to be values, unless they say `template`.
static bool opens_arguments(const Outline *outline, TokenIndex at, bool wary) {
    Symbol before = at_token(outline, at - 1), earlier = at_token(outline, at - 2);
    if (before == SYM_TEMPLATE || before == SYM_CAST || earlier == SYM_TEMPLATE) return true;
    // Templates that a compiler has built in, and that a library defines where it has not.
    if (before == SYM_MAKE_INTEGER_SEQ || before == SYM_TYPE_PACK_ELEMENT) return true;
    if (!is_name(before) || !outline->names[before].is_template) return false;
    if (!wary) return true;
    if (earlier != SYM_SCOPE)
        return outline->names[before].is_type || at_token(outline, at + 1) != SYM_LITERAL;
    Symbol qualifier = at_token(outline, at - 3);
    return qualifier != '>' && (!is_name(qualifier) || outline->names[qualifier].is_namespace);
}

static TokenIndex try_angles(const Outline *outline, TokenIndex at, bool wary) {
    int depth = 1;
    for (at++; !ends_search(at_token(outline, at)); at = step_over(outline->tokens, at)) {
        Symbol symbol = at_token(outline, at);
        if (symbol == '<' && opens_arguments(outline, at, wary)) depth++;
        if (symbol == '>' && !--depth) return at + 1;
        // The parameter of `template <class> class C` is a template.
        if (symbol == '>' && at_token(outline, at + 1) == SYM_CLASS)
            outline->names[at_token(outline, at + 2)].is_template = true;
        // A body: the arguments should have ended before it.
        if (symbol == '{' && at_token(outline, at - 1) == ')') break;
    }
    return 0;
}

TokenIndex skip_angles(const Outline *outline, TokenIndex at) {
    TokenIndex end = try_angles(outline, at, false);
    return end ? end : try_angles(outline, at, true);
}

TokenIndex skip_list_item(const Outline *outline, TokenIndex at, TokenIndex limit) {
    while (at < limit && at_token(outline, at) != ',' && !ends_search(at_token(outline, at))) {
        TokenIndex end = at_token(outline, at) == '<' && opens_arguments(outline, at, false)
                             ? skip_angles(outline, at)
                             : 0;
        at = end && end <= limit ? end : step_over(outline->tokens, at);
    }
    return at;
}

TokenIndex skip_attributes(const Outline *outline, TokenIndex at) {
    for (;;) {
        Symbol symbol = at_token(outline, at), next = at_token(outline, at + 1);
        if (symbol == SYM_ATTRIBUTE && next == '(')
            at = step_over(outline->tokens, at + 1);
        else if (symbol == '[' && next == '[')
            at = step_over(outline->tokens, at);
        else
            return at;
    }
}

TokenIndex skip_constraint(const Outline *outline, TokenIndex at) {
    for (;;) {
        Symbol symbol = at_token(outline, at);
        Path path;
        if (symbol == SYM_REQUIRES) {
            at = at_token(outline, at + 1) == '(' ? step_over(outline->tokens, at + 1) : at + 1;
            if (at_token(outline, at) != '{') return 0;
            at = step_over(outline->tokens, at);
        } else if (symbol == '(' || symbol == SYM_CONSTANT) {
            at = step_over(outline->tokens, at);
        } else if (read_path(outline, at, &path)) {
            // A trait that is built into the compiler looks like a call.
            at = at_token(outline, path.end) == '(' ? step_over(outline->tokens, path.end) : path.end;
        } else {
            return 0;
        }
        if (at_token(outline, at) == SYM_AND)
            at++;
        else if (at_token(outline, at) == '|')
            at += at_token(outline, at + 1) == '|' ? 2 : 1; // `or` is one token
        else
            return at;
    }
}

static bool read_operator(const Outline *outline, TokenIndex at, Path *path) {
    Symbol first = at_token(outline, at + 1);
    path->last = at;
    path->name = first;
    if (first == SYM_LITERAL) {
        path->name = at_token(outline, at + 2);
        path->end = at + 3;
        return is_name(path->name);
    }
    bool punctuator = first < SYM_TEMPLATE && first != SYM_SCOPE;
    path->flags = punctuator ? IS_OPERATOR : IS_SPECIAL;
    if (ends_search(first)) return false;
    // The rest is more punctuation, or a conversion's type.
    for (at = step_over(outline->tokens, at + 1);
         at_token(outline, at) != '(' && at_token(outline, at) != ';';) {
        if (ends_search(at_token(outline, at))) return false;
        if (at_token(outline, at) == SYM_DECLTYPE || at_token(outline, at) == SYM_ATTRIBUTE) at++;
        if (at_token(outline, at) == '<' && punctuator) path->arguments = at;
        at = at_token(outline, at) == '<' ? skip_angles(outline, at) : step_over(outline->tokens, at);
        if (!at) return false;
    }
    path->end = at;
    return true;
}

bool read_path(const Outline *outline, TokenIndex at, Path *path) {
    *path = (Path){.begin = at};
    if (at_token(outline, at) == SYM_SCOPE) at++;
    for (;;) {
        path->previous = path->last;
        path->arguments = 0;
        if (path->last && at_token(outline, at) == SYM_TEMPLATE) at++;
        if (at_token(outline, at) == SYM_OPERATOR) return read_operator(outline, at, path);
        if (at_token(outline, at) == '~') {
            path->flags = IS_SPECIAL;
            at++;
        }
        path->last = at;
        path->name = at_token(outline, at++);
        if (!is_name(path->name) && path->name != SYM_CAST) return false;
        if (at_token(outline, at) == '<') {
            path->arguments = at;
            at = skip_angles(outline, at);
            if (!at) return false;
        }
        path->end = at;
        if (at_token(outline, at) != SYM_SCOPE || at_token(outline, at + 1) == '*') return true;
        at++;
    }
}
