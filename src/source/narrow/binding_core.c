#include "source/narrow/binding_core.h"

#include "source/narrow/rewrite.h"

// Smaller functions stay, for the compiler to inline.
enum { LARGE_BODY_TOKENS = 150 };

static bool says(const TokenList *tokens, const Decl *decl, const char *const *words) {
    for (TokenIndex at = decl->range.begin; at < decl->statements; at++)
        if (is_name(symbol_at(tokens, at)) && is_spelled(tokens, symbol_at(tokens, at), words)) return true;
    return false;
}

static bool can_move(const Outline *outline, const Decl *decl) {
    const uint32_t obstacles =
        IS_USER | IS_TEMPLATE | IS_SPECIALISATION | IS_CONSTEXPR | IS_AUTO | IS_VIRTUAL;
    if (decl->kind != DECL_FUNCTION || !decl->statements || decl->statements != decl->body || decl->outside ||
        (decl->flags & (obstacles | IS_DEVICE)) || outline->scopes.items[decl->scope].internal ||
        !has_role(outline->tokens, outermost_namespace(outline, decl->scope), ROLE_BINDING_NAMESPACE))
        return false;
    if (decl->parent ? outline->decls.items[decl->parent].flags & obstacles
                     : (decl->flags & (IS_INLINE | IS_STATIC)) != IS_INLINE)
        return false;
    // An earlier declaration may have made it local to the unit.
    EACH_ENTRY(entry, outline, decl->parent ? 0 : outline->names[decl->name].entries) {
        if (outline->decls.items[entry->decl].flags & IS_STATIC) return false;
    }
    return !says(outline->tokens, decl, LIST("override", "final", "always_inline")) &&
           (decl->range.end - decl->statements >= LARGE_BODY_TOKENS ||
            says(outline->tokens, decl, LIST("noinline")));
}

// The binding's functions know no library but C++'s. The core leaves the others out, since some, such as
// CCCL, do not compile without their device functions.
static bool is_foreign(const Outline *outline, ScopeIndex scope) {
    Symbol name = outermost_namespace(outline, scope);
    return name && outline->tokens->spellings.items[name].data[0] != '_' &&
           !has_role(outline->tokens, name, ROLE_BINDING_NAMESPACE) &&
           !has_role(outline->tokens, name, ROLE_STANDARD_NAMESPACE);
}

// By symbol: the names that can only mean a foreign namespace.
static const bool *find_foreign_names(const Outline *outline) {
    bool *foreign = NEW_ARRAY(outline->arena, bool, outline->tokens->spellings.count);
    for (ScopeIndex i = 1; i < outline->scopes.count; i++)
        foreign[outermost_namespace(outline, i)] = is_foreign(outline, i);
    for (ScopeIndex i = 1; i < outline->scopes.count; i++)
        foreign[outline->scopes.items[i].name] &= is_foreign(outline, i);
    return foreign;
}

static bool names_namespace(const TokenList *tokens, Range range, const bool *namespaces) {
    for (TokenIndex at = range.begin; at < range.end; at++)
        if (namespaces[symbol_at(tokens, at)] && symbol_at(tokens, at + 1) == SYM_SCOPE) return true;
    return false;
}

// Also what they add to other namespaces for their own types, and their operators there.
static bool serves_foreign_code(const Outline *outline, const Decl *decl, const bool *foreign_names) {
    Range head = {decl->range.begin, decl->bases ? decl->bases : decl->body ? decl->body : decl->range.end};
    if (decl->flags & IS_OPERATOR) head = decl->range;
    return is_foreign(outline, decl->scope) ||
           (!decl->parent && names_namespace(outline->tokens, head, foreign_names));
}

// The core must need nothing that it leaves out, and define nothing that a program may have only once.
static bool stands_alone(const Reach *core, TokenIndex end, const bool *foreign_names) {
    EACH(i, core->outline->decls) {
        const Decl *decl = &core->outline->decls.items[i];
        if ((decl->flags & IS_USER) && core->decls[i].wanted && decl->range.begin < end) return false;
        if (core->decls[i].horizon && !decl->parent &&
            names_namespace(core->outline->tokens, decl->range, foreign_names))
            return false;
        if (core->decls[i].horizon && (decl->flags & IS_ROOT) && !decl->parent && decl->kind != DECL_CLASS &&
            decl->body && !(decl->flags & (IS_INLINE | IS_STATIC | IS_CONSTEXPR | IS_SPECIALISATION)))
            return false;
    }
    return true;
}

bool part_binding_core(const Reach *whole, Selection selection, bool cuda, Parting *parting) {
    const Outline *outline = whole->outline;
    size_t count = outline->decls.count;
    bool *moved = parting->moved = NEW_ARRAY(outline->arena, bool, count), any = false;
    for (DeclIndex i = 1; i < count; i++)
        any |= moved[i] = whole->decls[i].horizon && can_move(outline, &outline->decls.items[i]);
    if (!any) return false;
    parting->rest = reach_from(
        outline, (Selection){.roots = selection.roots, .whole = selection.whole, .hollow = moved}, cuda);

    bool *excluded = NEW_ARRAY(outline->arena, bool, count);
    Selection core = {.roots = NEW_ARRAY(outline->arena, bool, count),
                      .hollow = NEW_ARRAY(outline->arena, bool, count),
                      .excluded = excluded};
    const bool *foreign_names = find_foreign_names(outline);
    TokenIndex end = 0;
    for (DeclIndex i = 1; i < count; i++) {
        const Decl *decl = &outline->decls.items[i];
        excluded[i] = decl->flags & (IS_USER | IS_DEVICE | IS_KERNEL) ||
                      serves_foreign_code(outline, decl, foreign_names);
        bool is_allocator = (decl->flags & IS_SPECIAL) && !decl->outside;
        core.roots[i] = !decl->parent && (decl->kind == DECL_FIXED || is_allocator);
        moved[i] &= parting->rest.decls[i].horizon != 0;
        for (DeclIndex holder = moved[i] ? i : 0; holder; holder = outline->decls.items[holder].parent)
            core.roots[holder] = true;
        if (moved[i]) end = decl->range.end;
    }
    parting->core = reach_from(outline, core, false);
    return end && stands_alone(&parting->core, end, foreign_names);
}

// gcc warns of an inline function that has no definition.
static void drop_inline(const TokenList *tokens, const Decl *decl, uint8_t *fates) {
    for (TokenIndex at = decl->range.begin; at < decl->path; at++)
        if (symbol_at(tokens, at) == SYM_INLINE) fates[at] = TOKEN_DROPPED;
}

void mark_moved_functions(const Parting *parting, uint8_t *rest_fates, uint8_t *core_fates) {
    const Outline *outline = parting->rest.outline;
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        if (!parting->moved[i]) continue;
        core_fates[decl->path] = TOKEN_EMITTED;
        rest_fates[decl->statements] = TOKEN_DECLARED;
        drop_inline(outline->tokens, decl, rest_fates);
        EACH_ENTRY(entry, outline, decl->parent ? 0 : outline->names[decl->name].entries) {
            const Decl *other = &outline->decls.items[entry->decl];
            if (other->scope == decl->scope && !other->body) drop_inline(outline->tokens, other, rest_fates);
        }
    }
}

// CUDA 12 defines __noinline__ as a whole attribute, and libstdc++ writes it inside one. Only cudafe++ reads
// the result, and the core does not pass through that.
void unwrap_nested_attributes(const TokenList *tokens, uint8_t *core_fates) {
    for (TokenIndex at = FIRST_TOKEN; at < tokens->end; at++) {
        Symbol before = symbol_at(tokens, at - 1);
        if (core_fates[at] != TOKEN_KEPT || symbol_at(tokens, at) != SYM_ATTRIBUTE ||
            (before != '(' && before != ',' && before != SYM_SCOPE) || step_over(tokens, at + 1) != at + 6 ||
            !is_spelled(tokens, symbol_at(tokens, at + 3), LIST("noinline")))
            continue;
        memset(core_fates + at, TOKEN_DROPPED, 6);
        core_fates[at + 3] = TOKEN_KEPT;
    }
}
