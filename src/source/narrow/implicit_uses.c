#include "source/narrow/implicit_uses.h"

static void want_any_member(Walk *walk, Symbol name, Horizon horizon) {
    want_member(walk, name, horizon, USE_ANY);
}

// Whatever has the name, in any scope or class.
static void want_every(Walk *walk, Symbol name) {
    if (walk->reach.names[name].all_wanted) return;
    walk->reach.names[name].all_wanted = true;
    want_any_member(walk, name, EVERYWHERE);
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) want(walk, entry->decl, EVERYWHERE);
}

static void want_role(Walk *walk, Role role, void (*want_one)(Walk *, Symbol, Horizon)) {
    Symbols names = symbols_with_role(walk->tokens, role);
    EACH(i, names) want_one(walk, names.items[i], EVERYWHERE);
}

static void want_standard(Walk *walk, Symbol name, Horizon horizon) {
    want_in(walk, name, walk->reach.lookup.members[0], horizon);
    Symbols namespaces = symbols_with_role(walk->tokens, ROLE_STANDARD_NAMESPACE);
    EACH(i, namespaces) {
        const uint64_t *scopes = walk->reach.lookup.by_qualifier[namespaces.items[i]];
        if (scopes) want_in(walk, name, scopes, horizon);
    }
}

static void want_prefixed(Walk *walk, Bytes prefix) {
    for (Symbol name = SYM_FIXED_COUNT; name < walk->tokens->spellings.count; name++) {
        Bytes spelling = walk->tokens->spellings.items[name];
        if (spelling.size > prefix.size && memcmp(spelling.data, prefix.data, prefix.size) == 0 &&
            spelling.data[prefix.size] != '_')
            want_standard(walk, name, EVERYWHERE);
    }
}

void want_unnamed(Walk *walk, bool cuda) {
    want_role(walk, ROLE_IMPLICIT, want_standard);
    want_role(walk, ROLE_IMPLICIT_MEMBER, want_any_member);
    want_role(walk, ROLE_IMPLICIT_CALL, want_by_call);
    want_role(walk, ROLE_IMPLICIT_CALL, want_users_functions);
    if (symbols_with_role(walk->tokens, ROLE_COROUTINE_SIGN).count) {
        want_role(walk, ROLE_COROUTINE, want_standard);
        want_role(walk, ROLE_COROUTINE_MEMBER, want_any_member);
    }
    if (cuda) want_role(walk, ROLE_CUDA_IMPLICIT, want_standard);
    want_role(walk, ROLE_LAMBDA_SIGN, want_standard);
    if (symbols_with_role(walk->tokens, ROLE_LAMBDA_SIGN).count) want_role(walk, ROLE_LAMBDA, want_standard);
    Strs prefixes = cuda ? names_with_role(walk->tokens, ROLE_CUDA_PREFIX) : (Strs){0};
    EACH(i, prefixes) want_prefixed(walk, bytes_of(prefixes.items[i]));
    for (Symbol punctuator = 1; punctuator < SYM_TEMPLATE; punctuator++)
        want_by_call(walk, punctuator, EVERYWHERE);
    EACH(i, walk->outline->decls) {
        const Decl *decl = &walk->outline->decls.items[i];
        if (decl->outside && !decl->parent && (decl->flags & (IS_SPECIAL | IS_OPERATOR)))
            want(walk, (DeclIndex)i, EVERYWHERE);
    }
}

// Pragmas are not tokens. A compiler that misses a name in one may only warn, and ignore the pragma.
void want_pragmas_names(Walk *walk) {
    const TokenList *tokens = walk->tokens;
    EACH(i, tokens->directives) {
        const char *at = str_after(tokens->text.data + tokens->directives.items[i].offset, "#pragma");
        if (!at) continue;
        at += strspn(at, " \t");
        if (str_starts_any(at, LIST("GCC diagnostic", "GCC visibility", "GCC target", "clang diagnostic",
                                    "nv_diag", "diag_", "message")))
            continue;
        // Its own first word is no name.
        while (is_name_char(*at)) at++;
        while (*at && *at != '\n') {
            const char *start = at;
            while (is_name_char(*at)) at++;
            Symbol name = at > start ? find_symbol(tokens, (Bytes){start, (size_t)(at - start)}) : SYM_END;
            if (is_name(name)) want_every(walk, name);
            at += at == start;
        }
    }
}
