#include "source/narrow/declaration.h"

#include "source/narrow/syntax.h"

typedef struct {
    Outline *outline;
    const TokenList *tokens;
    Decl *decl;
    Symbols *names;
    TokenIndex at;
    bool has_type, returns_void;
} Reader;

static Symbol peek(const Reader *reader, TokenIndex ahead) {
    return symbol_at(reader->tokens, reader->at + ahead);
}

static bool advance_to(Reader *reader, TokenIndex at) {
    if (at) reader->at = at;
    return at != 0;
}

static void advance(Reader *reader) { reader->at = step_over(reader->tokens, reader->at); }

static bool at_limit(const Reader *reader) { return peek(reader, 0) == SYM_END || peek(reader, 0) == '}'; }

static bool finish_at_semicolon(Reader *reader) {
    for (; peek(reader, 0) != ';'; advance(reader))
        if (at_limit(reader)) return false;
    reader->decl->range.end = reader->at + 1;
    return true;
}

static void read_attributes(Reader *reader) {
    for (TokenIndex end = skip_attributes(reader->outline, reader->at); reader->at < end; reader->at++) {
        if (!is_name(peek(reader, 0))) continue;
        if (is_spelled(reader->tokens, peek(reader, 0), LIST("host"))) reader->decl->flags |= IS_HOST;
        if (peek(reader, 0) == SYM_GLOBAL) reader->decl->flags |= IS_KERNEL;
        if (is_spelled(reader->tokens, peek(reader, 0), LIST("device", "constant", "managed", "shared")))
            reader->decl->flags |= IS_DEVICE;
        if (is_spelled(reader->tokens, peek(reader, 0),
                       LIST("constructor", "__constructor__", "destructor", "__destructor__", "used",
                            "__used__", "alias", "__alias__", "ifunc", "__ifunc__", "section", "__section__",
                            "retain", "__retain__", "externally_visible", "__externally_visible__")))
            reader->decl->flags |= IS_ROOT;
    }
}

static void add_name(Reader *reader, Symbol name, bool is_type) {
    PUSH(reader->outline->arena, reader->names, name);
    NameInfo *info = &reader->outline->names[name];
    info->is_type |= is_type;
    info->is_template |=
        reader->decl->heads_end > reader->decl->range.begin && !(reader->decl->flags & IS_SPECIAL);
}

static void set_name(Reader *reader, const Path *path, bool is_type) {
    Decl *decl = reader->decl;
    if (!decl->name) {
        decl->name = path->name;
        decl->path = path->begin;
        decl->name_at = path->last;
        decl->arguments = path->arguments;
        decl->flags |= path->flags | (path->arguments ? IS_SPECIALISATION : 0);
        decl->owner = path->previous ? symbol_at(reader->tokens, path->previous) : SYM_END;
    }
    add_name(reader, path->name, is_type);
}

static bool read_template_heads(Reader *reader) {
    Decl *decl = reader->decl;
    for (read_attributes(reader); peek(reader, 0) == SYM_QUALIFIER;) reader->at++;
    decl->heads_end = decl->range.begin;
    if (peek(reader, 0) == SYM_EXTERN && peek(reader, 1) == SYM_LITERAL) {
        decl->flags |= IS_EXTERN;
        reader->at += 2;
    }
    if (peek(reader, 0) == SYM_EXTERN && peek(reader, 1) == SYM_TEMPLATE) {
        decl->flags |= IS_EXTERN;
        reader->at++;
    }
    while (peek(reader, 0) == SYM_TEMPLATE) {
        if (peek(reader, 1) != '<') {
            decl->flags |= IS_INSTANTIATION | IS_SPECIALISATION;
            reader->at++;
            break;
        }
        decl->flags |= peek(reader, 2) == '>' ? IS_SPECIALISATION : IS_TEMPLATE;
        if (!advance_to(reader, skip_angles(reader->outline, reader->at + 1))) return false;
        decl->heads_end = reader->at;
        if (peek(reader, 0) == SYM_REQUIRES &&
            !advance_to(reader, skip_constraint(reader->outline, reader->at + 1)))
            return false;
    }
    return true;
}

static bool read_using(Reader *reader) {
    Decl *decl = reader->decl;
    decl->kind = DECL_FIXED;
    reader->at++;
    if (peek(reader, 0) == SYM_TYPENAME) reader->at++;
    Path path;
    if (!read_path(reader->outline, reader->at, &path)) return finish_at_semicolon(reader);
    reader->at = skip_attributes(reader->outline, path.end);
    if (peek(reader, 0) == '=') {
        decl->kind = DECL_ALIAS;
        decl->flags |= IS_TYPEDEF;
        decl->target = reader->at + 1;
        set_name(reader, &path, true);
    } else if (peek(reader, 0) == ';' && !path.flags && !decl->parent) {
        decl->kind = DECL_ALIAS;
        decl->name = path.name;
        decl->path = decl->name_at = path.last;
        decl->target = path.begin;
        add_name(reader, path.name, false);
    }
    return finish_at_semicolon(reader);
}

static void read_enumerators(Reader *reader) {
    TokenIndex end = reader->tokens->closer[reader->at];
    // Every name after a comma, since `a = b < c, d` must not hide `d`.
    for (TokenIndex at = reader->at + 1; at < end; at = step_over(reader->tokens, at)) {
        Symbol symbol = symbol_at(reader->tokens, at);
        if (is_name(symbol) && (at == reader->at + 1 || symbol_at(reader->tokens, at - 1) == ','))
            PUSH(reader->outline->arena, reader->names, symbol);
    }
}

static bool skip_bases(Reader *reader) {
    for (reader->at++; peek(reader, 0) != '{' && peek(reader, 0) != ';';) {
        if (at_limit(reader)) return false;
        if (peek(reader, 0) != '<')
            advance(reader);
        else if (!advance_to(reader, skip_angles(reader->outline, reader->at)))
            return false;
    }
    return true;
}

// After `class`, `struct`, `union` or `enum`: a definition, a forward declaration or just a type's name.
static bool read_tagged_type(Reader *reader) {
    Decl *decl = reader->decl;
    bool is_enum = peek(reader, 0) == SYM_ENUM;
    bool scoped = is_enum && (peek(reader, 1) == SYM_CLASS || peek(reader, 1) == SYM_STRUCT);
    reader->at = skip_attributes(reader->outline, reader->at + 1 + scoped);
    reader->has_type = true;
    Path path = {0};
    bool named = peek(reader, 0) != '{' && peek(reader, 0) != ':';
    if (named && !read_path(reader->outline, reader->at, &path)) return false;
    if (named) reader->at = path.end;
    if (peek(reader, 0) == SYM_FINAL && (peek(reader, 1) == '{' || peek(reader, 1) == ':')) reader->at++;
    bool declares = peek(reader, 0) == '{' || peek(reader, 0) == ':' || peek(reader, 0) == ';';
    if (!declares) {
        // `typedef struct tag name;` may be all that declares the tag.
        if ((decl->flags & IS_TYPEDEF) && !path.previous && !decl->parent) add_name(reader, path.name, true);
        return true;
    }
    if (named) {
        set_name(reader, &path, true);
        reader->outline->names[path.name].is_class = true;
    }
    if (peek(reader, 0) == ':') decl->bases = reader->at;
    if (peek(reader, 0) == ':' && !skip_bases(reader)) return false;
    decl->kind = is_enum ? DECL_ENUM : peek(reader, 0) == '{' ? DECL_CLASS : DECL_FORWARD;
    if (peek(reader, 0) == '{') {
        decl->body = reader->at;
        if (is_enum && !scoped) read_enumerators(reader);
        advance(reader);
    }
    return true;
}

// Whether a name that is followed by `(` and has no type before it is the declared one.
static bool needs_no_type(const Reader *reader, const Path *path) {
    if (path->flags) return true;
    if (symbol_at(reader->tokens, path->end) != '(') return false;
    if (path->previous && symbol_at(reader->tokens, path->previous) == path->name) return true;
    const Decl *decl = reader->decl;
    if (decl->parent) return !path->previous && path->name == reader->outline->decls.items[decl->parent].name;
    return symbol_at(reader->tokens, step_over(reader->tokens, path->end)) == SYM_ARROW; // a deduction guide
}

static uint32_t specifier_flag(Symbol symbol) {
    switch (symbol) {
    case SYM_EXTERN: return IS_EXTERN;
    case SYM_STATIC: return IS_STATIC;
    case SYM_INLINE: return IS_INLINE;
    case SYM_CONSTEXPR: return IS_CONSTEXPR;
    case SYM_VIRTUAL: return IS_VIRTUAL;
    case SYM_EXPLICIT: return IS_EXPLICIT;
    case SYM_FRIEND: return IS_FRIEND;
    case SYM_TYPEDEF: return IS_TYPEDEF;
    case SYM_AUTO: return IS_AUTO;
    case SYM_BUILTIN_TYPE: return HAS_BUILTIN_TYPE;
    default: return 0;
    }
}

static bool read_decltype(Reader *reader) {
    if (peek(reader, 1) != '(') return false;
    if (peek(reader, 2) == SYM_AUTO) reader->decl->flags |= IS_AUTO;
    reader->at = step_over(reader->tokens, reader->at + 1);
    reader->has_type = true;
    Path path;
    return peek(reader, 0) != SYM_SCOPE ||
           (read_path(reader->outline, reader->at, &path) && advance_to(reader, path.end));
}

static bool read_specifiers(Reader *reader) {
    for (;;) {
        read_attributes(reader);
        Symbol symbol = peek(reader, 0);
        Path path;
        if (specifier_flag(symbol) || symbol == SYM_VOID || symbol == SYM_CONST || symbol == SYM_QUALIFIER ||
            symbol == SYM_TYPENAME) {
            reader->decl->flags |= specifier_flag(symbol);
            reader->has_type |= symbol == SYM_BUILTIN_TYPE || symbol == SYM_VOID || symbol == SYM_AUTO;
            reader->returns_void |= symbol == SYM_VOID;
            reader->at++;
            if (symbol == SYM_TYPEDEF) reader->decl->target = reader->at;
            if (symbol == SYM_EXPLICIT && peek(reader, 0) == '(') {
                reader->decl->flags &= ~(uint32_t)IS_EXPLICIT;
                advance(reader);
            }
        } else if (symbol == SYM_DECLTYPE) {
            if (!read_decltype(reader)) return false;
        } else if (is_class_key(symbol) || symbol == SYM_ENUM) {
            if (reader->has_type || !read_tagged_type(reader)) return false;
        } else if (!reader->has_type && read_path(reader->outline, reader->at, &path) &&
                   !needs_no_type(reader, &path)) {
            reader->has_type = true;
            reader->at = path.end;
        } else {
            return true;
        }
    }
}

// `int(3)` and `decltype(x){}` are values, and `int (*f)(int)` is a parameter.
static bool is_cast(const TokenList *tokens, TokenIndex at) {
    if (symbol_at(tokens, at) == SYM_DECLTYPE) at = step_over(tokens, at + 1) - 1;
    Symbol next = symbol_at(tokens, at + 1), inner = symbol_at(tokens, at + 2);
    return next == '{' || (next == '(' && inner != '*' && inner != '&');
}

static bool declares_value(const Decl *decl, Symbol name) {
    if (decl->kind == DECL_ENUM) return decl->name != name;
    return decl->kind != DECL_CLASS && decl->kind != DECL_FORWARD && decl->kind != DECL_ALIAS &&
           !(decl->flags & IS_TYPEDEF);
}

// Whether the name may mean a variable, a function or an enumerator.
static bool may_be_value(const Outline *outline, Symbol name, bool as_member) {
    const NameInfo *info = &outline->names[name];
    EACH_ENTRY(entry, outline, as_member ? info->member_entries : info->entries) {
        if (declares_value(&outline->decls.items[entry->decl], name)) return true;
    }
    return false;
}

// Whether no item in the parentheses is surely a parameter, as `T x`, `T &` and `const T` are.
static bool may_be_arguments(const Outline *outline, TokenIndex opener) {
    const TokenList *tokens = outline->tokens;
    TokenIndex end = tokens->closer[opener];
    for (TokenIndex at = opener + 1; at < end; at = skip_list_item(outline, at, end) + 1) {
        Path path;
        Symbol first = symbol_at(tokens, at);
        if (first == SYM_CONST || (first == SYM_BUILTIN_TYPE && !is_cast(tokens, at))) return false;
        if (!read_path(outline, at, &path)) continue;
        Symbol next = symbol_at(tokens, path.end), second = symbol_at(tokens, path.end + 1);
        bool as_member = path.previous && !outline->names[symbol_at(tokens, path.previous)].is_namespace;
        if (is_name(next) || next == SYM_CONST ||
            ((next == '&' || next == '*' || next == SYM_AND) && (second == ',' || second == ')')) ||
            (next != '(' && next != '{' && outline->names[path.name].is_type &&
             !may_be_value(outline, path.name, as_member)))
            return false;
    }
    return true;
}

// `T x(y);` declares a function only if `y` is a type. Where that is in doubt, the declaration stays.
static bool has_parameters(const Reader *reader, bool is_pointer) {
    Decl *decl = reader->decl;
    if (decl->parent || (reader->returns_void && !is_pointer) || !reader->has_type ||
        (decl->flags & (IS_OPERATOR | IS_SPECIAL | IS_TYPEDEF)))
        return true;
    Symbol after = symbol_at(reader->tokens, step_over(reader->tokens, reader->at)), first = peek(reader, 1);
    if (after != ';' && after != ',') return true;
    Path path;
    if (first == SYM_BUILTIN_TYPE || first == SYM_DECLTYPE) return !is_cast(reader->tokens, reader->at + 1);
    if (!read_path(reader->outline, reader->at + 1 + (first == SYM_TYPENAME), &path))
        return first == ')' || first == SYM_ELLIPSIS ||
               (first >= SYM_TEMPLATE && first <= SYM_ATTRIBUTE && first != SYM_OPERATOR) ||
               first == SYM_QUALIFIER || (first == '[' && peek(reader, 2) == '[');
    Symbol next = symbol_at(reader->tokens, path.end);
    if (is_name(next) || next == SYM_CONST) return true;
    if (next == '(' || next == '{')
        return next == '(' && (decl->flags & IS_EXTERN) && !is_cast(reader->tokens, path.end - 1);
    if (decl->flags & IS_TEMPLATE) return true;
    if (may_be_arguments(reader->outline, reader->at)) decl->flags |= IS_ROOT;
    return reader->outline->names[path.name].is_type;
}

// Up to and including the declared name. `open` counts the parentheses around it, as in `(*name)`.
static bool read_declarator_name(Reader *reader, Path *path, int *open, bool *is_pointer) {
    for (;;) {
        read_attributes(reader);
        Symbol symbol = peek(reader, 0);
        if (symbol == '*' || symbol == '&' || symbol == SYM_AND || symbol == SYM_CONST ||
            symbol == SYM_QUALIFIER || symbol == '(') {
            *is_pointer = symbol != '(';
            *open += symbol == '(';
            reader->at++;
        } else if (!read_path(reader->outline, reader->at, path)) {
            return false;
        } else if (symbol_at(reader->tokens, path->end) == SYM_SCOPE) { // a pointer to member
            reader->at = path->end + 1;
        } else {
            reader->at = path->end;
            read_attributes(reader);
            return true;
        }
    }
}

static bool read_definition(Reader *reader) {
    reader->decl->body = reader->at;
    // In `: a{1}, b(2) {`, only the body's brace follows a closing bracket.
    for (Symbol before = peek(reader, 0) == ':' ? 0 : ')';
         peek(reader, 0) != '{' || (before != ')' && before != '}' && before != SYM_ELLIPSIS);) {
        if (at_limit(reader) || peek(reader, 0) == ';') return false;
        advance(reader);
        before = symbol_at(reader->tokens, reader->at - 1);
    }
    reader->decl->statements = reader->at;
    reader->decl->range.end = step_over(reader->tokens, reader->at);
    return true;
}

// Stops at what follows the declarator: `;`, `,`, `=`, `{` or `:`.
static bool skip_declarator_rest(Reader *reader, int open) {
    for (;;) {
        read_attributes(reader);
        Symbol symbol = peek(reader, 0);
        if (at_limit(reader) || symbol == SYM_TRY || (symbol == ')' && !open--)) return false;
        if (symbol == ';' || symbol == ',' || symbol == '=' || symbol == '{' || symbol == ':') return !open;
        if (symbol == SYM_OVERRIDE || symbol == SYM_FINAL) reader->decl->flags |= IS_VIRTUAL;
        if (symbol == SYM_ARROW) reader->decl->flags &= ~(uint32_t)IS_AUTO;
        if (symbol == SYM_AUTO || (symbol == SYM_DECLTYPE && peek(reader, 2) == SYM_AUTO))
            reader->decl->flags |= IS_AUTO;
        TokenIndex next = symbol == '<'            ? skip_angles(reader->outline, reader->at)
                          : symbol == SYM_REQUIRES ? skip_constraint(reader->outline, reader->at + 1)
                                                   : step_over(reader->tokens, reader->at);
        if (!advance_to(reader, next)) return false;
    }
}

static bool has_auto_parameter(const Reader *reader) {
    const TokenList *tokens = reader->tokens;
    for (TokenIndex at = reader->at + 1; at < tokens->closer[reader->at]; at = step_over(tokens, at)) {
        // `auto (*f)() -> int` is an ordinary parameter.
        if (symbol_at(tokens, at) == SYM_AUTO &&
            (symbol_at(tokens, at + 1) != '(' || symbol_at(tokens, step_over(tokens, at + 1)) != '('))
            return true;
    }
    return false;
}

static bool may_follow_name(Symbol symbol) {
    return (symbol && symbol < SYM_LITERAL && strchr("([=;,{:)", (int)symbol)) || symbol == SYM_ASM;
}

static bool read_declarators(Reader *reader) {
    Decl *decl = reader->decl;
    bool defines_type = decl->kind != DECL_UNKNOWN, any_variable = false;
    if (decl->parent && peek(reader, 0) == ':') { // an unnamed bit-field
        decl->kind = DECL_FIXED;
        return finish_at_semicolon(reader);
    }
    for (int count = 0; peek(reader, 0) != ';'; count++) {
        Path path;
        int open = 0;
        bool is_pointer = false;
        if (!read_declarator_name(reader, &path, &open, &is_pointer) || !may_follow_name(peek(reader, 0)))
            return false;
        if (!reader->has_type && !path.flags && (decl->parent || path.previous)) path.flags = IS_SPECIAL;
        set_name(reader, &path, decl->flags & IS_TYPEDEF);
        for (; open && !is_pointer && peek(reader, 0) == ')'; open--) reader->at++;
        bool is_function = peek(reader, 0) == '(' && has_parameters(reader, is_pointer);
        any_variable |= !is_function;
        bool first_value = !is_function && !defines_type && !decl->body;
        if (first_value && peek(reader, 0) == '(' && !open) decl->body = reader->at;
        if (is_function && !count) decl->parameters = reader->at;
        if (is_function && has_auto_parameter(reader)) decl->flags |= IS_TEMPLATE;
        if (!skip_declarator_rest(reader, open)) return false;
        if (!defines_type)
            decl->kind = decl->flags & IS_TYPEDEF ? DECL_ALIAS : any_variable ? DECL_VARIABLE : DECL_FUNCTION;
        if (defines_type || count) decl->flags |= IS_COMPOUND;
        if (is_function && (peek(reader, 0) == '{' || peek(reader, 0) == ':'))
            return !count && !defines_type && read_definition(reader);
        if (first_value && !decl->body && peek(reader, 0) != ';' && peek(reader, 0) != ',')
            decl->body = reader->at;
        reader->at = skip_list_item(reader->outline, reader->at, reader->tokens->end);
        if (peek(reader, 0) == ',') reader->at++;
    }
    if (defines_type && any_variable && !(decl->flags & IS_TYPEDEF)) decl->kind = DECL_VARIABLE;
    if (decl->kind == DECL_UNKNOWN && (decl->flags & IS_FRIEND)) decl->kind = DECL_FIXED;
    decl->range.end = reader->at + 1;
    return decl->kind != DECL_UNKNOWN;
}

bool read_declaration(Outline *outline, Decl *decl, Symbols *names) {
    Reader reader = {
        .outline = outline, .tokens = outline->tokens, .decl = decl, .names = names, .at = decl->range.begin};
    if (!read_template_heads(&reader)) return false;
    Symbol first = peek(&reader, 0);
    if (first == SYM_USING) return read_using(&reader);
    if (first == SYM_STATIC_ASSERT || first == SYM_ASM || first == SYM_NAMESPACE || first == ';') {
        decl->kind = first == SYM_STATIC_ASSERT || first == ';' ? DECL_CHECK : DECL_FIXED;
        return finish_at_semicolon(&reader);
    }
    Path path;
    if (first == SYM_CONCEPT && (decl->flags & IS_TEMPLATE) && read_path(outline, reader.at + 1, &path)) {
        decl->kind = DECL_ALIAS;
        set_name(&reader, &path, false);
        return finish_at_semicolon(&reader);
    }
    return read_specifiers(&reader) && read_declarators(&reader);
}
