// The declarations of a translation unit and the names that they declare, found without knowing what any
// name means. Function bodies are not parsed.
#pragma once

#include "source/narrow/token_list.h"

typedef uint32_t DeclIndex; // 0 is none
typedef TokenIndex Horizon; // see horizons.h
#define EVERYWHERE UINT32_MAX
typedef uint32_t ScopeIndex; // 0 is the global namespace

typedef enum {
    DECL_UNKNOWN, // not understood
    DECL_FIXED,   // stays wherever it stands: using-directives, access labels, data members, asm
    DECL_CHECK,   // static_assert
    DECL_CLASS,   // a definition
    DECL_FORWARD, // `class X;`
    DECL_ENUM,
    DECL_ALIAS, // typedef, alias, concept, using-declaration
    DECL_FUNCTION,
    DECL_VARIABLE
} DeclKind;

enum {
    IS_USER = 1 << 0,
    IS_TEMPLATE = 1 << 1,       // has template parameters, or lies in something that does
    IS_SPECIALISATION = 1 << 2, // or an explicit instantiation
    IS_INSTANTIATION = 1 << 3,
    IS_EXTERN = 1 << 4,
    IS_STATIC = 1 << 5,
    IS_INLINE = 1 << 6,
    IS_CONSTEXPR = 1 << 7,
    IS_VIRTUAL = 1 << 8,
    IS_EXPLICIT = 1 << 9,
    IS_FRIEND = 1 << 10,
    IS_TYPEDEF = 1 << 11,
    IS_OPERATOR = 1 << 12, // named after its first punctuator
    IS_SPECIAL = 1 << 13,  // used without being named: constructor, destructor, conversion, operator new
    IS_AUTO = 1 << 14,
    IS_KERNEL = 1 << 15,
    IS_DEVICE = 1 << 16,      // __device__, __constant__, __managed__ or __shared__
    IS_ROOT = 1 << 17,        // has an effect even if nothing names it
    IS_CONVERTIBLE = 1 << 18, // a class with a converting constructor
    IS_COMPOUND = 1 << 19,    // defines a type and declares something else
    HAS_BUILTIN_TYPE = 1 << 20,
    HAS_HIDDEN_MEMBERS = 1 << 21, // a class with a member that is not understood
    IS_HOST = 1 << 22,            // says __host__
    IS_CONVERTING = 1 << 23,      // a member that may be such a constructor
};

typedef struct {
    DeclKind kind;
    uint32_t flags;
    Range range;
    TokenIndex heads_end;  // the end of the `template <...>` heads
    TokenIndex path;       // where the declared name starts, qualifiers included
    TokenIndex owner_path; // where the classes among its qualifiers start, or 0
    TokenIndex name_at;    // its last part
    TokenIndex arguments;  // the `<` after that, or 0
    TokenIndex parameters; // a function's `(`
    TokenIndex body;       // a class's `{`, or where a function's definition starts; or 0
    TokenIndex statements; // the `{` of a function's definition, or 0
    TokenIndex bases;      // the `:` before a class's bases, or 0
    TokenIndex target;     // where an alias's type starts, or 0
    Symbol name, owner;    // the owner is the last qualifier
    ScopeIndex scope;
    DeclIndex parent;       // the class that it stands in
    TokenIndex class_begin; // where the outermost class around it starts
    DeclIndex members_end;  // its members follow it, up to here
    bool outside;           // a member that is defined outside its class
} Decl;

typedef struct {
    Symbol name; // SYM_END if it has none
    ScopeIndex parent;
    bool transparent; // inline or unnamed
    bool internal;    // in an unnamed namespace
} Scope;

// A `namespace ... { }` or `extern "C" { }`.
typedef struct {
    Range range;
    TokenIndex brace;
    bool introduces; // the first of its namespace
} Block;

typedef struct {
    DeclIndex decl;
    uint32_t next;
} NameEntry;

typedef struct {
    uint32_t entries, member_entries; // the first of each list, or 0
    bool is_template, is_type, is_class, is_nested_class, is_namespace;
    bool is_users_function, is_users_type;
    bool is_other_type; // some alias, template parameter or class that is not parsed has this name
} NameInfo;

typedef struct {
    Arena *arena;
    const TokenList *tokens;
    VEC(Decl) decls;
    VEC(Scope) scopes;
    VEC(Block) blocks; // inner ones first
    VEC(NameEntry) entries;
    TokenIndex tensor_known_from; // the first declaration of a name with ROLE_TENSOR, or 0
    bool converts_to_anything;    // the user has a conversion function that is a template
    NameInfo *names;              // by symbol
} Outline;

// The name of the top-level namespace around a scope, which tells the library.
static inline Symbol outermost_namespace(const Outline *outline, ScopeIndex scope) {
    while (outline->scopes.items[scope].parent) scope = outline->scopes.items[scope].parent;
    return outline->scopes.items[scope].name;
}

static inline DeclIndex last_library_decl(const Outline *outline) {
    DeclIndex last = (DeclIndex)outline->decls.count - 1;
    while (last && (outline->decls.items[last].flags & IS_USER)) last--;
    return last;
}

// Inline namespaces count as one with the namespace around them.
static inline ScopeIndex enclosing_namespace(const Outline *outline, ScopeIndex scope) {
    while (outline->scopes.items[scope].transparent) scope = outline->scopes.items[scope].parent;
    return scope;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `entry` is being declared
#define EACH_ENTRY(entry, outline, first)                                                                    \
    for (const NameEntry *entry = &(outline)->entries.items[first]; (entry)->decl;                           \
         spend((outline)->tokens, 1), (entry) = &(outline)->entries.items[(entry)->next])
// NOLINTEND(bugprone-macro-parentheses)
