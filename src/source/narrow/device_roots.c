#include "source/narrow/device_roots.h"

#include "source/narrow/marks.h"

static bool is_device_attribute(const TokenList *tokens, TokenIndex at) {
    return symbol_at(tokens, at) == SYM_ATTRIBUTE &&
           is_spelled(tokens, symbol_at(tokens, at + 3),
                      LIST("global", "device", "constant", "managed", "shared"));
}

bool has_device_code(const TokenList *tokens, const Decl *decl) {
    for (TokenIndex at = decl->range.begin; at < decl->range.end; at++)
        if (is_device_attribute(tokens, at)) return true;
    return false;
}

// The type of `[] __device__ (...)` is named after the function around it and all that instantiate that.
static bool has_device_lambda(const TokenList *tokens, Range range) {
    for (TokenIndex at = range.begin; at < range.end; at++)
        if (symbol_at(tokens, at) == ']' && symbol_at(tokens, at + 1) == SYM_ATTRIBUTE &&
            symbol_at(tokens, at - 1) != ']' &&
            (symbol_at(tokens, at + 4) == SYM_DEVICE ||
             symbol_at(tokens, step_over(tokens, at + 2) + 3) == SYM_DEVICE))
            return true;
    return false;
}

static bool is_emitted_on_demand(const Outline *outline, const Decl *decl) {
    if (decl->kind == DECL_VARIABLE) return decl->flags & IS_DEVICE;
    return (decl->flags & IS_KERNEL) && ((decl->flags & (IS_TEMPLATE | IS_STATIC | IS_INLINE)) ||
                                         outline->scopes.items[decl->scope].internal);
}

// An ordinary function instantiates what it uses by itself, whoever calls it. Unless nobody does and it
// is local to the unit; then the compiler may skip it.
static bool passes_on(const Outline *outline, const Decl *decl) {
    return decl->kind != DECL_FUNCTION ||
           (decl->flags & (IS_TEMPLATE | IS_AUTO | IS_STATIC | IS_INLINE | IS_CONSTEXPR)) ||
           outline->scopes.items[decl->scope].internal;
}

// Its callers can use a class that it returns without naming the class.
static bool hands_out(const TokenList *tokens, const Decl *decl, const bool *decisive) {
    return !(decl->flags & IS_KERNEL) &&
           names_any(tokens, (Range){decl->range.begin, decl->body ? decl->body : decl->range.end}, decisive);
}

// Only a call or an address that is written with its name can use it.
static bool is_plain_function(const Decl *decl) {
    return decl->kind == DECL_FUNCTION && is_name(decl->name) &&
           !(decl->flags & (IS_OPERATOR | IS_SPECIALISATION | IS_COMPOUND)) &&
           (decl->outside || !(decl->flags & IS_SPECIAL));
}

// Of a library's code that stays whether or not it is named.
static bool must_stay(const Decl *decl) {
    if (decl->kind == DECL_FUNCTION && !decl->outside && (decl->flags & IS_SPECIAL)) return true;
    return !decl->name || decl->kind == DECL_UNKNOWN || decl->kind == DECL_FIXED ||
           (decl->flags & IS_INSTANTIATION);
}

static bool has_generic_lambda(const TokenList *tokens, Range range) {
    for (TokenIndex at = range.begin; at < range.end; at++) {
        if (symbol_at(tokens, at) != ']') continue;
        if (symbol_at(tokens, at + 1) == '<' && symbol_at(tokens, at + 2) >= SYM_TEMPLATE &&
            symbol_at(tokens, at + 2) < SYM_FIRST_NAME)
            return true;
        for (TokenIndex inner = at + 1; symbol_at(tokens, at + 1) == '(' && inner < tokens->closer[at + 1];
             inner++)
            if (symbol_at(tokens, inner) == SYM_AUTO) return true;
    }
    return false;
}

typedef struct {
    bool *needed;      // by declaration: the user's code that decides what is emitted
    bool calls_back;   // a library's template could instantiate some of it
    bool has_nameless; // such as an operator, whose users cannot be found
    bool has_template; // among its host code, so callers that do not name it may decide too
} Deciders;

// Under -G, each instance of a device function that says `used` is emitted, even one that only host code
// asks for.
static bool has_used_device_code(const TokenList *tokens, const Decl *decl) {
    for (TokenIndex at = decl->range.begin; at < decl->range.end; at++) {
        if (symbol_at(tokens, at) != SYM_ATTRIBUTE &&
            (symbol_at(tokens, at) != '[' || symbol_at(tokens, at + 1) != '['))
            continue;
        for (TokenIndex inner = at + 2; inner < step_over(tokens, at + 1); inner++)
            if (is_spelled(tokens, symbol_at(tokens, inner), LIST("used", "__used__")))
                return has_device_code(tokens, decl);
    }
    return false;
}

// The host compile fails if an instance of a kernel template is missing (compile/host_source.h). Nothing
// notices a missing variable or plain kernel.
static bool is_unguarded(const Outline *outline, const Decl *decl) {
    if (decl->kind != DECL_VARIABLE)
        return !(decl->flags & IS_TEMPLATE) && is_emitted_on_demand(outline, decl);
    return (decl->flags & IS_DEVICE) &&
           ((decl->flags & (IS_TEMPLATE | IS_STATIC | IS_INLINE | IS_CONSTEXPR)) ||
            outline->scopes.items[decl->scope].internal);
}

// Follows the names upwards from the declarations that `is_start` picks.
static Deciders find_deciders(const Outline *outline, bool (*is_start)(const Outline *, const Decl *)) {
    const TokenList *tokens = outline->tokens;
    bool *decisive = NEW_ARRAY(outline->arena, bool, tokens->spellings.count);
    Deciders found = {.needed = NEW_ARRAY(outline->arena, bool, outline->decls.count)};
    for (bool spreading = true; spreading;) {
        spreading = false;
        spend(tokens, outline->decls.count);
        EACH(i, outline->decls) {
            const Decl *decl = &outline->decls.items[i];
            if (!(decl->flags & IS_USER) || found.needed[i] ||
                (!is_start(outline, decl) && !names_any(tokens, decl->range, decisive)))
                continue;
            bool is_device_code = decl->flags & (IS_DEVICE | IS_KERNEL);
            found.needed[i] = spreading = true;
            found.calls_back |= decl->kind != DECL_FUNCTION
                                    ? !is_device_code
                                    : decl->outside || (decl->flags & IS_SPECIALISATION) ||
                                          has_generic_lambda(tokens, decl->range);
            found.has_template |= (decl->flags & IS_TEMPLATE) &&
                                  (decl->kind != DECL_FUNCTION || !is_device_code || (decl->flags & IS_HOST));
            // What instantiates a kernel template is the guarded search's business.
            if (!(passes_on(outline, decl) || hands_out(tokens, decl, decisive)) ||
                ((decl->flags & IS_KERNEL) && !is_start(outline, decl)))
                continue;
            found.has_nameless |= !is_name(decl->name) || (decl->flags & IS_COMPOUND);
            decisive[decl->name] = is_name(decl->name);
            if (decl->outside) decisive[decl->owner] = true;
        }
    }
    return found;
}

static bool decides_emission(const Outline *outline, const Decl *decl) {
    return is_emitted_on_demand(outline, decl) || has_device_lambda(outline->tokens, decl->range);
}

// A definition need not repeat `__device__`: <cmath> defines what CUDA's headers declared. The user may
// declare it in a class or a body too, which are not parsed.
bool *find_device_names(const Outline *outline) {
    const TokenList *tokens = outline->tokens;
    bool *is_device_name = NEW_ARRAY(outline->arena, bool, tokens->spellings.count);
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        if ((decl->flags & (IS_DEVICE | IS_KERNEL)) && !decl->body) is_device_name[decl->name] = true;
        bool declaring = false;
        for (TokenIndex at = decl->body; (decl->flags & IS_USER) && at && at < decl->range.end; at++) {
            Symbol symbol = symbol_at(tokens, at);
            declaring = symbol != ';' && symbol != '{' && (declaring || is_device_attribute(tokens, at));
            if (declaring && is_name(symbol) && symbol_at(tokens, at + 1) == '(')
                is_device_name[symbol] = true;
        }
    }
    return is_device_name;
}

// Whether it defines, outside a class of the user's that has no device code, a member that is no template.
static bool is_host_member(const Outline *outline, const Decl *decl, const bool *is_host_class) {
    return decl->outside && is_plain_function(decl) &&
           !(decl->flags & (IS_TEMPLATE | IS_CONSTEXPR | IS_AUTO)) &&
           decl->owner_path + 2 >= decl->name_at - ((decl->flags & IS_SPECIAL) != 0) &&
           is_host_class[decl->owner] && !outline->names[decl->owner].is_other_type;
}

// By symbol: every class of that name is the user's and has no device code.
static bool *find_host_classes(const Outline *outline) {
    bool *is_host_class = NEW_ARRAY(outline->arena, bool, outline->tokens->spellings.count);
    EACH(i, outline->decls)
        is_host_class[outline->decls.items[i].name] |= outline->decls.items[i].kind == DECL_CLASS;
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        if (decl->kind == DECL_CLASS && (!(decl->flags & IS_USER) || has_device_code(outline->tokens, decl)))
            is_host_class[decl->name] = false;
    }
    return is_host_class;
}

// A friend that a template defines exists once any code has used an instance. Where it is declared elsewhere
// too, other code can test for that.
static bool injects_friend(const Outline *outline) {
    const TokenList *tokens = outline->tokens;
    enum { DEFINED = 1, DECLARED = 2 };
    uint8_t *seen = NEW_ARRAY(outline->arena, uint8_t, tokens->spellings.count);
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        if ((decl->flags & IS_USER) && decl->kind == DECL_FUNCTION && !decl->statements)
            seen[decl->name] = DECLARED;
    }
    EACH(i, tokens->user_ranges) {
        Range range = tokens->user_ranges.items[i];
        for (TokenIndex at = range.begin; at < range.end && at < tokens->end; at++) {
            if (symbol_at(tokens, at) != SYM_FRIEND) continue;
            Symbol name = SYM_END, symbol;
            for (; (symbol = symbol_at(tokens, at)) && symbol != ';' && symbol != '{';
                 at = step_over(tokens, at)) {
                if (!name && symbol == SYM_OPERATOR) name = symbol_at(tokens, at + 1);
                if (!name && is_name(symbol) && symbol_at(tokens, at + 1) == '(') name = symbol;
            }
            seen[name] |= symbol == '{' ? DEFINED : DECLARED;
            if (name && seen[name] == (DEFINED | DECLARED)) return true;
        }
    }
    return false;
}

// A trait keeps the answer that it gave at its first use, even if later declarations would change it.
static bool may_test_declarations(const Outline *outline, const Decl *decl) {
    for (TokenIndex at = decl->range.begin;
         decl->kind != DECL_FUNCTION && (decl->flags & IS_TEMPLATE) && at < decl->range.end; at++) {
        Symbol symbol = symbol_at(outline->tokens, at);
        if (symbol == SYM_DECLTYPE || symbol == SYM_SIZEOF || symbol == SYM_REQUIRES) return true;
    }
    return false;
}

// Marks the names that a template may look up when it is instantiated.
static void note_dependent_calls(const TokenList *tokens, const Decl *decl, bool *is_called) {
    bool is_user = decl->flags & IS_USER;
    if (decl->kind == DECL_CLASS ? !is_user
                                 : !(decl->flags & IS_TEMPLATE) && !has_generic_lambda(tokens, decl->range))
        return;
    for (TokenIndex at = decl->range.begin; at < decl->range.end; at++) {
        Symbol before = symbol_at(tokens, at - 1), next = symbol_at(tokens, at + 1);
        if (at != decl->name_at && (next == '(' || next == '<') && before != SYM_SCOPE && before != '.')
            is_called[symbol_at(tokens, at)] = true;
    }
}

static bool may_add_overload(const TokenList *tokens, const Decl *decl, const bool *is_called) {
    // A using-declaration of an operator or of several names is not parsed.
    if (decl->kind == DECL_FIXED)
        return symbol_at(tokens, decl->range.begin) == SYM_USING &&
               symbol_at(tokens, decl->range.begin + 1) != SYM_NAMESPACE;
    if (decl->outside || (decl->flags & IS_TYPEDEF) ||
        (decl->kind != DECL_FUNCTION && decl->kind != DECL_ALIAS))
        return false;
    return (decl->flags & IS_OPERATOR) || is_called[decl->name] ||
           has_role(tokens, decl->name, ROLE_IMPLICIT_CALL);
}

static bool may_complete(const Decl *decl, const bool *is_named, const bool *is_extern) {
    if (decl->kind == DECL_VARIABLE && (is_extern[decl->name] || decl->outside)) return true;
    return decl->body && is_named[decl->name] &&
           (decl->kind == DECL_FUNCTION ? decl->flags & (IS_CONSTEXPR | IS_AUTO)
                                        : decl->kind == DECL_CLASS || (decl->flags & IS_COMPOUND));
}

// An instance keeps the meaning that it had at its first use, which may be in host code. This is the last
// declaration that could give one another: an overload, or the definition of what was incomplete.
static DeclIndex last_change_of_meaning(const Reach *whole) {
    const Outline *outline = whole->outline;
    const TokenList *tokens = outline->tokens;
    bool *is_called = NEW_ARRAY(outline->arena, bool, tokens->spellings.count);
    bool *is_named = NEW_ARRAY(outline->arena, bool, tokens->spellings.count);
    bool *is_extern = NEW_ARRAY(outline->arena, bool, tokens->spellings.count);
    DeclIndex last = 0;
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (!whole->decls[i].horizon) continue;
        bool is_user = decl->flags & IS_USER;
        if (is_user ? may_add_overload(tokens, decl, is_called) || may_complete(decl, is_named, is_extern)
                    : decl->kind == DECL_CLASS || decl->kind == DECL_FUNCTION)
            last = i;
        is_extern[decl->name] |= decl->kind == DECL_VARIABLE && (decl->flags & IS_EXTERN);
        for (TokenIndex at = decl->range.begin; is_user && at < decl->range.end; at++)
            is_named[symbol_at(tokens, at)] = true;
        note_dependent_calls(tokens, decl, is_called);
    }
    return last;
}

static bool is_device_variable_template(const Decl *decl) {
    return decl->kind == DECL_VARIABLE && (decl->flags & IS_DEVICE) && (decl->flags & IS_TEMPLATE);
}

static bool can_tell_what_is_emitted(const Reach *whole, Deciders *deciders) {
    const Outline *outline = whole->outline;
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (decl->flags & IS_USER
                ? decl->kind == DECL_UNKNOWN || has_used_device_code(outline->tokens, decl)
                : whole->decls[i].horizon && ((decl->flags & IS_KERNEL) || is_device_variable_template(decl)))
            return false;
    }
    Deciders unguarded = find_deciders(outline, is_unguarded);
    *deciders = find_deciders(outline, decides_emission);
    return !unguarded.calls_back && !unguarded.has_template && !unguarded.has_nameless &&
           !deciders->has_nameless && !injects_friend(outline);
}

bool select_device_code(const Reach *whole, bool keeps_user_code, Selection *selection) {
    const Outline *outline = whole->outline;
    Deciders deciders;
    if (!can_tell_what_is_emitted(whole, &deciders)) return false;
    const bool *is_device_name = find_device_names(outline);
    const bool *is_host_class = find_host_classes(outline);
    const bool *uses_trait = find_deciders(outline, may_test_declarations).needed;
    DeclIndex last_change = last_change_of_meaning(whole);
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        bool is_user = decl->flags & IS_USER;
        if (!is_user && !whole->decls[i].horizon) continue;
        bool may_be_device_code =
            decl->outside ? !is_host_member(outline, decl, is_host_class) : is_device_name[decl->name];
        bool may_instantiate_early = i < last_change && !(decl->flags & IS_TEMPLATE);
        bool wanted =
            deciders.needed[i] || uses_trait[i] ||
            (is_user && (keeps_user_code || may_be_device_code || may_instantiate_early)) ||
            ((is_user || selection->roots[i] || decl->statements) && has_device_code(outline->tokens, decl));
        // A member may be its class's key function, without whose definition the vtable is empty.
        selection->roots[i] = is_user ? wanted || decl->outside || !is_plain_function(decl)
                                      : selection->roots[i] && (wanted || must_stay(decl));
        bool body_matters =
            (decl->flags & (IS_CONSTEXPR | IS_AUTO)) || ((decl->flags & IS_TEMPLATE) && deciders.calls_back);
        selection->hollow[i] =
            decl->statements && !wanted && !body_matters && (decl->parent || !is_device_name[decl->name]);
    }
    selection->whole = NULL;
    return true;
}

bool is_only_for_device(const Decl *decl) {
    return (decl->flags & (IS_DEVICE | IS_KERNEL)) && !(decl->flags & (IS_HOST | IS_CONSTEXPR | IS_AUTO));
}

// The wrappers that cudafe++ writes for extended lambdas depend on which instances the bodies ask for.
static bool reaches_device_lambda(const Reach *reach) {
    const Outline *outline = reach->outline;
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (reach->decls[i].horizon && (decl->kind != DECL_CLASS || (decl->flags & IS_USER)) &&
            has_device_lambda(outline->tokens, decl->range))
            return true;
    }
    return false;
}

// cudafe++ disables a device body along with its pragmas. Hiding the body would leave them in force.
static bool has_lasting_pragma(const TokenList *tokens, const Decl *decl) {
    uint32_t begin = tokens->tokens.items[decl->statements].offset;
    const char *at = tokens->text.data + begin,
               *end = tokens->text.data + tokens->tokens.items[decl->range.end - 1].offset;
    while (at < end && (at = bytes_find((Bytes){at, (size_t)(end - at)}, "#pragma"))) {
        at += strlen("#pragma");
        if (!str_starts_any(at + strspn(at, " \t"), LIST("unroll", "nv_diag", "diag_"))) return true;
    }
    return false;
}

static bool *find_device_bodies(const Outline *outline) {
    bool *is_host_name = NEW_ARRAY(outline->arena, bool, outline->tokens->spellings.count);
    bool *device_only = NEW_ARRAY(outline->arena, bool, outline->decls.count);
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        // Two definitions are of two functions.
        if (!decl->parent && !decl->statements && !is_only_for_device(decl)) is_host_name[decl->name] = true;
    }
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        device_only[i] = (decl->flags & IS_USER) && decl->statements && is_only_for_device(decl) &&
                         !decl->outside && ((decl->flags & IS_KERNEL) || !is_host_name[decl->name]) &&
                         !has_lasting_pragma(outline->tokens, decl);
    }
    return device_only;
}

// No launch, no CUDA attribute, no pragma, no other file.
static bool is_plain_body(const TokenList *tokens, const Decl *decl) {
    if (tokens->closer[decl->statements] + 1 != decl->range.end) return false;
    for (TokenIndex at = decl->statements; at < decl->range.end; at++) {
        Symbol symbol = symbol_at(tokens, at);
        if (symbol == SYM_ATTRIBUTE || (symbol == SYM_SHIFT && symbol_at(tokens, at + 1) == '<'))
            return false;
    }
    uint32_t begin = tokens->tokens.items[decl->statements].offset;
    Bytes text = {tokens->text.data + begin, tokens->tokens.items[decl->range.end - 1].offset - begin};
    return !bytes_find(text, "#pragma") && !bytes_find(text, "\" 1") && !bytes_find(text, "__nv_");
}

static bool *find_copied_bodies(const Reach *reach) {
    const Outline *outline = reach->outline;
    const bool *is_device_name = find_device_names(outline);
    bool *copied = NEW_ARRAY(outline->arena, bool, outline->decls.count);
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (!reach->decls[i].horizon) continue;
        if (is_device_variable_template(decl)) return NULL;
        copied[i] = decl->statements && !(decl->flags & (IS_USER | IS_CONSTEXPR | IS_AUTO)) &&
                    (decl->parent || !is_device_name[decl->name]) &&
                    !has_device_code(outline->tokens, decl) && is_plain_body(outline->tokens, decl);
    }
    return copied;
}

HiddenBodies find_hidden_bodies(const Reach *reach, bool keeps_user_code) {
    if (reaches_device_lambda(reach)) return (HiddenBodies){0};
    return (HiddenBodies){find_copied_bodies(reach),
                          keeps_user_code ? NULL : find_device_bodies(reach->outline)};
}

// The file in a failed assertion's message is only for people.
static bool is_in_assertion(const TokenList *tokens, TokenIndex at) {
    while (symbol_at(tokens, at - 1) == SYM_LITERAL || symbol_at(tokens, at - 1) == ',') at--;
    return symbol_at(tokens, at - 1) == '(' && has_role(tokens, symbol_at(tokens, at - 2), ROLE_ASSERTION);
}

bool device_code_has_file(const Reach *reach, const bool *hollow) {
    const Outline *outline = reach->outline;
    const TokenList *tokens = outline->tokens;
    const bool *is_device_name = find_device_names(outline);
    const bool *is_host_class = find_host_classes(outline);
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (!reach->decls[i].horizon || !(decl->flags & IS_USER)) continue;
        bool for_host =
            (decl->outside ? is_host_member(outline, decl, is_host_class) : !is_device_name[decl->name]) &&
            !(decl->flags & (IS_CONSTEXPR | IS_AUTO)) && !has_device_code(tokens, decl);
        TokenIndex end = decl->statements && (for_host || hollow[i]) ? decl->statements : decl->range.end;
        for (TokenIndex at = decl->range.begin; at < end; at++) {
            const Token *token = &tokens->tokens.items[at];
            if (symbol_at(tokens, at) == SYM_LITERAL &&
                bytes_find((Bytes){tokens->text.data + token->offset, token[1].offset - token->offset},
                           FILE_MARK) &&
                !is_in_assertion(tokens, at))
                return true;
        }
    }
    return false;
}
