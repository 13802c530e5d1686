#include "source/narrow/reach.h"

#include "source/narrow/locals.h"
#include "source/narrow/overload_filter.h"
#include "source/narrow/syntax.h"

// The language and the compilers use these without their names being in the text.
static const char implicit_names[] = "initializer_list type_info bad_alloc bad_cast bad_typeid align_val_t "
                                     "nothrow_t destroying_delete_t size_t ptrdiff_t "
                                     "nullptr_t terminate tuple_size tuple_element strong_ordering "
                                     "weak_ordering partial_ordering stpcpy mempcpy";
static const char implicit_members[] =
    "begin end get value type less equal greater equivalent unordered __impl";
static const char implicit_calls[] = "begin end get";
static const char implicit_cuda_names[] = "dim3 uint3 threadIdx blockIdx blockDim gridDim warpSize "
                                          "cudaError_t cudaSuccess cudaStream_t cudaKernel_t "
                                          "cudaLaunchKernel cudaLaunchDevice cudaLaunchDeviceV2 "
                                          "cudaGetParameterBuffer cudaGetParameterBufferV2 atexit exit "
                                          "malloc free memcpy memset printf __assert_fail __assertfail";

static const char coroutine_names[] = "coroutine_traits coroutine_handle";
static const char coroutine_members[] =
    "promise_type get_return_object get_return_object_on_allocation_failure "
    "initial_suspend final_suspend unhandled_exception return_void return_value yield_value await_transform "
    "await_ready await_suspend await_resume from_address address";

// At this struct, cudafe++ writes the wrappers of extended lambdas.
#define LAMBDA_PLACE "__nv_lambda_preheader_injection"
static const char lambda_names[] = LAMBDA_PLACE " forward move";
// The stub includes the host's versions of CUDA's own maths functions, which call these.
static const char stub_names[] =
    "sqrt exp exp2 log log2 log1p fabs floor round sin cos erf erfc erfcf fmod rint "
    "isinf isnan signbit __isinf __isnan __signbit __signbitf copysign";

typedef struct {
    Horizon horizon;
    DeclIndex decl;
} Task;

typedef struct {
    const uint64_t *scopes;
    Horizon horizon;
} LastUse;

typedef struct {
    Symbol name;
    const uint64_t *scopes;
    TokenIndex at;
} Mention;

typedef struct {
    Reach reach;
    const Outline *outline;
    const Tokens *tokens;
    const bool *hollow, *excluded;
    VEC(Task) heap; // the farthest horizon first, so that few declarations are scanned twice
    VEC(DeclIndex) gated, called;
    ScopeSet active;     // the namespaces in which kept code can find operators without their operands' help
    Horizon *associated; // by scope: how far a type from it can be an argument
    LastUse *last_uses;
    VEC(Mention) mentions; // of functions, of which at least one must be declared
    Locals locals;
} Walk;

static Horizon higher(Horizon a, Horizon b) { return a > b ? a : b; }
static Horizon lower(Horizon a, Horizon b) { return a < b ? a : b; }

static void push_task(Walk *walk, Task task) {
    size_t at = walk->heap.count;
    PUSH(walk->outline->arena, &walk->heap, task);
    for (; at && walk->heap.items[(at - 1) / 2].horizon < task.horizon; at = (at - 1) / 2)
        walk->heap.items[at] = walk->heap.items[(at - 1) / 2];
    walk->heap.items[at] = task;
}

static Task pop_task(Walk *walk) {
    Task *items = walk->heap.items, first = items[0], last = items[--walk->heap.count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < walk->heap.count; at = child) {
        child += child + 1 < walk->heap.count && items[child + 1].horizon > items[child].horizon;
        if (items[child].horizon <= last.horizon) break;
        items[at] = items[child];
    }
    items[at] = last;
    return first;
}

static void keep(Walk *walk, DeclIndex index, Horizon horizon) {
    if (!horizon || (walk->excluded && walk->excluded[index])) return;
    horizon = higher(horizon, walk->outline->decls.items[index].range.end);
    if (horizon <= walk->reach.decls[index].horizon) return;
    walk->reach.decls[index].horizon = horizon;
    push_task(walk, (Task){horizon, index});
}

// What is declared after the last use of its name cannot be what the name meant. But a variable may be
// defined later, and a specialisation chosen later.
static bool comes_too_late(const Decl *decl, Horizon wanted) {
    if (decl->parent)
        return decl->kind == DECL_FUNCTION && !(decl->flags & IS_TEMPLATE) && wanted < decl->class_begin;
    bool is_type = decl->kind == DECL_FUNCTION || decl->kind == DECL_CLASS || decl->kind == DECL_FORWARD ||
                   decl->kind == DECL_ENUM || decl->kind == DECL_ALIAS;
    return is_type && !decl->outside && !(decl->flags & IS_SPECIALISATION) && wanted <= decl->range.begin;
}

static void want(Walk *walk, DeclIndex index, Horizon horizon) {
    DeclState *state = &walk->reach.decls[index];
    const Decl *decl = &walk->outline->decls.items[index];
    if (horizon <= state->wanted) return;
    state->wanted = horizon;
    if (decl->parent) {
        if (!comes_too_late(decl, horizon))
            keep(walk, index, lower(horizon, walk->reach.decls[decl->parent].horizon));
    } else if (has_gate(decl)) {
        if (!state->gated) PUSH(walk->outline->arena, &walk->gated, index);
        state->gated = true;
    } else if (!comes_too_late(decl, horizon)) {
        keep(walk, index, horizon);
    }
}

// A member that is only called need not be kept for a use that is no call.
static void want_member(Walk *walk, Symbol name, Horizon horizon, MemberUse use) {
    if (horizon <= walk->reach.names[name].member[use]) return;
    walk->reach.names[name].member[use] = horizon;
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].member_entries) {
        const Decl *member = &walk->outline->decls.items[entry->decl];
        if (member->parent && serves(walk->outline, member, use)) want(walk, entry->decl, horizon);
    }
}

static void want_any_member(Walk *walk, Symbol name, Horizon horizon) {
    want_member(walk, name, horizon, USE_ANY);
}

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

// Whatever has the name, in any scope or class.
static void want_every(Walk *walk, Symbol name) {
    if (walk->reach.names[name].all_wanted) return;
    walk->reach.names[name].all_wanted = true;
    want_any_member(walk, name, EVERYWHERE);
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) want(walk, entry->decl, EVERYWHERE);
}

// The device pass drops a function of the user's only if no kept code has its name.
static void want_users_functions(Walk *walk, Symbol name, Horizon horizon) {
    if (!walk->outline->names[name].is_users_function || walk->reach.names[name].users_wanted) return;
    walk->reach.names[name].users_wanted = true;
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) {
        if (walk->outline->decls.items[entry->decl].flags & IS_USER) want(walk, entry->decl, horizon);
    }
}

static void want_all_members(Walk *walk, DeclIndex index) {
    DeclIndex end = walk->outline->decls.items[index].members_end;
    spend(walk->tokens, end - index);
    if (walk->reach.decls[index].whole) return;
    walk->reach.decls[index].whole = true;
    while (++index < end) {
        const Decl *member = &walk->outline->decls.items[index];
        want(walk, index, EVERYWHERE);
        // A nested class may be defined outside.
        EACH_ENTRY(entry, walk->outline,
                   member->kind == DECL_FORWARD ? walk->outline->names[member->name].member_entries : 0) {
            if (walk->outline->decls.items[entry->decl].outside) want_all_members(walk, entry->decl);
        }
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

static void want_in(Walk *walk, Symbol name, const uint64_t *scopes, Horizon horizon) {
    LastUse *last = &walk->last_uses[name];
    if (last->scopes == scopes && last->horizon >= horizon) return;
    *last = (LastUse){scopes, horizon};
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) {
        if (scope_set_has(scopes, walk->outline->decls.items[entry->decl].scope))
            want(walk, entry->decl, horizon);
    }
}

// Operators are named after their first punctuator, which `+` and `+=` share.
static Symbol second_punctuator(const Tokens *tokens, TokenIndex keyword) {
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

static void want_by_call(Walk *walk, Symbol name, Horizon horizon) {
    NameState *state = &walk->reach.names[name];
    if (!state->by_call) {
        EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) {
            const Decl *decl = &walk->outline->decls.items[entry->decl];
            bool is_using = decl->kind == DECL_ALIAS && !(decl->flags & IS_TYPEDEF) &&
                            !walk->outline->names[name].is_type;
            if (decl->kind == DECL_FUNCTION || is_using)
                PUSH(walk->outline->arena, &walk->called, entry->decl);
        }
    }
    state->by_call = higher(state->by_call, horizon);
}

typedef struct {
    const Decl *decl;
    const Lookup *lookup;
    const uint64_t *visible;
    bool sees_any_member; // an unqualified name may be a member of any class
    Horizon horizon;
} Scan;

// Returns the `(` of the call, or 0 if it is none.
static TokenIndex note_manner_of_use(Walk *walk, const Decl *user, TokenIndex at) {
    const Tokens *tokens = walk->tokens;
    Symbol name = symbol_at(tokens, at);
    NameState *state = &walk->reach.names[name];
    bool has_arguments = symbol_at(tokens, at + 1) == '<' && walk->outline->names[name].is_template;
    TokenIndex after = has_arguments ? skip_angles(walk->outline, at + 1) : at + 1;
    TokenIndex call = call_after(tokens, after);
    // In `g(f)(x)` it is not called.
    if (call != after) state->addressed |= has_arguments || (user->flags & IS_USER);
    if (!call) return 0;
    state->has_arguments |= has_arguments;
    Symbol first = symbol_at(tokens, call + 1);
    state->has_null_first |= symbol_at(tokens, at - 1) != SYM_SCOPE &&
                             (first == SYM_LITERAL || first == SYM_CONSTANT || first == '{');
    for (TokenIndex inner = call + 1; inner < tokens->closer[call]; inner = step_over(tokens, inner))
        state->has_braces |=
            symbol_at(tokens, inner) == '{' && (inner == call + 1 || symbol_at(tokens, inner - 1) == ',');
    return call;
}

static void use_name(Walk *walk, const Scan *scan, TokenIndex at) {
    const Tokens *tokens = walk->tokens;
    Symbol name = symbol_at(tokens, at), next = symbol_at(tokens, at + 1);
    const NameInfo *info = &walk->outline->names[name];
    Bytes spelling = tokens->spellings.items[name];
    // gcc's builtins take on the attributes of the C library's declarations.
    if (!info->entries && spelling.size > 10 && memcmp(spelling.data, "__builtin_", 10) == 0)
        want_in(walk, find_symbol(tokens, (Bytes){spelling.data + 10, spelling.size - 10}),
                scan->lookup->members[0], scan->horizon);
    NameContext context = name_context(scan->lookup, at, scan->visible);
    if (context.member && info->member_entries) {
        if (!visit_qualified_member(walk->outline, at, scan->decl,
                                    (MemberVisitor){want_own_member, walk, scan->horizon}))
            want_member(walk, name, scan->horizon, member_use(walk->outline, scan->decl, at));
    } else if (!context.qualified) {
        MemberSearch found = scan->sees_any_member
                                 ? MEMBER_UNKNOWN
                                 : visit_own_members(walk->outline, scan->decl, name,
                                                     (MemberVisitor){want_own_member, walk, scan->horizon});
        if (found == MEMBER_UNKNOWN)
            want_member(walk, name, scan->horizon, member_use(walk->outline, scan->decl, at));
        if (found == MEMBER_HIDES) return;
    }
    if (!info->entries || !context.scopes) return;
    TokenIndex call = at == scan->decl->name_at ? 0 : note_manner_of_use(walk, scan->decl, at);
    if (next == SYM_SCOPE && scan->lookup->by_qualifier[name] &&
        !may_name_type(scan->lookup, at, scan->visible))
        return;
    want_in(walk, name, context.scopes, scan->horizon);
    // A template may be instantiated as late as the end of the unit.
    if (!context.qualified && call && symbol_at(tokens, call + 1) != ')')
        want_by_call(walk, name, scan->decl->flags & IS_TEMPLATE ? EVERYWHERE : scan->horizon);
    if (context.qualified ? symbol_at(tokens, at - 1) == SYM_SCOPE : next != '(' && !info->is_type)
        PUSH(walk->outline->arena, &walk->mentions, (Mention){name, context.scopes, at});
}

// `operator@` written out: a call, a friend or a using-declaration.
static void use_operator(Walk *walk, const Scan *scan, TokenIndex at) {
    Symbol name = symbol_at(walk->tokens, at + 1);
    if (name >= SYM_TEMPLATE || name == SYM_LITERAL || name == SYM_SCOPE) return;
    if (symbol_at(walk->tokens, at - 1) != SYM_SCOPE) return;
    const uint64_t *scopes = name_context(scan->lookup, at, scan->visible).scopes;
    if (!scopes) return;
    want_in(walk, name, scopes, EVERYWHERE);
    PUSH(walk->outline->arena, &walk->mentions, (Mention){name, scopes, at});
}

static bool is_declared_name(const Tokens *tokens, const Decl *decl, TokenIndex at) {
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
    const Tokens *tokens = walk->tokens;
    TokenIndex outer = at; // the next token outside brackets
    for (Symbol symbol; (symbol = symbol_at(tokens, at)) && symbol != ';' && symbol != '{'; at++) {
        bool may_be_declared =
            at == outer || symbol_at(tokens, at + 1 + (symbol_at(tokens, at + 1) == ')')) == '(';
        if (is_name(symbol) && may_be_declared) want_overriders(walk, symbol);
        if (at == outer) outer = step_over(tokens, at);
    }
}

// Inline namespaces count as one with the namespace around them.
static ScopeIndex enclosing_namespace(const Outline *outline, ScopeIndex scope) {
    while (outline->scopes.items[scope].transparent) scope = outline->scopes.items[scope].parent;
    return scope;
}

static bool is_class_key(Symbol symbol) {
    return symbol == SYM_CLASS || symbol == SYM_STRUCT || symbol == SYM_UNION;
}

// Or a lambda. Its namespace is that of the function around it.
static bool starts_local_type(const Tokens *tokens, TokenIndex at) {
    Symbol symbol = symbol_at(tokens, at), before = symbol_at(tokens, at - 1);
    return is_class_key(symbol) || symbol == SYM_ENUM ||
           (symbol == '[' && !is_name(before) && before != ']' && before != '[' &&
            symbol_at(tokens, at + 1) != '[');
}

// A wrong guess about a call could let another function be chosen, so the user's calls always count.
static bool is_local(Walk *walk, const Decl *decl, TokenIndex at) {
    return decl->parameters && at >= decl->parameters && locals_visit(&walk->locals, decl, at) &&
           !((decl->flags & IS_USER) && symbol_at(walk->tokens, at + 1) == '(' &&
             !is_name(symbol_at(walk->tokens, at - 1)));
}

static void scan_range(Walk *walk, Scan *scan, Range range) {
    const Tokens *tokens = walk->tokens;
    for (TokenIndex at = range.begin; at < range.end; at++) {
        Symbol symbol = symbol_at(tokens, at);
        if (scan->decl->body && at > scan->decl->body && starts_local_type(tokens, at))
            walk->associated[enclosing_namespace(walk->outline, scan->decl->scope)] = EVERYWHERE;
        if (at != scan->decl->name_at) want_users_functions(walk, symbol, EVERYWHERE);
        if (is_local(walk, scan->decl, at)) continue;
        if (is_name(symbol)) {
            if (!is_declared_name(tokens, scan->decl, at)) use_name(walk, scan, at);
        } else if (symbol == SYM_VIRTUAL) {
            note_virtual(walk, at);
        } else if (symbol == SYM_TEMPLATE && is_class_key(symbol_at(tokens, at + 1))) {
            if (symbol_at(tokens, at - 1) != SYM_EXTERN) want_instantiated_class(walk, at + 2);
        } else if (symbol == SYM_OPERATOR) {
            use_operator(walk, scan, at);
        } else if (symbol == SYM_NAMESPACE && symbol_at(tokens, at - 1) == SYM_USING) {
            ScopeSet wider = scope_set_new(scan->lookup);
            scope_set_add(scan->lookup, wider, scan->visible);
            scope_set_add(scan->lookup, wider, directive_scopes(scan->lookup, at));
            if (at != scan->decl->range.begin + 1) scope_set_add(scan->lookup, walk->active, wider);
            scan->visible = wider;
        } else if ((symbol == SYM_STRUCT || symbol == SYM_CLASS) && at >= scan->decl->heads_end &&
                   has_bases(walk->outline, at) &&
                   (scan->decl->kind != DECL_CLASS || (scan->decl->flags & IS_USER))) {
            scan->sees_any_member = true; // the members of this class are not known
        }
    }
}

static void scan_class(Walk *walk, Scan *scan, DeclIndex index) {
    const Decl *decl = scan->decl;
    spend(walk->tokens, decl->members_end - index);
    scan_range(walk, scan, (Range){decl->range.begin, decl->body});
    scan_range(walk, scan, (Range){walk->tokens->closer[decl->body], decl->range.end});
    for (DeclIndex i = index + 1; i < decl->members_end; i = walk->outline->decls.items[i].members_end) {
        const Decl *member = &walk->outline->decls.items[i];
        if (member->flags & IS_VIRTUAL) want(walk, i, virtual_horizon(member));
        bool named = member->kind != DECL_FIXED && member->kind != DECL_CHECK && member->kind != DECL_UNKNOWN;
        bool only_befriends = (member->flags & IS_FRIEND) && !member->parameters;
        Horizon wanted =
            comes_too_late(member, walk->reach.decls[i].wanted) ? 0 : walk->reach.decls[i].wanted;
        keep(walk, i, only_befriends ? 1 : named ? lower(scan->horizon, wanted) : scan->horizon);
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

static void scan_decl(Walk *walk, DeclIndex index) {
    const Decl *decl = &walk->outline->decls.items[index], *outermost = decl;
    DeclState *state = &walk->reach.decls[index];
    bool first_time = !state->scanned, is_user = decl->flags & IS_USER;
    state->scanned = state->horizon;
    const Lookup *lookup = is_user ? &walk->reach.user_lookup : &walk->reach.lookup;
    Scan scan = {decl, lookup, lookup->visible[decl->scope], decl->kind == DECL_UNKNOWN, state->horizon};
    if (first_time && decl->kind != DECL_FORWARD && (decl->kind != DECL_FIXED || decl->parent))
        scope_set_add(lookup, walk->active, scan.visible);
    if (decl->parent && (decl->kind != DECL_FIXED || (decl->flags & IS_ROOT)) && decl->name)
        want_definitions(walk, decl, state->horizon);
    note_associated(walk, decl, state->horizon);
    if (!decl->parent && !decl->outside && decl->name && (first_time || !decl->parameters))
        want_redeclarations(walk, decl, state->horizon);
    if (decl->kind == DECL_CLASS && !is_user) {
        scan_class(walk, &scan, index);
        return;
    }
    bool compiled_in_place =
        decl->parameters && decl->body && !(decl->flags & (IS_TEMPLATE | IS_AUTO | IS_USER));
    TokenIndex end = walk->hollow[index] ? decl->statements : decl->range.end;
    scan_range(walk, &scan, (Range){decl->range.begin, compiled_in_place ? decl->body : end});
    if (!compiled_in_place || !first_time) return;
    while (outermost->parent) outermost = &walk->outline->decls.items[outermost->parent];
    scan.horizon = outermost->range.end;
    scan_range(walk, &scan, (Range){decl->body, end});
}

static void try_gates(Walk *walk) {
    spend(walk->tokens, walk->called.count + walk->gated.count);
    EACH(i, walk->called) {
        const Decl *decl = &walk->outline->decls.items[walk->called.items[i]];
        bool in_sight = (decl->flags & IS_OPERATOR) && scope_set_has(walk->active, decl->scope);
        Horizon found =
            in_sight ? EVERYWHERE : walk->associated[enclosing_namespace(walk->outline, decl->scope)];
        found = lower(found, walk->reach.names[decl->name].by_call);
        if (found > walk->reach.decls[walk->called.items[i]].wanted)
            want(walk, walk->called.items[i], lower(found, first_pointer_horizon(&walk->reach, decl)));
    }
    EACH(i, walk->gated) {
        DeclIndex index = walk->gated.items[i];
        const Decl *decl = &walk->outline->decls.items[index];
        const DeclState *state = &walk->reach.decls[index];
        if (state->horizon >= state->wanted || comes_too_late(decl, state->wanted)) continue;
        Horizon gate = gate_horizon(&walk->reach, decl);
        keep(walk, index, lower(gate, state->wanted));
    }
}

static void want_implicit(Walk *walk, const char *names, void (*want_one)(Walk *, Symbol, Horizon)) {
    Strs words = str_split(walk->outline->arena, names, " ");
    EACH(i, words) want_one(walk, find_symbol(walk->tokens, bytes_of(words.items[i])), EVERYWHERE);
}

static void want_standard(Walk *walk, Symbol name, Horizon horizon) {
    const uint64_t *standard = walk->reach.lookup.by_qualifier[find_symbol(walk->tokens, bytes_of("std"))];
    want_in(walk, name, walk->reach.lookup.members[0], horizon);
    if (standard) want_in(walk, name, standard, horizon);
}

static void want_unnamed(Walk *walk, bool cuda) {
    want_implicit(walk, implicit_names, want_standard);
    want_implicit(walk, implicit_members, want_any_member);
    want_implicit(walk, implicit_calls, want_by_call);
    want_implicit(walk, implicit_calls, want_users_functions);
    if (find_symbol(walk->tokens, bytes_of("coroutine_handle"))) {
        want_implicit(walk, coroutine_names, want_standard);
        want_implicit(walk, coroutine_members, want_any_member);
    }
    if (cuda) want_implicit(walk, implicit_cuda_names, want_standard);
    if (cuda) want_implicit(walk, stub_names, want_standard);
    if (find_symbol(walk->tokens, bytes_of(LAMBDA_PLACE))) want_implicit(walk, lambda_names, want_standard);
    for (Symbol name = SYM_FIXED_COUNT; cuda && name < walk->tokens->spellings.count; name++) {
        Bytes spelling = walk->tokens->spellings.items[name];
        if (spelling.size > 6 && memcmp(spelling.data, "__cuda", 6) == 0 && spelling.data[6] != '_')
            want_standard(walk, name, EVERYWHERE);
    }
    for (Symbol punctuator = 1; punctuator < SYM_TEMPLATE; punctuator++)
        want_by_call(walk, punctuator, EVERYWHERE);
    EACH(i, walk->outline->decls) {
        const Decl *decl = &walk->outline->decls.items[i];
        if (decl->outside && !decl->parent && (decl->flags & (IS_SPECIAL | IS_OPERATOR)))
            want(walk, (DeclIndex)i, EVERYWHERE);
    }
}

// Pragmas are not tokens. A compiler that misses a name in one may only warn, and ignore the pragma.
static void want_pragmas_names(Walk *walk) {
    const Tokens *tokens = walk->tokens;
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

static TokenIndex end_of_library_code(const Outline *outline) {
    size_t last = outline->decls.count - 1;
    while (last && (outline->decls.items[last].flags & IS_USER)) last--;
    return outline->decls.items[last].range.end;
}

Reach reach_from(const Outline *outline, Selection selection, bool cuda) {
    Arena *arena = outline->arena;
    size_t symbols = outline->tokens->spellings.count;
    Walk walk = {.reach = {outline, lookup_new(outline, end_of_library_code(outline)),
                           lookup_new(outline, EVERYWHERE), NEW_ARRAY(arena, DeclState, outline->decls.count),
                           NEW_ARRAY(arena, NameState, symbols)},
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
            Task task = pop_task(&walk);
            if (walk.reach.decls[task.decl].scanned < task.horizon) scan_decl(&walk, task.decl);
        }
        try_gates(&walk);
        if (!walk.heap.count) declare_mentioned_functions(&walk);
    } while (walk.heap.count);
    return walk.reach;
}
