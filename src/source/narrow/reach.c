#include "source/narrow/reach.h"

#include "source/narrow/implicit_uses.h"
#include "source/narrow/overload_filter.h"
#include "source/narrow/uses.h"

// Operators are named after their first punctuator, which `+` and `+=` share.
static Symbol second_punctuator(const TokenList *tokens, TokenIndex keyword) {
    Symbol symbol = symbol_at(tokens, keyword + 2);
    return symbol == '=' || symbol == SYM_AT_LEAST || symbol == symbol_at(tokens, keyword + 1) ? symbol
                                                                                               : SYM_END;
}

// A template that calls `ns::f(x)` needs some `f` to be declared, even if none is ever selected.
static void declare_mentioned_functions(Walk *walk) {
    const Outline *outline = walk->outline;
    // By scope, since the name may have been meant in any one of them.
    DeclIndex *first = NEW_ARRAY(outline->arena, DeclIndex, outline->scopes.count);
    spend(walk->tokens, outline->scopes.count);
    VEC(ScopeIndex) touched = {0};
    EACH(i, walk->mentions) {
        Mention mention = walk->mentions.items[i];
        EACH_ENTRY(entry, outline, outline->names[mention.name].entries) {
            const Decl *decl = &outline->decls.items[entry->decl];
            if (decl->kind != DECL_FUNCTION || (decl->flags & IS_SPECIALISATION) ||
                decl->range.begin > mention.at || !scope_set_has(mention.scopes, decl->scope))
                continue;
            if ((decl->flags & IS_OPERATOR) &&
                second_punctuator(walk->tokens, decl->name_at) != second_punctuator(walk->tokens, mention.at))
                continue;
            DeclIndex *chosen = &first[decl->scope];
            if (!*chosen) PUSH(outline->arena, &touched, decl->scope);
            if (!walk->reach.decls[*chosen].horizon) *chosen = entry->decl; // the list runs backwards
        }
        for (; touched.count; first[touched.items[touched.count]] = 0) {
            DeclIndex chosen = first[touched.items[--touched.count]];
            if (!walk->reach.decls[chosen].horizon) keep(walk, chosen, mention.at);
        }
    }
    walk->mentions.count = 0;
}

// The namespaces whose code comes after one of the user's functions of this name.
static const uint64_t *scopes_that_see(const Walk *walk, Symbol name, DeclIndex last_library) {
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) {
        if (entry->decl < last_library && (walk->outline->decls.items[entry->decl].flags & IS_USER))
            return walk->active;
    }
    return walk->reach.user_lookup.users;
}

// The declarations for which the function alone may hide a kept one of another namespace.
static Range hiding_stretch(const Walk *walk, DeclIndex index) {
    const Outline *outline = walk->outline;
    const Decl *function = &outline->decls.items[index];
    ScopeIndex own = enclosing_namespace(outline, function->scope);
    DeclIndex outer = (DeclIndex)outline->decls.count, next = outer;
    EACH_ENTRY(entry, outline, outline->names[function->name].entries) { // the list runs backwards
        const Decl *decl = &outline->decls.items[entry->decl];
        if (!walk->reach.decls[entry->decl].horizon ||
            ((function->flags & IS_OPERATOR) && second_punctuator(walk->tokens, decl->name_at) !=
                                                    second_punctuator(walk->tokens, function->name_at)))
            continue;
        if (enclosing_namespace(outline, decl->scope) == own)
            next = entry->decl + 1;
        else if (scope_set_has(walk->active, decl->scope))
            outer = entry->decl;
    }
    return (Range){higher(outer, index), lower(next, (DeclIndex)outline->decls.count)};
}

// Whether kept code that sees the function has its name where it hides something. An operator counts
// only in the user's code: torch's own `==` would bring in all of IValue.
static bool hides_from_kept_code(const Walk *walk, DeclIndex index) {
    const Outline *outline = walk->outline;
    const Decl *function = &outline->decls.items[index];
    if (!scope_set_has(walk->active, function->scope)) return false;
    Range stretch = hiding_stretch(walk, index);
    for (DeclIndex i = stretch.begin; i < stretch.end; i++) {
        const Decl *decl = &outline->decls.items[i];
        bool is_user = decl->flags & IS_USER;
        spend(walk->tokens, 1);
        if (!walk->reach.decls[i].horizon || (!is_user && (function->flags & IS_OPERATOR)) ||
            !scope_set_has(visible_in(is_user ? &walk->reach.user_lookup : &walk->reach.lookup, decl),
                           function->scope))
            continue;
        TokenIndex end = decl->kind == DECL_CLASS && !is_user ? decl->body : decl->range.end;
        spend(walk->tokens, end - decl->range.begin);
        for (TokenIndex at = decl->range.begin; at < end; at++) {
            Symbol before = symbol_at(walk->tokens, at - 1);
            if (symbol_at(walk->tokens, at) == function->name && at != decl->name_at &&
                at != decl->name_at + 1 && before != SYM_SCOPE && before != '.' && before != SYM_ARROW)
                return true;
        }
    }
    return false;
}

// The first function of a name in a namespace hides the outer ones there, even if it cannot be called.
static void keep_hiding_functions(Walk *walk) {
    const Outline *outline = walk->outline;
    bool *hides = NEW_ARRAY(outline->arena, bool, outline->scopes.count);
    VEC(DeclIndex) found = {0};
    DeclIndex last_library = last_library_decl(outline);
    spend(walk->tokens, outline->scopes.count + walk->tokens->spellings.count);
    for (Symbol name = 1; name < walk->tokens->spellings.count; name++) {
        if (!walk->reach.names[name].by_call) continue;
        const uint64_t *scopes = scopes_that_see(walk, name, last_library);
        const Symbol seconds[] = {SYM_END, '=', SYM_AT_LEAST, name};
        for (size_t i = 0; i < (is_name(name) ? 1 : COUNT_OF(seconds)); i++) {
            EACH_ENTRY(entry, outline, outline->names[name].entries) {
                const Decl *decl = &outline->decls.items[entry->decl];
                if (decl->kind != DECL_FUNCTION || (decl->flags & (IS_USER | IS_SPECIALISATION)) ||
                    !decl->scope ||
                    (!is_name(name) && second_punctuator(walk->tokens, decl->name_at) != seconds[i]))
                    continue;
                PUSH(outline->arena, &found, entry->decl);
                hides[decl->scope] = true;
            }
            while (found.count) { // the list runs backwards
                DeclIndex index = found.items[--found.count];
                const Decl *decl = &outline->decls.items[index];
                bool hides_users =
                    outline->names[name].is_users_function && scope_set_has(scopes, decl->scope);
                if (hides[decl->scope] && !walk->reach.decls[index].horizon &&
                    (hides_users || hides_from_kept_code(walk, index)))
                    keep(walk, index, 1);
                hides[decl->scope] = false;
            }
        }
    }
}

static void try_filters(Walk *walk) {
    spend(walk->tokens, walk->called.count + walk->filtered.count);
    EACH(i, walk->called) {
        const Decl *decl = &walk->outline->decls.items[walk->called.items[i]];
        bool in_sight = (decl->flags & IS_OPERATOR) && scope_set_has(walk->active, decl->scope);
        Horizon found =
            in_sight ? EVERYWHERE : walk->associated[enclosing_namespace(walk->outline, decl->scope)];
        found = lower(found, walk->reach.names[decl->name].by_call);
        if (found > walk->reach.decls[walk->called.items[i]].wanted)
            want(walk, walk->called.items[i], lower(found, first_pointer_horizon(&walk->reach, decl)));
    }
    EACH(i, walk->filtered) {
        DeclIndex index = walk->filtered.items[i];
        const Decl *decl = &walk->outline->decls.items[index];
        const DeclState *state = &walk->reach.decls[index];
        if (state->horizon >= state->wanted || comes_too_late(decl, state->wanted)) continue;
        keep(walk, index, lower(filter_horizon(&walk->reach, decl), state->wanted));
    }
}

Reach reach_from(const Outline *outline, Selection selection, bool cuda) {
    Arena *arena = outline->arena;
    size_t symbols = outline->tokens->spellings.count;
    Walk walk = {.reach = {outline,
                           lookup_new(outline, outline->decls.items[last_library_decl(outline)].range.end),
                           lookup_new(outline, EVERYWHERE), NEW_ARRAY(arena, DeclState, outline->decls.count),
                           NEW_ARRAY(arena, NameState, symbols), outline->converts_to_anything},
                 .outline = outline,
                 .tokens = outline->tokens,
                 .hollow = selection.hollow,
                 .excluded = selection.excluded,
                 .last_uses = NEW_ARRAY(arena, LastUse, symbols)};
    walk.associated = NEW_ARRAY(arena, Horizon, outline->scopes.count);
    walk.locals = locals_new(outline->tokens);
    walk.active = scope_set_new(&walk.reach.lookup);
    want_unnamed(&walk, cuda);
    if (!selection.excluded) want_pragmas_names(&walk);
    EACH(i, outline->decls) {
        if (selection.whole && selection.whole[i]) want_all_members(&walk, (DeclIndex)i);
        if (selection.roots[i])
            keep(&walk, (DeclIndex)i, outline->decls.items[i].flags & IS_USER ? EVERYWHERE : 1);
    }
    do {
        while (walk.heap.count) {
            QueuedDecl queued = dequeue(&walk);
            if (walk.reach.decls[queued.decl].scanned < queued.horizon) follow_uses(&walk, queued.decl);
        }
        try_filters(&walk);
        if (!walk.heap.count) declare_mentioned_functions(&walk);
        if (!walk.heap.count && !selection.excluded) keep_hiding_functions(&walk);
    } while (walk.heap.count);
    return walk.reach;
}
