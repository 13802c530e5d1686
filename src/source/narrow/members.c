#include "source/narrow/members.h"

#include "source/narrow/syntax.h"

// A tensor has a member for each operator. No other class of its namespace has so many.
enum { OPERATOR_CLASS_MEMBERS = 500, MAX_BASE_DEPTH = 8 };

// Generic code, which a tensor's library adds to only by specialising it.
static bool is_foreign(const Outline *outline, const Decl *user) {
    if (user->flags & IS_USER) return false;
    if (user->range.begin < outline->tensor_known_from) return true;
    uint32_t flags = user->flags | outline->decls.items[user->parent].flags;
    return (flags & (IS_SPECIALISATION | IS_TEMPLATE)) != IS_SPECIALISATION &&
           has_role(outline->tokens, outermost_namespace(outline, user->scope), ROLE_GENERIC_NAMESPACE);
}

MemberUse member_use(const Outline *outline, const Decl *user, TokenIndex at) {
    const TokenList *tokens = outline->tokens;
    Symbol before = symbol_at(tokens, at - 1), next = symbol_at(tokens, at + 1);
    if (next == SYM_SCOPE) return USE_TYPE;
    bool called = next == '<' || call_after(tokens, at + 1);
    if (!called && (before == '.' || (before == SYM_ARROW && is_name(symbol_at(tokens, at - 2)))))
        return USE_VALUE;
    // A call in a signature may be a test for the member, whose answer must not change.
    bool in_body = user->parameters && user->body && at > user->body;
    if ((in_body || !called) && is_foreign(outline, user)) return USE_FOREIGN;
    return next == '(' && symbol_at(tokens, at + 2) == ')' ? USE_EMPTY_CALL : USE_ANY;
}

static bool needs_arguments(const Outline *outline, const Decl *function) {
    TokenIndex first = function->parameters + 1, end = outline->tokens->closer[function->parameters];
    TokenIndex second = skip_list_item(outline, first, end);
    for (TokenIndex at = first; at < second; at++)
        if (symbol_at(outline->tokens, at) == '=' || symbol_at(outline->tokens, at) == SYM_ELLIPSIS)
            return false;
    return second > first + (symbol_at(outline->tokens, first) == SYM_VOID);
}

bool serves(const Outline *outline, const Decl *member, MemberUse use) {
    if (use == USE_ANY || member->kind != DECL_FUNCTION) return true;
    if (use == USE_TYPE || use == USE_VALUE) return use == USE_VALUE && (member->flags & IS_STATIC);
    bool is_operator =
        outline->decls.items[member->parent].members_end - member->parent >= OPERATOR_CLASS_MEMBERS &&
        has_role(outline->tokens, outermost_namespace(outline, member->scope), ROLE_TENSOR_NAMESPACE);
    return !is_operator || (use == USE_EMPTY_CALL && !needs_arguments(outline, member));
}

typedef struct {
    const Outline *outline;
    Symbol name;
    MemberVisitor visitor;
    bool unknown;
} Search;

static bool search_named_classes(Search *search, Symbol class_name, int depth);

static void search_bases(Search *search, const Decl *class_decl, int depth) {
    const Outline *outline = search->outline;
    for (TokenIndex at = class_decl->bases; at && at < class_decl->body;
         at = skip_list_item(outline, at, class_decl->body)) {
        do at++;
        while (symbol_at(outline->tokens, at) == SYM_ACCESS || symbol_at(outline->tokens, at) == SYM_VIRTUAL);
        Path path;
        if (read_path(outline, at, &path) && (path.name != class_decl->name || path.previous))
            search_named_classes(search, path.name, depth + 1);
        else
            search->unknown = true;
    }
}

// Whether the class itself declares the name.
static bool search_class(Search *search, DeclIndex index, int depth) {
    const Outline *outline = search->outline;
    const Decl *class_decl = &outline->decls.items[index];
    bool declares = false;
    search->unknown |= class_decl->kind != DECL_CLASS || (class_decl->flags & (IS_USER | HAS_HIDDEN_MEMBERS));
    EACH_ENTRY(entry, outline, outline->names[search->name].member_entries) {
        if (entry->decl < index) break; // the list runs backwards
        if (outline->decls.items[entry->decl].parent != index) continue;
        search->visitor.visit(search->visitor.context, entry->decl, search->visitor.horizon);
        declares = true;
    }
    if (!declares) search_bases(search, class_decl, depth);
    return declares;
}

// Searches every class of that name. Whether each of them declares the name.
static bool search_named_classes(Search *search, Symbol class_name, int depth) {
    const Outline *outline = search->outline;
    const NameInfo *info = &outline->names[class_name];
    search->unknown |= !info->is_class || info->is_other_type || depth > MAX_BASE_DEPTH;
    bool all_declare = true;
    for (int nested = 0; nested < 2 && !search->unknown; nested++) {
        EACH_ENTRY(entry, outline, nested ? info->member_entries : info->entries) {
            const Decl *decl = &outline->decls.items[entry->decl];
            if (decl->kind == DECL_FORWARD || decl->kind == DECL_FUNCTION || decl->kind == DECL_ENUM ||
                !decl->body || search->unknown)
                continue;
            all_declare &= search_class(search, entry->decl, depth);
        }
    }
    return all_declare && !search->unknown;
}

MemberSearch visit_own_members(const Outline *outline, const Decl *user, Symbol name, MemberVisitor visitor) {
    if (!outline->names[name].member_entries) return MEMBER_MAYBE;
    Search search = {outline, name, visitor, false};
    // A member type that is declared further down does not hide a type that is used up here.
    bool can_hide = !outline->names[name].is_type && !(user->flags & IS_FRIEND);
    for (; user->parent; user = &outline->decls.items[user->parent])
        if (search_class(&search, user->parent, 0) && !search.unknown)
            return can_hide ? MEMBER_HIDES : MEMBER_MAYBE;
    for (TokenIndex at = user->owner_path; at && at < user->name_at;
         at = symbol_at(outline->tokens, at) == '<' ? skip_angles(outline, at) : at + 1) {
        Symbol part = symbol_at(outline->tokens, at);
        if (is_name(part) && search_named_classes(&search, part, 0) && can_hide && part == user->owner)
            return MEMBER_HIDES;
    }
    return search.unknown ? MEMBER_UNKNOWN : MEMBER_MAYBE;
}

bool visit_qualified_member(const Outline *outline, TokenIndex at, const Decl *user, MemberVisitor visitor) {
    const TokenList *tokens = outline->tokens;
    Search search = {outline, symbol_at(tokens, at), visitor, false};
    Symbol qualifier = symbol_at(tokens, at - 2);
    // The user's qualifier may be a type that is declared where nothing is parsed.
    if (user->flags & IS_USER) return false;
    if (at == user->name_at && user->outside)
        search_named_classes(&search, user->owner, 0);
    else if (symbol_at(tokens, at - 1) == SYM_SCOPE && is_name(qualifier))
        search_named_classes(&search, qualifier, 0);
    else
        return false;
    return !search.unknown;
}

bool has_bases(const Outline *outline, TokenIndex at) {
    Path path;
    at = skip_attributes(outline, at + 1);
    if (read_path(outline, at, &path)) at = path.end;
    return symbol_at(outline->tokens, at + (symbol_at(outline->tokens, at) == SYM_FINAL)) == ':';
}
