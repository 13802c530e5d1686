#include "source/narrow/side_effects.h"

static bool only_literals(const TokenList *tokens, Range range) {
    for (TokenIndex at = range.begin; at < range.end; at++)
        if (is_name(symbol_at(tokens, at)) || symbol_at(tokens, at) == SYM_NEW) return false;
    return true;
}

// Filling a C struct runs no code unless its values do.
static bool is_plain_table(const TokenList *tokens, const Decl *decl) {
    if (!decl->body || !has_role(tokens, symbol_at(tokens, decl->path - 1), ROLE_PLAIN_STRUCT)) return false;
    for (TokenIndex at = decl->body; at < decl->range.end; at++) {
        Symbol symbol = symbol_at(tokens, at), next = symbol_at(tokens, at + 1);
        if (symbol == SYM_NEW || symbol == '[' ||
            (is_name(symbol) && strchr("({<", next < SYM_LITERAL ? (int)next : ' ')))
            return false;
    }
    return true;
}

static bool variable_has_effect(const Outline *outline, const Decl *decl) {
    if (decl->flags & IS_TEMPLATE) return false;
    if ((decl->flags & (IS_EXTERN | IS_SPECIALISATION)) && !decl->body) return false;
    if (decl->flags & IS_DEVICE) return true; // it is in the cubin and registered, used or not
    if (decl->flags & IS_CONSTEXPR) return decl->flags & IS_EXTERN;
    if (decl->parent) return decl->flags & IS_INLINE;
    bool is_const = false;
    for (TokenIndex at = decl->range.begin; at < decl->path; at++) {
        Symbol symbol = symbol_at(outline->tokens, at);
        is_const = symbol == SYM_CONST || (is_const && symbol != '*');
    }
    bool local =
        !decl->outside && !(decl->flags & IS_EXTERN) && (is_const || (decl->flags & (IS_STATIC | IS_INLINE)));
    if (local && is_plain_table(outline->tokens, decl)) return false;
    return !local || !(decl->flags & HAS_BUILTIN_TYPE) ||
           (decl->body && !only_literals(outline->tokens, (Range){decl->body, decl->range.end}));
}

// Overloads are not told apart, so all must be.
static bool declared_inline(const Outline *outline, const Decl *definition) {
    bool any = false;
    EACH_ENTRY(entry, outline, outline->names[definition->name].member_entries) {
        const Decl *member = &outline->decls.items[entry->decl];
        if (!member->parent || outline->decls.items[member->parent].name != definition->owner ||
            member->body || (member->flags & IS_TEMPLATE))
            continue;
        if (!(member->flags & (IS_INLINE | IS_CONSTEXPR))) return false;
        any = true;
    }
    return any;
}

bool has_effect(const Outline *outline, const Decl *decl) {
    if (decl->flags & IS_INSTANTIATION) return !(decl->flags & IS_EXTERN);
    if (decl->kind == DECL_VARIABLE) return variable_has_effect(outline, decl);
    if (decl->kind != DECL_FUNCTION || decl->parent) return false;
    if ((decl->flags & IS_SPECIAL) && !decl->outside) return true; // operator new, which `new` calls
    if (!decl->body || (decl->flags & IS_TEMPLATE)) return false;
    if (decl->outside && declared_inline(outline, decl)) return false;
    // Unoptimised, gcc emits an unused static function too, and with it a copy of all that it calls.
    return !(decl->flags & (IS_INLINE | IS_CONSTEXPR)) || (decl->flags & IS_KERNEL);
}

// Whether making an object of its type may run a constructor that does something.
static bool may_construct(const Outline *outline, const Decl *decl) {
    const TokenList *tokens = outline->tokens;
    Symbol last = symbol_at(tokens, decl->path - 1);
    if ((decl->flags & HAS_BUILTIN_TYPE) || last == '*' ||
        (has_role(tokens, last, ROLE_ZERO_TYPE) &&
         has_role(tokens, symbol_at(tokens, decl->path - 3), ROLE_ZERO_OWNER)))
        return false;
    bool is_const = false;
    for (TokenIndex at = decl->heads_end; at < decl->path; at++)
        is_const |= symbol_at(tokens, at) == SYM_CONST;
    // `const T A<T>::n;` only places a constant that has its value in the class.
    return decl->body || !is_const || last == '>' || outline->names[last].is_class;
}

// The user's classes are not parsed, so this looks for `static inline` with no function or constant after it.
static bool may_hold_inline_variable(const TokenList *tokens, const Decl *decl) {
    bool is_static = false, is_inline = false, is_constexpr = false;
    for (TokenIndex at = decl->body; at && at < decl->range.end; at++) {
        Symbol symbol = symbol_at(tokens, at);
        is_static |= symbol == SYM_STATIC;
        is_inline |= symbol == SYM_INLINE;
        is_constexpr |= symbol == SYM_CONSTEXPR;
        if (symbol == '(') at = step_over(tokens, at) - 1;
        if (symbol != '=' && symbol != ';' && symbol != '{') continue;
        Symbol before = symbol_at(tokens, at - 1);
        if (is_static && is_inline && !is_constexpr && (is_name(before) || before == ']')) return true;
        is_static = is_inline = is_constexpr = false;
    }
    return false;
}

static bool registers_itself(const Outline *outline, const Decl *decl) {
    if (decl->kind != DECL_VARIABLE || !(decl->flags & IS_TEMPLATE) ||
        (decl->flags & (IS_CONSTEXPR | IS_DEVICE)) || (decl->parent && !(decl->flags & IS_INLINE)) ||
        ((decl->flags & IS_EXTERN) && !decl->body))
        return false;
    return may_construct(outline, decl) ||
           (decl->body && !only_literals(outline->tokens, (Range){decl->body, decl->range.end}));
}

static void mark(const Outline *outline, DeclIndex index, bool *marked, bool *leads_there) {
    while (outline->decls.items[index].parent) index = outline->decls.items[index].parent;
    const Decl *decl = &outline->decls.items[index];
    marked[index] = true;
    Symbol name = decl->outside ? symbol_at(outline->tokens, decl->owner_path) : decl->name;
    leads_there[name] = is_name(name);
}

// The user's code stays anyway, but a library's that follows it may instantiate its templates.
static bool mark_users_templates(const Outline *outline, bool *marked, bool *leads_there) {
    const TokenList *tokens = outline->tokens;
    bool *of_user = NEW_ARRAY(outline->arena, bool, tokens->spellings.count), any = false, spread = false;
    spend(tokens, tokens->spellings.count);
    for (DeclIndex i = 1, last = last_library_decl(outline); i <= last;
         i = outline->decls.items[i].members_end) {
        const Decl *decl = &outline->decls.items[i];
        if (!(decl->flags & IS_USER)) {
            if (!any || marked[i] || !names_any(tokens, decl->range, of_user)) continue;
            mark(outline, i, marked, leads_there);
            spread = true;
        } else if ((decl->flags & IS_TEMPLATE) &&
                   (may_hold_inline_variable(tokens, decl) || names_any(tokens, decl->range, of_user) ||
                    names_any(tokens, decl->range, leads_there))) {
            mark(outline, i, marked, of_user);
            any = true;
        }
    }
    return spread;
}

const bool *find_registrations(const Outline *outline) {
    bool *marked = NEW_ARRAY(outline->arena, bool, outline->decls.count), spreading = false;
    bool *leads_there = NEW_ARRAY(outline->arena, bool, outline->tokens->spellings.count);
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        if (!registers_itself(outline, &outline->decls.items[i])) continue;
        mark(outline, i, marked, leads_there);
        spreading = true;
    }
    while (spreading || mark_users_templates(outline, marked, leads_there)) {
        spreading = false;
        for (DeclIndex i = 1; i < outline->decls.count; i = outline->decls.items[i].members_end) {
            const Decl *decl = &outline->decls.items[i];
            spend(outline->tokens, 1);
            if (marked[i] || (decl->flags & IS_USER) || !names_any(outline->tokens, decl->range, leads_there))
                continue;
            mark(outline, i, marked, leads_there);
            spreading = true;
        }
    }
    return marked;
}
