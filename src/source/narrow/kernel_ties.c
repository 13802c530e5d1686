#include "source/narrow/kernel_ties.h"

#include "source/narrow/device_roots.h"

bool is_attribute(const TokenList *tokens, TokenIndex at, const char *name) {
    return symbol_at(tokens, at) == SYM_ATTRIBUTE &&
           is_spelled(tokens, symbol_at(tokens, at + 3), LIST(name));
}

static bool ends_statement(Symbol symbol) {
    return !symbol || symbol == ';' || symbol == '{' || symbol == '}';
}

static TokenIndex statement_start(const TokenList *tokens, TokenIndex at) {
    while (!ends_statement(symbol_at(tokens, at - 1))) at--;
    return at;
}

static bool statement_has(const TokenList *tokens, TokenIndex at, Symbol word, const char *attribute) {
    for (at = statement_start(tokens, at); !ends_statement(symbol_at(tokens, at)); at = step_over(tokens, at))
        if (attribute ? is_attribute(tokens, at, attribute) : symbol_at(tokens, at) == word) return true;
    return false;
}

bool declares_extern(const TokenList *tokens, TokenIndex at) {
    return statement_has(tokens, at, SYM_EXTERN, NULL);
}

static bool declares_shared(const TokenList *tokens, TokenIndex at) {
    return statement_has(tokens, at, 0, "shared");
}

static bool has_second_declarator(const TokenList *tokens, TokenIndex at) {
    for (Symbol symbol; (symbol = symbol_at(tokens, at)) && symbol != ';' && symbol != '}';
         at = step_over(tokens, at))
        if (symbol == ',' && (symbol_at(tokens, at + 1) == '*' || symbol_at(tokens, at + 1) == '('))
            return true;
    return false;
}

bool declares_constant(const TokenList *tokens, TokenIndex at) {
    bool is_const = false;
    int angles = 0;
    Symbol symbol;
    for (at = statement_start(tokens, at);
         !ends_statement(symbol = symbol_at(tokens, at)) && (angles || symbol != '=');
         at = step_over(tokens, at)) {
        angles += (symbol == '<') - (symbol == '>');
        if (angles) continue;
        if (symbol == SYM_CONSTEXPR) return true;
        // What a pointer points to may be const while it is not.
        if (symbol == '*' || (symbol == '(' && symbol_at(tokens, at + 1) == '*')) is_const = false;
        is_const |= symbol == SYM_CONST;
    }
    return is_const && !has_second_declarator(tokens, at);
}

typedef struct {
    Arena *arena;
    const Outline *outline;
    const TokenList *tokens;
    const bool *is_unused; // by token
    KernelTies ties;
} Search;

// Nothing can use it without writing its name.
static bool is_used_only_by_name(const Outline *outline, const Decl *decl) {
    if (!(decl->flags & IS_USER) || !is_name(decl->name) || decl->outside ||
        (decl->flags & (IS_KERNEL | IS_OPERATOR | IS_SPECIAL | IS_SPECIALISATION | IS_COMPOUND | IS_ROOT)))
        return false;
    return decl->kind == DECL_CLASS ||
           (decl->kind == DECL_FUNCTION && (decl->flags & (IS_TEMPLATE | IS_INLINE | IS_STATIC)) &&
            !has_role(outline->tokens, decl->name, ROLE_IMPLICIT_CALL));
}

// Narrowing keeps all of the user's code, which may be a whole library of headers.
static bool *find_unused_tokens(const Outline *outline) {
    const TokenList *tokens = outline->tokens;
    Arena *arena = outline->arena;
    bool *is_unused = NEW_ARRAY(arena, bool, tokens->tokens.count);
    bool *is_named = NEW_ARRAY(arena, bool, tokens->spellings.count);
    VEC(Range) pending = {0};
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (is_used_only_by_name(outline, decl))
            memset(is_unused + decl->range.begin, true, decl->range.end - decl->range.begin);
        else if (!decl->parent)
            PUSH(arena, &pending, decl->range);
    }
    while (pending.count) {
        Range range = pending.items[--pending.count];
        memset(is_unused + range.begin, false, range.end - range.begin);
        for (TokenIndex at = range.begin; at < range.end; at++) {
            Symbol name = symbol_at(tokens, at);
            if (!is_name(name) || is_named[name]) continue;
            is_named[name] = true;
            EACH_ENTRY(entry, outline, outline->names[name].entries) {
                const Decl *decl = &outline->decls.items[entry->decl];
                if (is_unused[decl->range.begin]) PUSH(arena, &pending, decl->range);
            }
        }
    }
    return is_unused;
}

static const char *name_text(const Search *self, Symbol name) {
    Bytes spelling = self->tokens->spellings.items[name];
    return is_name(name) ? str_slice(self->arena, spelling.data, spelling.size) : "";
}

static void tie(Search *self, const char *words, Symbol name) {
    if (!self->ties.reason)
        self->ties.reason = str_format(self->arena, "%s %s", words, name_text(self, name));
}

static bool has_mutable_member(const TokenList *tokens, const Decl *decl) {
    for (TokenIndex at = decl->range.begin; at < decl->range.end; at++)
        if (symbol_at(tokens, at) == SYM_QUALIFIER && symbol_at(tokens, at - 1) != ')' &&
            str_starts(tokens->text.data + tokens->tokens.items[at].offset, "mutable"))
            return true;
    return false;
}

static void look_at_variables(Search *self) {
    const Outline *outline = self->outline;
    const TokenList *tokens = self->tokens;
    uint32_t *mentions = NEW_ARRAY(outline->arena, uint32_t, tokens->spellings.count);
    bool *is_mutable_class = NEW_ARRAY(outline->arena, bool, tokens->spellings.count);
    for (TokenIndex at = FIRST_TOKEN; at < tokens->end; at++)
        mentions[symbol_at(tokens, at)] += !self->is_unused[at];
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (decl->kind == DECL_CLASS && is_name(decl->name) && has_mutable_member(tokens, decl))
            is_mutable_class[decl->name] = true;
        if (decl->kind != DECL_VARIABLE || declares_shared(tokens, decl->name_at)) continue;
        bool is_constant = declares_constant(tokens, decl->name_at) && !has_mutable_member(tokens, decl) &&
                           !names_any(tokens, decl->range, is_mutable_class);
        if (is_constant || mentions[decl->name] == 1)
            strs_add(self->arena, &self->ties.harmless, name_text(self, decl->name));
        else if (decl->flags & IS_DEVICE)
            tie(self, SHARED_VARIABLE_WORDS, decl->name);
    }
}

// The name that a `static` declares.
static Symbol declared_after(const TokenList *tokens, TokenIndex at) {
    Symbol name = SYM_END, symbol;
    for (; !ends_statement(symbol = symbol_at(tokens, at)) && symbol != '='; at = step_over(tokens, at))
        if (is_name(symbol)) name = symbol;
    return name;
}

// A class inside a function can have static members, but only functions that it defines.
static bool defines_function(const TokenList *tokens, TokenIndex at) {
    bool follows_parameters = false;
    Symbol symbol;
    for (; !ends_statement(symbol = symbol_at(tokens, at)) && symbol != '='; at = step_over(tokens, at)) {
        if (is_name(symbol)) follows_parameters = false;
        follows_parameters |= symbol == '(' && is_name(symbol_at(tokens, at - 1));
    }
    return symbol == '{' && follows_parameters;
}

static bool is_address(const Outline *outline, TokenIndex at) {
    const TokenList *tokens = outline->tokens;
    const NameInfo *name = &outline->names[symbol_at(tokens, at)];
    Symbol before = symbol_at(tokens, at - 1), after = symbol_at(tokens, at + 1);
    return !name->is_type && !name->is_other_type && (before == '&' || before == '=' || before == ')') &&
           (after == ';' || after == ')' || after == ',' || (after == '<' && name->is_template));
}

typedef enum { IN_HOST_CODE, IN_KERNEL, IN_DEVICE_CODE } Place;

// By token, since the members of the user's classes are not parsed.
static void look_at_bodies(Search *self, const bool *is_kernel, const bool *opens_device_code) {
    const TokenList *tokens = self->tokens;
    Place place = IN_HOST_CODE, next = IN_HOST_CODE;
    TokenIndex place_ends = 0;
    for (TokenIndex at = FIRST_TOKEN; at < tokens->end; at++) {
        Symbol symbol = symbol_at(tokens, at);
        if (self->is_unused[at]) continue;
        if (place && at == place_ends) {
            // The body is still to come after parameters, and after a constructor's initialisers.
            Symbol after = symbol_at(tokens, at + 1);
            next = symbol == ')' || after == ',' || after == '{' ? place : IN_HOST_CODE;
            place = IN_HOST_CODE;
        } else if (!place) {
            if (symbol == ';') next = IN_HOST_CODE;
            if (is_attribute(tokens, at, "global")) next = IN_KERNEL;
            if (is_attribute(tokens, at, "device") || opens_device_code[at]) next = IN_DEVICE_CODE;
            if (symbol == '{' || symbol == '(') place = next, place_ends = tokens->closer[at];
        } else if (is_kernel[symbol] && is_address(self->outline, at)) {
            tie(self, "device code takes the address of the kernel", symbol);
        } else if (symbol == SYM_STATIC && place == IN_DEVICE_CODE && !declares_constant(tokens, at) &&
                   !declares_shared(tokens, at) && !defines_function(tokens, at)) {
            self->ties.has_static_variable = true;
            tie(self, "its kernels may share a device function's static variable",
                declared_after(tokens, at));
        }
    }
}

KernelTies find_kernel_ties(Arena *arena, const Outline *outline) {
    const TokenList *tokens = outline->tokens;
    Search self = {arena, outline, tokens, find_unused_tokens(outline), {0}};
    const bool *is_device_name = find_device_names(outline);
    bool *is_kernel = NEW_ARRAY(outline->arena, bool, tokens->spellings.count);
    bool *opens_device_code = NEW_ARRAY(outline->arena, bool, tokens->tokens.count);
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (decl->flags & IS_KERNEL)
            is_kernel[decl->name] = is_name(decl->name);
        else if ((decl->flags & IS_USER) && is_device_name[decl->name])
            opens_device_code[decl->statements] = true;
    }
    look_at_variables(&self);
    look_at_bodies(&self, is_kernel, opens_device_code);
    return self.ties;
}
