#include "source/narrow/uses.h"

#include "source/narrow/overload_filter.h"
#include "source/narrow/syntax.h"

typedef struct {
    const Decl *decl;
    const Lookup *lookup;
    const uint64_t *visible;
    bool sees_any_member; // an unqualified name may be a member of any class
    Horizon horizon;
    TokenIndex test_end; // up to here, the user's code may ask whether an expression is valid
} Reading;

static void want_own_member(void *context, DeclIndex member, Horizon horizon) {
    want(context, member, horizon);
}

// What is defined outside its class follows the declaration inside.
static void want_definitions(Walk *walk, const Decl *member, Horizon horizon) {
    Symbol class_name = walk->outline->decls.items[member->parent].name;
    EACH_ENTRY(entry, walk->outline, walk->outline->names[member->name].member_entries) {
        const Decl *other = &walk->outline->decls.items[entry->decl];
        if (!other->parent && (other->owner == class_name || !walk->outline->names[other->owner].is_class))
            want(walk, entry->decl, horizon);
    }
}

// `template class A<int>;` emits every member, for other units to use.
static void want_instantiated_class(Walk *walk, TokenIndex at) {
    Path path;
    if (!read_path(walk->outline, skip_attributes(walk->outline, at), &path)) return;
    const NameInfo *info = &walk->outline->names[path.name];
    for (int nested = 0; nested < 2; nested++) {
        EACH_ENTRY(entry, walk->outline, nested ? info->member_entries : info->entries)
        want_all_members(walk, entry->decl);
    }
}

static bool has_braced_argument(const TokenList *tokens, TokenIndex call) {
    for (TokenIndex at = call + 1; at < tokens->closer[call]; at = step_over(tokens, at))
        if (symbol_at(tokens, at) == '{' && (at == call + 1 || symbol_at(tokens, at - 1) == ',')) return true;
    return false;
}

// Returns the `(` of the call, or 0 if it is none.
static TokenIndex note_manner_of_use(Walk *walk, const Decl *user, TokenIndex at) {
    const TokenList *tokens = walk->tokens;
    Symbol name = symbol_at(tokens, at);
    NameState *state = &walk->reach.names[name];
    bool has_arguments = symbol_at(tokens, at + 1) == '<' && walk->outline->names[name].is_template;
    TokenIndex after = has_arguments ? skip_angles(walk->outline, at + 1) : at + 1;
    TokenIndex call = call_after(tokens, after);
    // In `g(f)(x)` it is not called.
    if (call != after) state->addressed |= has_arguments || (user->flags & IS_USER);
    if (!call) return 0;
    state->has_arguments |= has_arguments;
    bool is_sum = is_name(symbol_at(tokens, call + 1)) && symbol_at(tokens, call + 2) == '+' &&
                  symbol_at(tokens, call + 3) == SYM_LITERAL && symbol_at(tokens, call + 4) == ',';
    if (symbol_at(tokens, at - 1) != SYM_SCOPE)
        state->first_arguments |= is_sum ? FIRST_IS_SUM : FIRST_IS_OTHER;
    state->has_braces |= has_braced_argument(tokens, call);
    return call;
}

// A member that cannot be meant still hides a base's, or makes the name ambiguous, and a test can see that.
static MemberUse use_of(const Walk *walk, const Reading *reading, TokenIndex at) {
    return at < reading->test_end ? USE_ANY : member_use(walk->outline, reading->decl, at);
}

static bool ends_using_declaration(const TokenList *tokens, TokenIndex at) {
    if (symbol_at(tokens, at + 1) != ';' && symbol_at(tokens, at + 1) != ',') return false;
    while (is_name(symbol_at(tokens, at)) || symbol_at(tokens, at) == SYM_SCOPE) at--;
    return symbol_at(tokens, at) == SYM_USING;
}

static void use_name(Walk *walk, const Reading *reading, TokenIndex at) {
    const TokenList *tokens = walk->tokens;
    Symbol name = symbol_at(tokens, at), next = symbol_at(tokens, at + 1);
    const NameInfo *info = &walk->outline->names[name];
    Bytes spelling = tokens->spellings.items[name];
    // gcc's builtins take on the attributes of the C library's declarations.
    if (!info->entries && spelling.size > 10 && memcmp(spelling.data, "__builtin_", 10) == 0)
        want_in(walk, find_symbol(tokens, (Bytes){spelling.data + 10, spelling.size - 10}),
                reading->lookup->members[0], reading->horizon);
    NameContext context = name_context(reading->lookup, at, reading->visible);
    if (context.member && info->member_entries) {
        if (!visit_qualified_member(walk->outline, at, reading->decl,
                                    (MemberVisitor){want_own_member, walk, reading->horizon}))
            want_member(walk, name, reading->horizon, use_of(walk, reading, at));
    } else if (!context.qualified) {
        MemberSearch found =
            reading->sees_any_member
                ? MEMBER_UNKNOWN
                : visit_own_members(walk->outline, reading->decl, name,
                                    (MemberVisitor){want_own_member, walk, reading->horizon});
        if (found == MEMBER_UNKNOWN) want_member(walk, name, reading->horizon, use_of(walk, reading, at));
        if (found == MEMBER_HIDES) return;
    }
    if (!info->entries || !context.scopes) return;
    TokenIndex call = at == reading->decl->name_at ? 0 : note_manner_of_use(walk, reading->decl, at);
    if (next == SYM_SCOPE && reading->lookup->by_qualifier[name] &&
        !may_name_type(reading->lookup, at, reading->visible))
        return;
    want_in(walk, name, context.scopes, reading->horizon);
    // After `using std::swap;` in a member function, a member of that name hides no call.
    bool unhides = reading->decl->statements && context.qualified && ends_using_declaration(tokens, at);
    // A template may be instantiated as late as the end of the unit.
    if (unhides || (!context.qualified && call && symbol_at(tokens, call + 1) != ')'))
        want_by_call(walk, name, reading->decl->flags & IS_TEMPLATE ? EVERYWHERE : reading->horizon);
    if (context.qualified ? symbol_at(tokens, at - 1) == SYM_SCOPE : next != '(' && !info->is_type)
        PUSH(walk->outline->arena, &walk->mentions, (Mention){name, context.scopes, at});
}

// Called by its name, an operator takes braces and template arguments as any function does.
static void note_operator_call(Walk *walk, TokenIndex keyword) {
    const TokenList *tokens = walk->tokens;
    NameState *state = &walk->reach.names[symbol_at(tokens, keyword + 1)];
    TokenIndex at = keyword + 2;
    while (symbol_at(tokens, at) == '=' || symbol_at(tokens, at) == '>' ||
           symbol_at(tokens, at) == SYM_AT_LEAST ||
           (symbol_at(tokens, at) == symbol_at(tokens, keyword + 1) && at == keyword + 2 &&
            symbol_at(tokens, at) != '<'))
        at++;
    if (symbol_at(tokens, at) == '<') {
        state->has_arguments |= symbol_at(tokens, at + 1) != '>';
        at = skip_angles(walk->outline, at);
    }
    TokenIndex call = at ? call_after(tokens, at) : 0;
    state->has_braces |= call && has_braced_argument(tokens, call);
}

// `operator@` written out: a call, a friend or a using-declaration.
static void use_operator(Walk *walk, const Reading *reading, TokenIndex at) {
    Symbol name = symbol_at(walk->tokens, at + 1);
    if (name >= SYM_TEMPLATE || name == SYM_LITERAL || name == SYM_SCOPE) return;
    if (at != reading->decl->name_at) note_operator_call(walk, at);
    if (symbol_at(walk->tokens, at - 1) != SYM_SCOPE) return;
    const uint64_t *scopes = name_context(reading->lookup, at, reading->visible).scopes;
    if (!scopes) return;
    want_in(walk, name, scopes, EVERYWHERE);
    PUSH(walk->outline->arena, &walk->mentions, (Mention){name, scopes, at});
}

static bool is_declared_name(const TokenList *tokens, const Decl *decl, TokenIndex at) {
    if (at == decl->name_at) {
        bool redeclares = (decl->flags & (IS_FRIEND | IS_SPECIALISATION)) || decl->outside ||
                          (decl->kind == DECL_ALIAS && !(decl->flags & IS_TYPEDEF) && decl->target);
        return !redeclares;
    }
    // An enumerator, unless it stands in a list inside another one's value.
    if (decl->kind != DECL_ENUM || !decl->body || at < decl->body) return false;
    Symbol before = symbol_at(tokens, at - 1), earlier = symbol_at(tokens, at - 3);
    return at == decl->body + 1 ||
           (before == ',' && (symbol_at(tokens, at + 1) == '=' || earlier == ',' || earlier == '{') &&
            symbol_at(tokens, at + 1) != ')' && symbol_at(tokens, at + 1) != '>');
}

// A template's virtual functions are instantiated wherever the class is.
static Horizon virtual_horizon(const Decl *member) {
    return member->flags & IS_TEMPLATE ? EVERYWHERE : member->range.end;
}

// An override need not say so, so a virtual function keeps its name alive in every class with bases.
static void want_overriders(Walk *walk, Symbol name) {
    if (walk->reach.names[name].is_virtual) return;
    walk->reach.names[name].is_virtual = true;
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].member_entries) {
        const Decl *other = &walk->outline->decls.items[entry->decl];
        if (other->parent && other->kind == DECL_FUNCTION && walk->outline->decls.items[other->parent].bases)
            want(walk, entry->decl, virtual_horizon(other));
    }
}

// In the user's classes and in local ones too, whose members are not parsed.
static void note_virtual(Walk *walk, TokenIndex at) {
    const TokenList *tokens = walk->tokens;
    TokenIndex outer = at; // the next token outside brackets
    for (Symbol symbol; (symbol = symbol_at(tokens, at)) && symbol != ';' && symbol != '{'; at++) {
        bool may_be_declared =
            at == outer || symbol_at(tokens, at + 1 + (symbol_at(tokens, at + 1) == ')')) == '(';
        if (is_name(symbol) && may_be_declared) want_overriders(walk, symbol);
        if (at == outer) outer = step_over(tokens, at);
    }
}

// A lambda counts too. Its namespace is that of the function around it.
static bool starts_local_type(const TokenList *tokens, TokenIndex at) {
    Symbol symbol = symbol_at(tokens, at), before = symbol_at(tokens, at - 1);
    return is_class_key(symbol) || symbol == SYM_ENUM ||
           (symbol == '[' && !is_name(before) && before != ']' && before != '[' &&
            symbol_at(tokens, at + 1) != '[');
}

// A wrong guess about a call could let another function be chosen, so the user's calls always count.
// In a local class, a base's member hides the function's locals.
static bool is_local(Walk *walk, const Reading *reading, TokenIndex at) {
    const Decl *decl = reading->decl;
    return decl->parameters && at >= decl->parameters && locals_visit(&walk->locals, decl, at) &&
           !reading->sees_any_member &&
           !((decl->flags & IS_USER) && symbol_at(walk->tokens, at + 1) == '(' &&
             !is_name(symbol_at(walk->tokens, at - 1)));
}

// The end of the operand, the signature or the requirements that start at `at`, or 0 if none do.
static TokenIndex end_of_test(const TokenList *tokens, TokenIndex at) {
    Symbol first = symbol_at(tokens, at), symbol;
    bool has_operand = first == SYM_DECLTYPE || first == SYM_SIZEOF;
    if (has_operand && symbol_at(tokens, at + 1) == '(') return step_over(tokens, at + 1);
    if (!has_operand && first != SYM_TEMPLATE && first != SYM_REQUIRES) return 0;
    for (; (symbol = symbol_at(tokens, at)) && symbol != ';' && symbol != '}'; at = step_over(tokens, at)) {
        if (symbol == SYM_REQUIRES) first = symbol;
        if (symbol == '{' && symbol_at(tokens, step_over(tokens, at)) != '.')
            return first == SYM_REQUIRES ? step_over(tokens, at) : at;
    }
    return at;
}

static void follow_range(Walk *walk, Reading *reading, Range range) {
    const TokenList *tokens = walk->tokens;
    for (TokenIndex at = range.begin; at < range.end; at++) {
        Symbol symbol = symbol_at(tokens, at);
        if (reading->decl->body && at > reading->decl->body && starts_local_type(tokens, at))
            walk->associated[enclosing_namespace(walk->outline, reading->decl->scope)] = EVERYWHERE;
        if ((reading->decl->flags & IS_USER) && at >= reading->test_end)
            reading->test_end = end_of_test(tokens, at);
        if (at != reading->decl->name_at) want_users_functions(walk, symbol, EVERYWHERE);
        if (is_local(walk, reading, at)) continue;
        if (is_name(symbol)) {
            if (!is_declared_name(tokens, reading->decl, at)) use_name(walk, reading, at);
        } else if (symbol == SYM_VIRTUAL) {
            note_virtual(walk, at);
        } else if (symbol == SYM_TEMPLATE && is_class_key(symbol_at(tokens, at + 1))) {
            if (symbol_at(tokens, at - 1) != SYM_EXTERN) want_instantiated_class(walk, at + 2);
        } else if (symbol == SYM_OPERATOR) {
            use_operator(walk, reading, at);
        } else if (symbol == SYM_NAMESPACE && symbol_at(tokens, at - 1) == SYM_USING) {
            ScopeSet wider = scope_set_new(reading->lookup);
            scope_set_add(reading->lookup, wider, reading->visible);
            scope_set_add(reading->lookup, wider, directive_scopes(reading->lookup, at));
            if (at != reading->decl->range.begin + 1) scope_set_add(reading->lookup, walk->active, wider);
            reading->visible = wider;
        } else if ((symbol == SYM_STRUCT || symbol == SYM_CLASS) && at >= reading->decl->heads_end &&
                   has_bases(walk->outline, at) &&
                   (reading->decl->kind != DECL_CLASS || (reading->decl->flags & IS_USER))) {
            reading->sees_any_member = true; // the members of this class are not known
        }
    }
}

static void follow_class(Walk *walk, Reading *reading, DeclIndex index) {
    const Decl *decl = reading->decl;
    spend(walk->tokens, decl->members_end - index);
    follow_range(walk, reading, (Range){decl->range.begin, decl->body});
    follow_range(walk, reading, (Range){walk->tokens->closer[decl->body], decl->range.end});
    for (DeclIndex i = index + 1; i < decl->members_end; i = walk->outline->decls.items[i].members_end) {
        const Decl *member = &walk->outline->decls.items[i];
        if (member->flags & IS_VIRTUAL) want(walk, i, virtual_horizon(member));
        bool named = member->kind != DECL_FIXED && member->kind != DECL_CHECK && member->kind != DECL_UNKNOWN;
        bool only_befriends = (member->flags & IS_FRIEND) && !member->parameters;
        Horizon wanted =
            comes_too_late(member, walk->reach.decls[i].wanted) ? 0 : walk->reach.decls[i].wanted;
        keep(walk, i, only_befriends ? 1 : named ? lower(reading->horizon, wanted) : reading->horizon);
    }
}

// Another declaration may give the definition, default arguments, attributes or the linkage.
static void want_redeclarations(Walk *walk, const Decl *decl, Horizon horizon) {
    EACH_ENTRY(entry, walk->outline, walk->outline->names[decl->name].entries) {
        const Decl *other = &walk->outline->decls.items[entry->decl];
        if (other->scope != decl->scope || other == decl) continue;
        if (!decl->parameters || !other->parameters)
            want(walk, entry->decl, horizon);
        else if ((!decl->body || !other->body) && !walk->reach.decls[entry->decl].horizon &&
                 may_be_same_function(&walk->reach, decl, other))
            keep(walk, entry->decl, horizon);
    }
}

static void note_associated(Walk *walk, const Decl *decl, Horizon horizon) {
    bool is_type = decl->kind == DECL_CLASS || decl->kind == DECL_ENUM || decl->kind == DECL_FORWARD ||
                   (decl->flags & IS_COMPOUND);
    // The user's functions may define local classes.
    if (!is_type && !(decl->flags & IS_USER) && decl->kind != DECL_UNKNOWN) return;
    Horizon *associated = &walk->associated[enclosing_namespace(walk->outline, decl->scope)];
    *associated = higher(*associated, decl->kind == DECL_FORWARD ? horizon : EVERYWHERE);
}

void follow_uses(Walk *walk, DeclIndex index) {
    const Decl *decl = &walk->outline->decls.items[index], *outermost = decl;
    DeclState *state = &walk->reach.decls[index];
    bool first_time = !state->scanned, is_user = decl->flags & IS_USER;
    state->scanned = state->horizon;
    const Lookup *lookup = is_user ? &walk->reach.user_lookup : &walk->reach.lookup;
    Reading reading = {decl, lookup, visible_in(lookup, decl), decl->kind == DECL_UNKNOWN, state->horizon, 0};
    if (first_time && decl->kind != DECL_FORWARD && (decl->kind != DECL_FIXED || decl->parent))
        scope_set_add(lookup, walk->active, reading.visible);
    if (decl->parent && (decl->kind != DECL_FIXED || (decl->flags & IS_ROOT)) && decl->name)
        want_definitions(walk, decl, state->horizon);
    note_associated(walk, decl, state->horizon);
    walk->reach.converts_to_anything |= deduces_conversion(&walk->reach, decl);
    if (!decl->parent && !decl->outside && decl->name && (first_time || !decl->parameters))
        want_redeclarations(walk, decl, state->horizon);
    if (decl->kind == DECL_CLASS && !is_user) {
        follow_class(walk, &reading, index);
        return;
    }
    bool compiled_in_place =
        decl->parameters && decl->body && !(decl->flags & (IS_TEMPLATE | IS_AUTO | IS_USER));
    TokenIndex end = walk->hollow[index] ? decl->statements : decl->range.end;
    follow_range(walk, &reading, (Range){decl->range.begin, compiled_in_place ? decl->body : end});
    if (!compiled_in_place || !first_time) return;
    while (outermost->parent) outermost = &walk->outline->decls.items[outermost->parent];
    reading.horizon = outermost->range.end;
    follow_range(walk, &reading, (Range){decl->body, end});
}
