#include "source/narrow/lookup.h"

ScopeSet scope_set_new(const Lookup *lookup) {
    return NEW_ARRAY(lookup->outline->arena, uint64_t, lookup->words);
}

bool scope_set_add(const Lookup *lookup, ScopeSet set, const uint64_t *more) {
    uint64_t added = 0;
    spend(lookup->outline->tokens, lookup->words);
    for (size_t i = 0; more && i < lookup->words; i++) {
        added |= more[i] & ~set[i];
        set[i] |= more[i];
    }
    return added != 0;
}

// The last name of the path that starts at `at`.
static Symbol last_part(const TokenList *tokens, TokenIndex at) {
    while (is_name(symbol_at(tokens, at + 1)) || symbol_at(tokens, at + 1) == SYM_SCOPE) at++;
    return symbol_at(tokens, at);
}

const uint64_t *directive_scopes(const Lookup *lookup, TokenIndex at) {
    return lookup->by_qualifier[last_part(lookup->outline->tokens, at + 1)];
}

static bool add_qualifier(Lookup *lookup, Symbol name, const uint64_t *scopes) {
    if (!name) return false;
    if (!lookup->by_qualifier[name]) lookup->by_qualifier[name] = scope_set_new(lookup);
    return scope_set_add(lookup, lookup->by_qualifier[name], scopes);
}

typedef struct {
    TokenIndex at; // of `namespace`
    ScopeIndex scope;
} NamespaceUse;

typedef VEC(NamespaceUse) NamespaceUses;

static bool spread(Lookup *lookup, NamespaceUses directives, NamespaceUses aliases) {
    const Outline *outline = lookup->outline;
    bool changed = false;
    for (size_t i = outline->scopes.count; --i;) {
        const Scope *scope = &outline->scopes.items[i];
        if (scope->transparent)
            changed |= scope_set_add(lookup, lookup->members[scope->parent], lookup->members[i]);
        changed |= add_qualifier(lookup, scope->name, lookup->members[i]);
    }
    EACH(i, aliases) {
        TokenIndex at = aliases.items[i].at;
        changed |=
            add_qualifier(lookup, symbol_at(outline->tokens, at + 1), directive_scopes(lookup, at + 2));
    }
    EACH(i, directives)
        changed |= scope_set_add(lookup, lookup->members[directives.items[i].scope],
                                 directive_scopes(lookup, directives.items[i].at));
    return changed;
}

Lookup lookup_new(const Outline *outline, TokenIndex limit) {
    Arena *arena = outline->arena;
    const TokenList *tokens = outline->tokens;
    size_t count = outline->scopes.count;
    Lookup lookup = {.outline = outline,
                     .words = count / 64 + 1,
                     .members = NEW_ARRAY(arena, ScopeSet, count),
                     .visible = NEW_ARRAY(arena, ScopeSet, count),
                     .by_qualifier = NEW_ARRAY(arena, ScopeSet, tokens->spellings.count)};
    lookup.anywhere = scope_set_new(&lookup);
    lookup.users = scope_set_new(&lookup);
    bool *is_users = NEW_ARRAY(arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        lookup.members[i] = scope_set_new(&lookup);
        lookup.members[i][i / 64] = (uint64_t)1 << i % 64;
    }
    NamespaceUses directives = {0}, aliases = {0};
    for (TokenIndex at = FIRST_TOKEN; at < tokens->end; at++)
        if (symbol_at(tokens, at) == SYM_NAMESPACE && symbol_at(tokens, at + 2) == '=')
            PUSH(arena, &aliases, (NamespaceUse){at, 0});
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        if (decl->flags & IS_USER) is_users[decl->scope] = true;
        if (decl->parent || decl->range.begin >= limit ||
            (decl->kind != DECL_FIXED && decl->kind != DECL_UNKNOWN))
            continue;
        for (TokenIndex at = decl->range.begin; at < decl->range.end; at++)
            if (symbol_at(tokens, at) == SYM_USING && symbol_at(tokens, at + 1) == SYM_NAMESPACE)
                PUSH(arena, &directives, (NamespaceUse){at + 1, decl->scope});
    }
    while (spread(&lookup, directives, aliases)) continue;
    for (size_t i = 0; i < count; i++) {
        lookup.visible[i] = scope_set_new(&lookup);
        scope_set_add(&lookup, lookup.visible[i], lookup.members[i]);
        scope_set_add(&lookup, lookup.visible[i], lookup.visible[outline->scopes.items[i].parent]);
        scope_set_add(&lookup, lookup.anywhere, lookup.visible[i]);
        if (is_users[i]) scope_set_add(&lookup, lookup.users, lookup.visible[i]);
    }
    return lookup;
}

// A member's names are looked up from its class, which a using-declaration or an alias may bring from
// elsewhere.
const uint64_t *visible_in(const Lookup *lookup, const Decl *decl) {
    const Outline *outline = lookup->outline;
    if (!(decl->flags & IS_USER)) return lookup->visible[decl->scope];
    // Its qualifier may lead into any namespace. Broken brackets only lead to an error.
    if (decl->kind == DECL_UNKNOWN) return outline->tokens->unbalanced ? lookup->users : lookup->anywhere;
    if (!decl->outside) return lookup->visible[decl->scope];
    Symbol first = symbol_at(outline->tokens, decl->owner_path);
    EACH_ENTRY(entry, outline, first == decl->owner ? outline->names[first].entries : 0) {
        const Decl *owner = &outline->decls.items[entry->decl];
        if (owner->kind == DECL_CLASS && owner->scope == decl->scope) return lookup->visible[decl->scope];
    }
    return outline->names[first].is_users_type && !(decl->flags & IS_SPECIALISATION) ? lookup->users
                                                                                     : lookup->anywhere;
}

// Namespaces share their names with classes: at::_ops has one called `std`.
bool may_name_type(const Lookup *lookup, TokenIndex at, const uint64_t *visible) {
    const Outline *outline = lookup->outline;
    const NameInfo *info = &outline->names[symbol_at(outline->tokens, at)];
    if (info->is_other_type || info->is_nested_class) return true;
    if (!info->is_type) return false;
    Symbol qualifier = symbol_at(outline->tokens, at - 2);
    if (symbol_at(outline->tokens, at - 1) == SYM_SCOPE && lookup->by_qualifier[qualifier])
        visible = lookup->by_qualifier[qualifier];
    EACH_ENTRY(entry, outline, info->entries) {
        const Decl *decl = &outline->decls.items[entry->decl];
        if (decl->kind != DECL_FUNCTION && scope_set_has(visible, decl->scope)) return true;
    }
    return false;
}

NameContext name_context(const Lookup *lookup, TokenIndex at, const uint64_t *visible) {
    const TokenList *tokens = lookup->outline->tokens;
    if (symbol_at(tokens, at - 1) == SYM_LITERAL && symbol_at(tokens, at - 2) == SYM_OPERATOR) at -= 2;
    if (symbol_at(tokens, at - 1) == SYM_TEMPLATE) at--;
    Symbol before = symbol_at(tokens, at - 1), qualifier = symbol_at(tokens, at - 2);
    // `-> T` may be a trailing return type, and `p->Base::f` starts with an ordinary lookup.
    bool plain_member = symbol_at(tokens, at + 1) != SYM_SCOPE && symbol_at(tokens, at + 1) != '<';
    if (before == '.')
        return (NameContext){symbol_at(tokens, at + 1) == SYM_SCOPE ? visible : NULL, true, true};
    if (before == SYM_ARROW)
        return (NameContext){
            is_name(qualifier) && plain_member && qualifier >= SYM_FIXED_COUNT ? NULL : visible, true, true};
    if (before != SYM_SCOPE) return (NameContext){visible, false, false};
    // In `T ::x` and `f<T> ::x` the name may be global; a space tells no more than that.
    const char *colons = tokens->text.data + tokens->tokens.items[at - 1].offset;
    bool maybe_global = !is_name(qualifier) || is_space(colons[-1]);
    const uint64_t *scopes = is_name(qualifier) ? lookup->by_qualifier[qualifier] : NULL;
    if (!scopes) return (NameContext){maybe_global ? lookup->members[0] : NULL, true, true};
    return (NameContext){scopes, true, may_name_type(lookup, at - 2, visible)};
}
