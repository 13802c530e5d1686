#include "source/narrow/parser.h"

#include "source/narrow/declaration.h"
#include "source/narrow/side_effects.h"
#include "source/narrow/syntax.h"

enum { MAX_DEPTH = 200, MAX_SCOPES = 8192 };

typedef struct {
    Outline *outline;
    const TokenList *tokens;
    Symbols names;
    int depth;
    bool too_deep;
} Parser;

typedef struct {
    ScopeIndex scope;
    DeclIndex parent;
} Enclosure;

static void parse_range(Parser *parser, Range range, Enclosure place);

static ScopeIndex enter_scope(Parser *parser, ScopeIndex parent, Symbol name, bool is_inline,
                              bool *introduces) {
    Outline *outline = parser->outline;
    spend(parser->tokens, outline->scopes.count);
    for (ScopeIndex i = 1; i < outline->scopes.count; i++) {
        const Scope *scope = &outline->scopes.items[i], *above = &outline->scopes.items[scope->parent];
        // A namespace in an inline one can be reopened from outside it.
        if (scope->name == name && (scope->parent == parent ||
                                    (name && above->transparent && above->name && above->parent == parent)))
            return i;
    }
    *introduces = true;
    parser->too_deep |= outline->scopes.count > MAX_SCOPES;
    outline->names[name].is_namespace = name != SYM_END;
    Scope scope = {name, parent, is_inline || !name, !name || outline->scopes.items[parent].internal};
    PUSH(outline->arena, &outline->scopes, scope);
    return (ScopeIndex)outline->scopes.count - 1;
}

// The end of the block that starts at `begin`, or 0 if none does.
static TokenIndex parse_block(Parser *parser, TokenIndex begin, ScopeIndex scope) {
    const TokenList *tokens = parser->tokens;
    TokenIndex at = begin + (symbol_at(tokens, begin) == SYM_INLINE);
    Block block = {.range.begin = begin};
    if (symbol_at(tokens, at) == SYM_EXTERN && symbol_at(tokens, at + 1) == SYM_LITERAL) {
        block.brace = at + 2;
        if (symbol_at(tokens, block.brace) != '{') return 0;
    } else if (symbol_at(tokens, at) == SYM_NAMESPACE) {
        for (block.brace = at; symbol_at(tokens, block.brace) != '{';
             block.brace = step_over(tokens, block.brace))
            if (symbol_at(tokens, block.brace) == '=' || symbol_at(tokens, block.brace) == ';' ||
                block.brace >= tokens->end)
                return 0;
        bool named = false;
        for (TokenIndex part = at + 1; part < block.brace; part = step_over(tokens, part)) {
            if (!is_name(symbol_at(tokens, part))) continue;
            bool is_inline = at > begin || symbol_at(tokens, part - 1) == SYM_INLINE;
            scope = enter_scope(parser, scope, symbol_at(tokens, part), is_inline, &block.introduces);
            named = true;
        }
        if (!named) scope = enter_scope(parser, scope, SYM_END, false, &block.introduces);
    } else {
        return 0;
    }
    block.range.end = step_over(tokens, block.brace);
    parse_range(parser, (Range){block.brace + 1, block.range.end - 1}, (Enclosure){.scope = scope});
    PUSH(parser->outline->arena, &parser->outline->blocks, block);
    return block.range.end;
}

// Members that take up room, or that are used without being named, stay with their class.
static bool stays_with_class(const Decl *decl) {
    if (!decl->name || (decl->flags & (IS_FRIEND | IS_OPERATOR | IS_SPECIAL | IS_COMPOUND))) return true;
    return decl->kind == DECL_ENUM || (decl->kind == DECL_VARIABLE && !(decl->flags & IS_STATIC));
}

static bool converts(const Outline *outline, const Decl *decl) {
    const TokenList *tokens = outline->tokens;
    Symbol class_name = outline->decls.items[decl->parent].name;
    if (decl->kind == DECL_UNKNOWN) return true;
    if (symbol_at(tokens, decl->range.begin) == SYM_USING) return !decl->name; // may inherit constructors
    if (decl->name != class_name || !decl->parameters || (decl->flags & IS_EXPLICIT)) return false;
    TokenIndex first = decl->parameters + 1 + (symbol_at(tokens, decl->parameters + 1) == SYM_CONST);
    TokenIndex end = tokens->closer[decl->parameters], second = skip_list_item(outline, first, end) + 1;
    bool one_suffices = second >= end;
    for (TokenIndex at = second, third = skip_list_item(outline, second, end); at < third; at++)
        one_suffices |= symbol_at(tokens, at) == '=' || symbol_at(tokens, at) == SYM_ELLIPSIS;
    Symbol after = symbol_at(tokens, first + 1 + (symbol_at(tokens, first + 1) == SYM_CONST));
    bool copies = symbol_at(tokens, first) == class_name && (after == '&' || after == SYM_AND);
    return one_suffices && symbol_at(tokens, first) != ')' && !copies;
}

static void list_names(Parser *parser, DeclIndex index, bool as_member) {
    Outline *outline = parser->outline;
    EACH(i, parser->names) {
        NameInfo *info = &outline->names[parser->names.items[i]];
        uint32_t *first = as_member ? &info->member_entries : &info->entries;
        PUSH(outline->arena, &outline->entries, (NameEntry){index, *first});
        *first = (uint32_t)outline->entries.count - 1;
    }
}

static ScopeIndex find_namespace(const Outline *outline, ScopeIndex home, Symbol name) {
    if (!outline->names[name].is_namespace) return 0;
    spend(outline->tokens, outline->scopes.count);
    for (ScopeIndex i = 1; i < outline->scopes.count; i++) {
        if (outline->scopes.items[i].name != name) continue;
        ScopeIndex above = outline->scopes.items[i].parent;
        while (above != home && outline->scopes.items[above].transparent)
            above = outline->scopes.items[above].parent;
        if (above == home) return i;
    }
    return 0;
}

static bool declares_type(const Outline *outline, ScopeIndex scope, Symbol name) {
    EACH_ENTRY(entry, outline, outline->names[name].entries) {
        const Decl *decl = &outline->decls.items[entry->decl];
        if (decl->scope == scope && decl->kind != DECL_FUNCTION) return true;
    }
    return false;
}

// `void ns::f() {}` belongs to ns, and `void ns::C::f() {}` is a member. False if that cannot be told.
static bool follow_qualifiers(const Outline *outline, Decl *decl) {
    for (TokenIndex at = decl->path; at < decl->name_at; at++) {
        Symbol part = symbol_at(outline->tokens, at);
        if (part == SYM_SCOPE) {
            if (at == decl->path) decl->scope = 0;
            continue;
        }
        ScopeIndex from = decl->scope, found = find_namespace(outline, from, part);
        while (!found && from && at == decl->path && !declares_type(outline, from, part))
            found = find_namespace(outline, from = outline->scopes.items[from].parent, part);
        decl->outside = !found;
        decl->owner_path = found ? 0 : at;
        if (!found) return outline->names[part].is_type;
        decl->scope = found;
    }
    return true;
}

static bool starts_block(const TokenList *tokens, TokenIndex at) {
    Symbol symbol = symbol_at(tokens, at), next = symbol_at(tokens, at + 1);
    return symbol_at(tokens, at - 1) == '}' &&
           (symbol == SYM_NAMESPACE || (symbol == SYM_INLINE && next == SYM_NAMESPACE) ||
            (symbol == SYM_EXTERN && next == SYM_LITERAL));
}

static void give_up(const TokenList *tokens, Decl *decl, TokenIndex limit) {
    *decl = (Decl){.range = decl->range, .scope = decl->scope, .parent = decl->parent, .flags = IS_TEMPLATE};
    TokenIndex at = decl->range.begin;
    // It may be a function, with no semicolon. Names in a namespace after it are looked up there.
    do at = step_over(tokens, at);
    while (at < limit && symbol_at(tokens, at - 1) != ';' && !starts_block(tokens, at));
    decl->range.end = at < limit ? at : limit;
}

static void tell_classes(Outline *outline, Decl *member) {
    if (member->kind == DECL_UNKNOWN) outline->decls.items[member->parent].flags |= HAS_HIDDEN_MEMBERS;
    if (converts(outline, member)) {
        member->flags |= IS_CONVERTING;
        outline->decls.items[member->parent].flags |= IS_CONVERTIBLE;
    }
    if (!(member->flags & IS_ROOT) || (member->flags & IS_TEMPLATE)) return;
    for (DeclIndex above = member->parent; above; above = outline->decls.items[above].parent)
        outline->decls.items[above].flags |= IS_ROOT;
}

// Such classes are not parsed, so nothing would ask for a member that a library defines or specialises.
static bool is_member_of_users_class(const Outline *outline, const Decl *decl) {
    return decl->owner_path && outline->names[symbol_at(outline->tokens, decl->owner_path)].is_users_type;
}

// Later declarations cannot be read without knowing that `A::B<` opens arguments.
static void note_member_templates(Outline *outline, const Decl *decl) {
    const TokenList *tokens = outline->tokens;
    for (TokenIndex at = decl->body + 1; at < tokens->closer[decl->body]; at = step_over(tokens, at)) {
        bool has_head = symbol_at(tokens, at) == SYM_TEMPLATE && symbol_at(tokens, at + 1) == '<';
        TokenIndex key = has_head ? skip_angles(outline, at + 1) : 0;
        if (key && (is_class_key(symbol_at(tokens, key)) || symbol_at(tokens, key) == SYM_USING))
            outline->names[symbol_at(tokens, key + 1)].is_template |= is_name(symbol_at(tokens, key + 1));
    }
}

static TokenIndex parse_declaration(Parser *parser, Range rest, Enclosure place) {
    Outline *outline = parser->outline;
    const TokenList *tokens = parser->tokens;
    Decl decl = {.range.begin = rest.begin,
                 .scope = place.scope,
                 .parent = place.parent,
                 .flags = outline->decls.items[place.parent].flags & IS_TEMPLATE};
    parser->names.count = 0;
    if (symbol_at(tokens, rest.begin) == SYM_ACCESS && symbol_at(tokens, rest.begin + 1) == ':') {
        decl.kind = DECL_FIXED;
        decl.range.end = rest.begin + 2;
    } else if (!read_declaration(outline, &decl, &parser->names) || decl.range.end > rest.end ||
               (!decl.parent && !follow_qualifiers(outline, &decl))) {
        decl.scope = place.scope;
        give_up(tokens, &decl, rest.end);
        parser->names.count = 0;
    }
    if (has_user_tokens(tokens, decl.range) || is_member_of_users_class(outline, &decl))
        decl.flags |= IS_USER;
    if (has_effect(outline, &decl)) decl.flags |= IS_ROOT;
    if (decl.parent) tell_classes(outline, &decl);
    if (decl.parent && decl.kind != DECL_UNKNOWN && (stays_with_class(&decl) || (decl.flags & IS_ROOT)))
        decl.kind = DECL_FIXED;

    decl.class_begin = decl.parent ? outline->decls.items[decl.parent].class_begin : decl.range.begin;
    DeclIndex index = (DeclIndex)outline->decls.count;
    PUSH(outline->arena, &outline->decls, decl);
    bool named =
        decl.kind != DECL_FIXED || (decl.parent && !(decl.flags & (IS_FRIEND | IS_OPERATOR | IS_SPECIAL)));
    if (decl.parent && (decl.kind == DECL_CLASS || decl.kind == DECL_FORWARD))
        outline->names[decl.name].is_nested_class = true;
    for (size_t i = 0; (decl.flags & IS_USER) && !decl.outside && i < parser->names.count; i++) {
        NameInfo *info = &outline->names[parser->names.items[i]];
        info->is_users_function |= decl.kind == DECL_FUNCTION;
        info->is_users_type |=
            decl.kind != DECL_FUNCTION && decl.body && info->is_class && !(decl.flags & IS_SPECIALISATION);
    }
    if (named) list_names(parser, index, decl.parent || decl.outside);
    if (decl.kind == DECL_CLASS && (decl.flags & IS_USER))
        note_member_templates(outline, &decl);
    else if (decl.kind == DECL_CLASS)
        parse_range(parser, (Range){decl.body + 1, tokens->closer[decl.body]},
                    (Enclosure){decl.scope, index});
    outline->decls.items[index].members_end = (DeclIndex)outline->decls.count;
    return decl.range.end;
}

static void parse_range(Parser *parser, Range range, Enclosure place) {
    parser->too_deep |= ++parser->depth > MAX_DEPTH;
    while (range.begin < range.end && !parser->too_deep) {
        TokenIndex end = place.parent ? 0 : parse_block(parser, range.begin, place.scope);
        range.begin = end ? end : parse_declaration(parser, range, place);
    }
    parser->depth--;
}

// Also those in function bodies, which are not parsed.
static void note_other_types(Outline *outline) {
    const TokenList *tokens = outline->tokens;
    for (TokenIndex at = FIRST_TOKEN; at < tokens->end; at++) {
        Symbol symbol = symbol_at(tokens, at), after = symbol_at(tokens, at + 2);
        if (symbol == SYM_TYPEDEF) {
            TokenIndex end = at;
            while (end < tokens->end && symbol_at(tokens, end) != ';' && symbol_at(tokens, end) != '}')
                end = step_over(tokens, end);
            outline->names[symbol_at(tokens, end - 1)].is_other_type = true;
        } else if (symbol == SYM_CLASS || symbol == SYM_TYPENAME || symbol == SYM_ELLIPSIS) {
            outline->names[symbol_at(tokens, at + 1)].is_other_type |=
                after == ',' || after == '>' || after == '=';
        } else if (symbol == SYM_USING && symbol_at(tokens, skip_attributes(outline, at + 2)) == '=') {
            // `using Tensor = at::Tensor;` brings no new meaning.
            Path path;
            bool same = read_path(outline, at + 3, &path) && path.name == symbol_at(tokens, at + 1) &&
                        symbol_at(tokens, path.end) == ';' && path.previous &&
                        outline->names[symbol_at(tokens, path.previous)].is_namespace;
            outline->names[symbol_at(tokens, at + 1)].is_other_type |= !same;
        }
    }
}

static bool is_conversion_template(const TokenList *tokens, TokenIndex keyword) {
    Symbol next = symbol_at(tokens, keyword + 1);
    if (next < SYM_TEMPLATE && next != SYM_SCOPE) return false;
    for (Symbol symbol; (symbol = symbol_at(tokens, keyword)) && symbol != ';' && symbol != '{'; keyword--)
        if (symbol == SYM_TEMPLATE) return true;
    return false;
}

// The user's classes and bodies are not parsed, so any name that stands like a type's declaration counts.
static void note_users_types(Outline *outline, const Decl *decl) {
    const TokenList *tokens = outline->tokens;
    bool in_typedef = false;
    for (TokenIndex at = decl->range.begin; at < decl->range.end; at++) {
        Symbol before = symbol_at(tokens, at - 1), symbol = symbol_at(tokens, at),
               next = symbol_at(tokens, at + 1);
        if (symbol == SYM_OPERATOR) outline->converts_to_anything |= is_conversion_template(tokens, at);
        in_typedef |= symbol == SYM_TYPEDEF;
        if (!is_name(symbol)) continue;
        bool in_body = decl->body && at > decl->body;
        bool is_class =
            in_body && (is_class_key(before) || before == SYM_ENUM || before == ']' || before == ')');
        bool is_constrained = (at < decl->heads_end || in_body) && (is_name(before) || before == '>');
        outline->names[symbol].is_other_type |=
            (is_class && (next == '{' || next == ':' || next == SYM_FINAL)) ||
            (is_constrained && (next == ',' || next == '>' || next == '=')) || (in_typedef && next == ',');
    }
}

bool outline_parse(Arena *arena, const TokenList *tokens, Outline *outline) {
    *outline = (Outline){
        .arena = arena, .tokens = tokens, .names = NEW_ARRAY(arena, NameInfo, tokens->spellings.count)};
    PUSH(arena, &outline->decls, (Decl){0});
    PUSH(arena, &outline->scopes, (Scope){0});
    PUSH(arena, &outline->entries, (NameEntry){0});
    Parser parser = {.outline = outline, .tokens = tokens};
    parse_range(&parser, (Range){FIRST_TOKEN, tokens->end}, (Enclosure){0});
    note_other_types(outline);
    EACH(i, outline->decls) {
        if (outline->decls.items[i].flags & IS_USER) note_users_types(outline, &outline->decls.items[i]);
    }
    Symbols tensors = symbols_with_role(tokens, ROLE_TENSOR);
    EACH(i, tensors) {
        EACH_ENTRY(entry, outline, outline->names[tensors.items[i]].entries) {
            TokenIndex begin = outline->decls.items[entry->decl].range.begin;
            if (!outline->tensor_known_from || begin < outline->tensor_known_from)
                outline->tensor_known_from = begin;
        }
    }
    return !parser.too_deep;
}
