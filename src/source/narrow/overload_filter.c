#include "source/narrow/overload_filter.h"

#include "source/narrow/syntax.h"

enum { MAX_DEPTH = 12 };

typedef enum {
    AS_IS,        // the very type is needed
    OR_CONVERTED, // or anything that converts to it
    AS_OPERAND,   // the very type, or a null pointer if it is a pointer
    AS_OWNER      // its definition is needed
} Need;

typedef struct {
    const Reach *reach;
    const Outline *outline;
    TokenIndex place; // of the filtered declaration
    int depth;
    bool of_operator;
    bool strings_have_own; // an operator that strings as its operands would not lead to
} Query;

static Symbol at_token(const Query *query, TokenIndex at) { return symbol_at(query->outline->tokens, at); }

static bool is_template_parameter(const Query *query, const Decl *decl, Symbol name) {
    for (TokenIndex at = decl->range.begin; at < decl->heads_end; at++) {
        if (at_token(query, at) != name) continue;
        Symbol before = at_token(query, at - 1), after = at_token(query, at + 1);
        if ((after == ',' || after == '>' || after == '=') && before != SYM_SCOPE && before != '<' &&
            before != ',' && before != '=')
            return true;
    }
    return false;
}

static TokenIndex skip_qualifiers(const Query *query, TokenIndex at) {
    for (;; at++) {
        at = skip_attributes(query->outline, at);
        Symbol symbol = at_token(query, at);
        if (symbol != SYM_CONST && symbol != SYM_QUALIFIER && symbol != SYM_STRUCT && symbol != SYM_CLASS &&
            symbol != SYM_ENUM)
            return at;
    }
}

static Horizon type_horizon(Query query, const Decl *user, TokenIndex at, Need need);
static Horizon conversion_horizon(Query query, DeclIndex index);

static Horizon class_horizon(const Query *query, DeclIndex index, Need need) {
    const Decl *decl = &query->outline->decls.items[index];
    Horizon horizon = query->reach->decls[index].horizon;
    // Every operator is wanted everywhere, so there it pays to ask what could be converted.
    if (need == OR_CONVERTED && (decl->flags & (IS_CONVERTIBLE | IS_USER)) &&
        (!query->of_operator || conversion_horizon(*query, index)))
        return EVERYWHERE;
    if (decl->body) return horizon;
    // An incomplete class counts only for what stands before its last use.
    return need != AS_OWNER && horizon > query->place ? horizon : 0;
}

// `is_class` says whether all that the name may mean are classes, so that its arguments are part of the type.
static Horizon name_horizon(Query query, const Decl *user, TokenIndex at, Need need, bool *is_class) {
    const Outline *outline = query.outline;
    const Lookup *lookup = &query.reach->lookup;
    Symbol name = at_token(&query, at);
    NameContext context = name_context(lookup, at, lookup->visible[user->scope]);
    *is_class = false;
    if (!context.scopes || ++query.depth > MAX_DEPTH ||
        (!context.qualified && is_template_parameter(&query, user, name)))
        return EVERYWHERE;
    Horizon best = 0;
    bool found = false, only_classes = true;
    EACH_ENTRY(entry, outline, outline->names[name].entries) {
        const Decl *decl = &outline->decls.items[entry->decl];
        if (decl == user || !scope_set_has(context.scopes, decl->scope)) continue;
        if (decl->kind == DECL_FUNCTION && !decl->body && outline->names[name].is_class)
            continue; // a deduction guide
        Horizon horizon = EVERYWHERE;
        if (decl->kind == DECL_CLASS || decl->kind == DECL_FORWARD ||
            (decl->kind == DECL_ENUM && decl->name == name)) {
            horizon = class_horizon(&query, entry->decl, need);
        } else if (decl->kind == DECL_ALIAS && decl->range.begin > user->range.begin) {
            continue;
        } else if (decl->kind == DECL_ALIAS && !(decl->flags & IS_TYPEDEF) && decl->target) {
            bool brings_class;
            horizon = name_horizon(query, decl, decl->name_at, need, &brings_class);
            only_classes &= brings_class;
        } else {
            if (decl->kind == DECL_ALIAS && decl->target && !(decl->flags & IS_COMPOUND))
                horizon = type_horizon(query, decl, decl->target, need);
            only_classes = false;
        }
        found = true;
        if (horizon > best) best = horizon;
        if (best == EVERYWHERE && !only_classes) break;
    }
    *is_class = found && only_classes;
    return found ? best : EVERYWHERE;
}

static Horizon arguments_horizon(Query query, const Decl *user, TokenIndex opener) {
    TokenIndex end = skip_angles(query.outline, opener);
    Horizon horizon = EVERYWHERE;
    for (TokenIndex at = opener + 1, next; horizon && at + 1 < end; at = next + 1) {
        next = skip_list_item(query.outline, at, end - 1);
        // A pack may be empty.
        if (at_token(&query, next - 1) != SYM_ELLIPSIS)
            horizon = lower(horizon, type_horizon(query, user, at, AS_IS));
    }
    return horizon;
}

static bool names_namespace_member(const Query *query, const Decl *user, const Path *path) {
    const Lookup *lookup = &query->reach->lookup;
    for (TokenIndex at = path->begin; at < path->last; at++) {
        Symbol part = at_token(query, at);
        if (part != SYM_SCOPE && (!is_name(part) || !lookup->by_qualifier[part] ||
                                  may_name_type(lookup, at, lookup->visible[user->scope])))
            return false;
    }
    return !path->flags;
}

// For `A::B`, if B is a class in every class called A.
static Horizon member_type_horizon(const Query *query, const Path *path) {
    const Outline *outline = query->outline;
    Symbol owner = at_token(query, path->previous), after = at_token(query, path->end);
    if (!path->previous || at_token(query, path->previous + 1) != SYM_SCOPE ||
        outline->names[owner].is_other_type || outline->names[owner].is_namespace || after == '(' ||
        after == '{')
        return EVERYWHERE;
    Horizon best = 0;
    bool found = false;
    EACH_ENTRY(entry, outline, outline->names[path->name].member_entries) {
        const Decl *member = &outline->decls.items[entry->decl];
        if ((member->parent ? outline->decls.items[member->parent].name : member->owner) != owner) continue;
        if (member->kind != DECL_CLASS && member->kind != DECL_FORWARD) return EVERYWHERE;
        found = true;
        if (query->reach->decls[entry->decl].horizon) best = EVERYWHERE;
    }
    return found ? best : EVERYWHERE;
}

static Horizon type_horizon(Query query, const Decl *user, TokenIndex at, Need need) {
    Path path;
    if (++query.depth > MAX_DEPTH || !read_path(query.outline, skip_qualifiers(&query, at), &path))
        return EVERYWHERE;
    if (!names_namespace_member(&query, user, &path))
        return need == AS_IS ? member_type_horizon(&query, &path) : EVERYWHERE;
    // `T()` and `T{}` may be values, and a pointer can be null.
    Symbol next = at_token(&query, skip_qualifiers(&query, path.end));
    if (next == '(' || next == '{' || (next == '*' && need != AS_IS)) return EVERYWHERE;
    bool is_class;
    Horizon horizon = name_horizon(query, user, path.last, need, &is_class);
    bool exact = need == AS_IS || need == AS_OPERAND ||
                 (need == OR_CONVERTED && has_role(query.outline->tokens, path.name, ROLE_LIST));
    return is_class && path.arguments && horizon && exact
               ? lower(horizon, arguments_horizon(query, user, path.arguments))
               : horizon;
}

typedef struct {
    TokenIndex type;
    bool optional, pointer, mutable_reference, deduced;
} Parameter;

static bool deduces(Query query, const Decl *decl, Range type);

// Whether the name may be that of an alias template from which nothing is deduced.
static bool hides_arguments(Query query, const Decl *user, Symbol name) {
    EACH_ENTRY(entry, query.outline, query.outline->names[name].entries) {
        const Decl *decl = &query.outline->decls.items[entry->decl];
        if ((decl->flags & IS_TYPEDEF) && (decl->flags & IS_TEMPLATE) &&
            decl->range.begin < user->range.begin &&
            (!decl->target || !deduces(query, decl, (Range){decl->target, decl->range.end})))
            return true;
    }
    return false;
}

// Whether some argument of the template `decl` is surely deduced from this type.
static bool deduces(Query query, const Decl *decl, Range type) {
    bool any = false;
    if (++query.depth > MAX_DEPTH) return false;
    for (TokenIndex at = type.begin; at < type.end; at++) {
        Symbol before = at_token(&query, at - 1), symbol = at_token(&query, at),
               next = at_token(&query, at + 1);
        if (symbol == SYM_DECLTYPE || symbol == SYM_SIZEOF || (symbol == '>' && next == SYM_SCOPE) ||
            (next == '<' && hides_arguments(query, decl, symbol)))
            return false;
        if (next == '*' || next == '&') next = at_token(&query, at + 2);
        any |= is_name(symbol) && (before == '<' || before == ',' || before == SYM_CONST) &&
               (next == ',' || next == '>' || next == SYM_ELLIPSIS) &&
               is_template_parameter(&query, decl, symbol);
    }
    return any;
}

static Parameter read_parameter(const Query *query, const Decl *decl, Range range) {
    Parameter parameter = {.type = range.begin};
    Path path;
    TokenIndex at = skip_qualifiers(query, range.begin);
    bool is_const = at > range.begin;
    if (read_path(query->outline, at, &path)) {
        parameter.deduced = path.arguments && deduces(*query, decl, (Range){path.last, path.end});
        at = path.end;
    }
    for (; at < range.end; at = step_over(query->outline->tokens, at)) {
        Symbol symbol = at_token(query, at);
        is_const |= symbol == SYM_CONST;
        parameter.mutable_reference |= symbol == '&' && !is_const;
        parameter.pointer |= !parameter.optional && (symbol == '*' || symbol == '(' || symbol == '[');
        parameter.optional |= symbol == '=' || symbol == SYM_ELLIPSIS;
    }
    return parameter;
}

static bool may_name_member_type(const Outline *outline, Range range) {
    for (TokenIndex at = range.begin; at < range.end; at++) {
        if (symbol_at(outline->tokens, at - 1) == SYM_SCOPE) continue;
        EACH_ENTRY(entry, outline, outline->names[symbol_at(outline->tokens, at)].member_entries) {
            const Decl *member = &outline->decls.items[entry->decl];
            if (!member->parameters && (member->kind != DECL_FIXED || member->body || member->target))
                return true;
        }
    }
    return false;
}

static bool is_standard(const Query *query, const Path *path, Role role) {
    const TokenList *tokens = query->outline->tokens;
    return path->previous && has_role(tokens, at_token(query, path->previous), ROLE_STANDARD_NAMESPACE) &&
           has_role(tokens, path->name, role);
}

// That of the types that the class's constructors convert from. A second conversion cannot come before.
static Horizon conversion_horizon(Query query, DeclIndex index) {
    const Outline *outline = query.outline;
    const Decl *decl = &outline->decls.items[index];
    if (decl->flags & (IS_USER | IS_TEMPLATE)) return EVERYWHERE;
    spend(outline->tokens, decl->members_end - index);
    for (DeclIndex i = index + 1; i < decl->members_end; i = outline->decls.items[i].members_end) {
        const Decl *member = &outline->decls.items[i];
        if (!(member->flags & IS_CONVERTING)) continue;
        if (!member->parameters || (member->flags & IS_TEMPLATE)) return EVERYWHERE;
        TokenIndex at = member->parameters + 1;
        Range range = {at, skip_list_item(outline, at, outline->tokens->closer[member->parameters])};
        Path path;
        if (!read_path(outline, skip_qualifiers(&query, at), &path)) return EVERYWHERE;
        if (query.strings_have_own && is_standard(&query, &path, ROLE_STRING) &&
            !read_parameter(&query, member, range).pointer)
            continue;
        if (may_name_member_type(outline, (Range){path.begin, path.end}) ||
            read_parameter(&query, member, range).pointer || type_horizon(query, member, at, AS_OPERAND))
            return EVERYWHERE;
    }
    return 0;
}

// A string's own operators for these need no conversion, and so win.
static bool prints_or_compares(const Query *query, const Decl *decl) {
    TokenIndex at = decl->parameters + 1, end = query->outline->tokens->closer[decl->parameters];
    Path first, second;
    if (!read_path(query->outline, skip_qualifiers(query, at), &first)) return false;
    if (decl->name == SYM_SHIFT) return is_standard(query, &first, ROLE_STREAM);
    return (decl->name == SYM_EQUAL || decl->name == SYM_UNEQUAL) &&
           read_path(query->outline, skip_qualifiers(query, skip_list_item(query->outline, at, end) + 1),
                     &second) &&
           first.name == second.name;
}

static Horizon parameters_horizon(Query query, const Decl *decl) {
    const NameState *name = &query.reach->names[decl->name];
    TokenIndex end = query.outline->tokens->closer[decl->parameters];
    bool is_operator = query.of_operator = decl->flags & IS_OPERATOR;
    query.strings_have_own = is_operator && prints_or_compares(&query, decl);
    // As in `a += {1, 2}`.
    Symbol second = at_token(&query, decl->name_at + 2);
    bool has_braces = name->has_braces || (is_operator && (second == '=' || second == SYM_AT_LEAST));
    Horizon horizon = EVERYWHERE;
    if (!is_operator && name->addressed && !(decl->flags & IS_SPECIALISATION)) return horizon;
    for (TokenIndex at = decl->parameters + 1, next; horizon && at < end; at = next + 1) {
        next = skip_list_item(query.outline, at, end);
        Parameter parameter = read_parameter(&query, decl, (Range){at, next});
        if (parameter.optional || parameter.pointer) continue;
        // Braces initialise any class. Deduction allows no conversion, unless the arguments are given.
        bool exact = (parameter.mutable_reference && !query.reach->converts_to_anything) ||
                     (decl->flags & IS_SPECIALISATION);
        if (!exact && has_braces) continue;
        exact |= parameter.deduced && !name->has_arguments;
        if (!exact && query.reach->converts_to_anything) continue;
        horizon = lower(horizon, type_horizon(query, decl, at, exact ? AS_IS : OR_CONVERTED));
    }
    return horizon;
}

Horizon first_pointer_horizon(const Reach *reach, const Decl *decl) {
    Query query = {.reach = reach, .outline = reach->outline, .place = decl->range.begin};
    if (!is_filtered(decl) || !decl->parameters || decl->outside ||
        reach->names[decl->name].first_arguments != FIRST_IS_SUM)
        return EVERYWHERE;
    TokenIndex at = decl->parameters + 1;
    Range range = {at, skip_list_item(reach->outline, at, reach->outline->tokens->closer[decl->parameters])};
    Parameter parameter = read_parameter(&query, decl, range);
    return parameter.pointer && !parameter.optional ? type_horizon(query, decl, at, AS_IS) : EVERYWHERE;
}

static Horizon nested_class_horizon(const Query *query, Symbol name) {
    Horizon best = query->outline->names[name].is_class ? 0 : EVERYWHERE;
    EACH_ENTRY(entry, query->outline, query->outline->names[name].member_entries) {
        const Decl *decl = &query->outline->decls.items[entry->decl];
        Horizon horizon = decl->kind == DECL_FORWARD ? 0 : query->reach->decls[entry->decl].horizon;
        if (horizon > best) best = horizon;
    }
    return best;
}

// For `A<T>::B::f`: the definition of A, and its member B.
static Horizon owner_horizon(Query query, const Decl *decl) {
    Horizon horizon = EVERYWHERE;
    bool is_class;
    for (TokenIndex at = decl->owner_path; at && at < decl->name_at;
         at = at_token(&query, at) == '<' ? skip_angles(query.outline, at) : at + 1) {
        Symbol part = at_token(&query, at);
        if (!is_name(part)) continue;
        horizon = lower(horizon, at > decl->owner_path ? nested_class_horizon(&query, part)
                                                       : name_horizon(query, decl, at, AS_OWNER, &is_class));
    }
    return horizon;
}

static Symbol type_identity(Query query, const Decl *user, TokenIndex at);

static Symbol name_identity(Query query, const Decl *user, TokenIndex at) {
    const Outline *outline = query.outline;
    Symbol name = at_token(&query, at), identity = SYM_END;
    NameContext context = name_context(&query.reach->lookup, at, query.reach->lookup.visible[user->scope]);
    if (!context.qualified && is_template_parameter(&query, user, name))
        return user->kind == DECL_FUNCTION ? SYM_TYPENAME : SYM_END;
    if (!context.scopes || ++query.depth > MAX_DEPTH) return SYM_END;
    EACH_ENTRY(entry, outline, outline->names[name].entries) {
        const Decl *decl = &outline->decls.items[entry->decl];
        if (decl->range.begin >= user->range.begin || decl->kind == DECL_FUNCTION ||
            !scope_set_has(context.scopes, decl->scope))
            continue;
        Symbol meaning = name;
        if (decl->kind == DECL_ALIAS && decl->target && !(decl->flags & IS_COMPOUND))
            meaning = type_identity(query, decl, decl->target);
        else if (decl->kind != DECL_CLASS && decl->kind != DECL_FORWARD && decl->kind != DECL_ENUM)
            meaning = SYM_END;
        if (!meaning || (identity && identity != meaning) || (decl->flags & IS_COMPOUND)) return SYM_END;
        identity = meaning;
    }
    return identity;
}

// What a type is built on: a class's name, SYM_BUILTIN_TYPE or SYM_TYPENAME. SYM_END if that is not known.
static Symbol type_identity(Query query, const Decl *user, TokenIndex at) {
    Path path;
    at = skip_qualifiers(&query, at);
    if (at_token(&query, at) == SYM_BUILTIN_TYPE) return SYM_BUILTIN_TYPE;
    bool known = read_path(query.outline, at, &path) && names_namespace_member(&query, user, &path);
    return known ? name_identity(query, user, path.last) : SYM_END;
}

static bool types_differ(Query query, const Decl *first, TokenIndex a, const Decl *second, TokenIndex b) {
    Symbol one = type_identity(query, first, a), other = one ? type_identity(query, second, b) : SYM_END;
    return other && one != other;
}

bool may_be_same_function(const Reach *reach, const Decl *first, const Decl *second) {
    const Outline *outline = reach->outline;
    Query query = {.reach = reach, .outline = outline};
    if ((first->flags ^ second->flags) & (IS_TEMPLATE | IS_SPECIALISATION)) return false;
    if (first->arguments && second->arguments &&
        types_differ(query, first, first->arguments + 1, second, second->arguments + 1))
        return false;
    TokenIndex a = first->parameters + 1, a_end = outline->tokens->closer[first->parameters];
    TokenIndex b = second->parameters + 1, b_end = outline->tokens->closer[second->parameters];
    for (; a < a_end && b < b_end;
         a = skip_list_item(outline, a, a_end) + 1, b = skip_list_item(outline, b, b_end) + 1)
        if (types_differ(query, first, a, second, b)) return false;
    return true;
}

bool deduces_conversion(const Reach *reach, const Decl *decl) {
    Query query = {.reach = reach, .outline = reach->outline};
    if (!decl->parent || at_token(&query, decl->name_at) != SYM_OPERATOR) return false;
    TokenIndex at = skip_qualifiers(&query, decl->name_at + 1);
    // A parameter that is a pointer needs no class anyway.
    return is_name(at_token(&query, at)) && at_token(&query, skip_qualifiers(&query, at + 1)) != '*' &&
           is_template_parameter(&query, decl, at_token(&query, at));
}

bool is_filtered(const Decl *decl) {
    if (decl->parent || (decl->flags & IS_USER)) return false;
    return decl->outside || decl->arguments || (decl->kind == DECL_FUNCTION && !(decl->flags & IS_COMPOUND));
}

Horizon filter_horizon(const Reach *reach, const Decl *decl) {
    Query query = {.reach = reach, .outline = reach->outline, .place = decl->range.begin};
    // A member's other types may be members too, which this lookup does not see.
    if (decl->outside) return owner_horizon(query, decl);
    Horizon horizon = decl->arguments ? arguments_horizon(query, decl, decl->arguments) : EVERYWHERE;
    return horizon && decl->kind == DECL_FUNCTION ? lower(horizon, parameters_horizon(query, decl)) : horizon;
}
