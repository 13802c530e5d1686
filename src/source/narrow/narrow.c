#include "source/narrow/narrow.h"

#include "source/narrow/binding_core.h"
#include "source/narrow/device_roots.h"
#include "source/narrow/parser.h"
#include "source/narrow/rewrite.h"
#include "source/narrow/side_effects.h"
#include "source/narrow/syntax.h"

// A library's own function can instantiate a kernel template, which then is in the cubin, called or not.
static bool instantiates_kernel(const Outline *outline, const Decl *decl, const bool *is_kernel) {
    if (!decl->body || decl->kind == DECL_CLASS || (decl->flags & IS_TEMPLATE)) return false;
    for (TokenIndex at = decl->body; at < decl->range.end; at++)
        if (is_kernel[symbol_at(outline->tokens, at)]) return true;
    return false;
}

static bool may_be_device_constant(const Outline *outline, const Decl *decl) {
    return decl->kind == DECL_VARIABLE && !decl->parent &&
           !(decl->flags & (IS_TEMPLATE | IS_SPECIALISATION)) &&
           has_role(outline->tokens, outermost_namespace(outline, decl->scope), ROLE_DEVICE_CONSTANTS);
}

static bool *find_roots(const Outline *outline, bool cuda) {
    bool *roots = NEW_ARRAY(outline->arena, bool, outline->decls.count);
    bool *is_kernel = NEW_ARRAY(outline->arena, bool, outline->tokens->spellings.count), any_kernel = false;
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        bool placed = decl->kind == DECL_UNKNOWN || decl->kind == DECL_FIXED;
        roots[i] = decl->parent ? (decl->flags & IS_ROOT) && !(decl->flags & IS_TEMPLATE)
                                : placed || (decl->flags & (IS_USER | IS_ROOT));
        roots[i] |= cuda && may_be_device_constant(outline, decl);
        if (cuda && (decl->flags & IS_KERNEL) && !(decl->flags & IS_USER))
            any_kernel = is_kernel[decl->name] = true;
        if (any_kernel && instantiates_kernel(outline, decl, is_kernel))
            for (DeclIndex holder = i; holder; holder = outline->decls.items[holder].parent)
                roots[holder] = true;
    }
    return roots;
}

static void replace_body(const Decl *decl, Fate fate, uint8_t *fates) {
    if (fates[decl->statements] != TOKEN_KEPT) return;
    memset(fates + decl->statements, TOKEN_DROPPED, decl->range.end - decl->statements);
    fates[decl->statements] = (uint8_t)fate;
}

static uint8_t *decide_fates(const Reach *reach, const bool *hollow) {
    const Outline *outline = reach->outline;
    uint8_t *fates = NEW_ARRAY(outline->arena, uint8_t, outline->tokens->tokens.count);
    for (DeclIndex i = 1; i < outline->decls.count;) {
        const Decl *decl = &outline->decls.items[i];
        bool kept = reach->decls[i].horizon;
        if (kept != (decl->parent != 0))
            memset(fates + decl->range.begin, kept ? TOKEN_KEPT : TOKEN_DROPPED,
                   decl->range.end - decl->range.begin);
        if (!kept) fates[decl->range.begin] = TOKEN_DROPPED_FIRST;
        if (hollow[i]) replace_body(decl, TOKEN_HOLLOWED, fates);
        i = kept ? i + 1 : decl->members_end;
    }
    EACH(i, outline->blocks) {
        const Block *block = &outline->blocks.items[i];
        bool kept =
            block->introduces || memchr(fates + block->brace, TOKEN_KEPT, block->range.end - block->brace);
        spend(outline->tokens, (block->range.end - block->brace) / 64);
        uint8_t fate = kept ? TOKEN_KEPT : TOKEN_DROPPED_FIRST;
        memset(fates + block->range.begin, fate, block->brace + 1 - block->range.begin);
        fates[block->range.end - 1] = fate;
    }
    return fates;
}

static bool has_dropped(const Reach *reach, uint32_t first) {
    EACH_ENTRY(entry, reach->outline, first) {
        if (!reach->decls[entry->decl].horizon) return true;
    }
    return false;
}

static Strs find_lost_names(Arena *arena, const Reach *reach) {
    const TokenList *tokens = reach->outline->tokens;
    bool *seen = NEW_ARRAY(tokens->arena, bool, tokens->spellings.count);
    Strs names = {0};
    EACH(i, tokens->user_ranges) {
        Range range = tokens->user_ranges.items[i];
        for (TokenIndex at = range.begin; at < range.end && at < tokens->end; at++) {
            Symbol name = symbol_at(tokens, at);
            const NameInfo *info = &reach->outline->names[name];
            if (is_name(name) && !seen[name] &&
                (has_dropped(reach, info->entries) || has_dropped(reach, info->member_entries)))
                strs_add(
                    arena, &names,
                    str_slice(arena, tokens->spellings.items[name].data, tokens->spellings.items[name].size));
            seen[name] = true;
        }
    }
    return names;
}

static void narrow_outline(Arena *arena, const Outline *outline, const NarrowOptions *options,
                           Narrowed *narrowed) {
    const TokenList *tokens = outline->tokens;
    Selection selection = {.roots = find_roots(outline, options->cuda),
                           .whole = find_registrations(outline),
                           .hollow = NEW_ARRAY(outline->arena, bool, outline->decls.count)};
    EACH(i, outline->decls) selection.roots[i] |= selection.whole[i];
    Reach reach = reach_from(outline, selection, options->cuda);
    if (options->device_only && !tokens->unbalanced &&
        select_device_code(&reach, options->keeps_user_code, &selection))
        reach = reach_from(outline, selection, true);
    narrowed->device_code_has_file = options->device_only && device_code_has_file(&reach, selection.hollow);
    Parting parting;
    bool parted = options->parts_binding_core && !tokens->unbalanced &&
                  part_binding_core(&reach, selection, options->cuda, &parting);
    if (parted) reach = parting.rest;
    narrowed->lost_names = find_lost_names(arena, &reach);
    uint8_t *fates = decide_fates(&reach, parted ? parting.moved : selection.hollow);
    narrowed->binding_core = (Bytes){"", 0};
    if (parted) {
        uint8_t *core_fates = decide_fates(&parting.core, selection.hollow);
        mark_moved_functions(&parting, fates, core_fates);
        unwrap_nested_attributes(tokens, core_fates);
        narrowed->binding_core = rewrite_text(arena, tokens, core_fates, NULL);
    }
    bool host_pass = options->cuda && !options->device_only && !tokens->unbalanced;
    HiddenBodies hidden =
        host_pass ? find_hidden_bodies(&reach, options->keeps_user_code) : (HiddenBodies){0};
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        if (hidden.copied && hidden.copied[i]) replace_body(decl, TOKEN_SET_ASIDE, fates);
        if (hidden.device_only && hidden.device_only[i]) replace_body(decl, TOKEN_DEVICE_BODY, fates);
    }
    Buf bodies = {.arena = arena};
    narrowed->text = rewrite_text(arena, tokens, fates, &bodies);
    narrowed->bodies = buf_bytes(&bodies);
}

static bool is_message_argument(const TokenList *tokens, const Decl *decl, TokenIndex at, bool device_pass) {
    TokenIndex call = at;
    while (call > decl->range.begin && (symbol_at(tokens, call) != '(' || tokens->closer[call] < at)) call--;
    Symbol callee = symbol_at(tokens, call - 1);
    // What has device code may run on the host too.
    bool on_device = device_pass ? has_device_code(tokens, decl) : is_only_for_device(decl);
    return has_role(tokens, callee, ROLE_ASSERTION) ||
           (has_role(tokens, callee, ROLE_DEVICE_PRINT) && on_device);
}

static bool is_librarys_name(const Outline *outline, Symbol name) {
    for (int member = 0; member < 2; member++) {
        EACH_ENTRY(entry, outline,
                   member ? outline->names[name].member_entries : outline->names[name].entries) {
            if (!(outline->decls.items[entry->decl].flags & IS_USER)) return true;
        }
    }
    return false;
}

// Whether the token may mean what a library declares with that role.
static bool uses_role(const Outline *outline, TokenIndex at, Role role) {
    Symbol name = symbol_at(outline->tokens, at);
    return has_role(outline->tokens, name, role) && is_librarys_name(outline, name) &&
           !(outline->names[name].is_class && symbol_at(outline->tokens, at - 1) == '.');
}

// Compilers spell a type in a function's signature as its first user did, which may be code that is dropped.
static bool reads_signatures(const Outline *outline, bool device_pass) {
    const TokenList *tokens = outline->tokens;
    Symbol pretty = find_symbol(tokens, bytes_of("__PRETTY_FUNCTION__"));
    Symbol callers = find_symbol(tokens, bytes_of("__builtin_FUNCTION"));
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        for (TokenIndex at = decl->range.begin; (decl->flags & IS_USER) && at < decl->range.end; at++) {
            Symbol symbol = symbol_at(tokens, at);
            if (symbol == callers || uses_role(outline, at, ROLE_READS_SIGNATURE) ||
                (symbol == pretty && !is_message_argument(tokens, decl, at, device_pass)))
                return true;
        }
    }
    return false;
}

// A typedef names a type only if it declares that very type, and not a pointer to it or an array.
static bool defines_unnamed_type(const Outline *outline, TokenIndex key) {
    const TokenList *tokens = outline->tokens;
    if (symbol_at(tokens, key) < SYM_CLASS || symbol_at(tokens, key) > SYM_ENUM) return false;
    TokenIndex at = skip_attributes(outline, key + 1);
    if (symbol_at(tokens, at) != '{' && symbol_at(tokens, at) != ':') return false;
    while (at < tokens->end && symbol_at(tokens, at) != '{') at = step_over(tokens, at);
    at = skip_attributes(outline, step_over(tokens, at));
    return symbol_at(tokens, key - 1) != SYM_TYPEDEF || !is_name(symbol_at(tokens, at)) ||
           symbol_at(tokens, at + 1) == '[';
}

// By symbol: a library declares it along with an unnamed type, as with C's enumerators.
static bool *find_names_of_unnamed(const Outline *outline) {
    bool *marked = NEW_ARRAY(outline->arena, bool, outline->tokens->spellings.count);
    for (Symbol name = SYM_FIRST_NAME; name < outline->tokens->spellings.count; name++) {
        EACH_ENTRY(entry, outline, outline->names[name].entries) {
            const Decl *decl = &outline->decls.items[entry->decl];
            for (TokenIndex at = decl->range.begin;
                 !(decl->flags & IS_USER) && !decl->parameters && at < decl->body; at++)
                marked[name] |= defines_unnamed_type(outline, at);
        }
    }
    return marked;
}

// gcc numbers the unnamed types of a whole unit, and `typeid` shows the number. A library's `typeid` counts
// only for types outside classes and functions: most code has one inside, where it gets a local number.
static bool names_unnamed_type(const Outline *outline) {
    const TokenList *tokens = outline->tokens;
    bool has_typeid = false, has_reader = false, has_unnamed = false, has_outer = false;
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        for (TokenIndex at = decl->range.begin; (decl->flags & IS_USER) && at < decl->range.end; at++) {
            has_typeid |= symbol_at(tokens, at) == SYM_OTHER_KEYWORD &&
                          str_starts(tokens->text.data + tokens->tokens.items[at].offset, "typeid");
            has_reader |= uses_role(outline, at, ROLE_READS_TYPE_NAME);
            bool unnamed = defines_unnamed_type(outline, at);
            has_unnamed |= unnamed;
            has_outer |= unnamed && (!decl->body || at < decl->body);
        }
    }
    if (!has_typeid && !has_reader) return false;
    const bool *of_unnamed = find_names_of_unnamed(outline);
    EACH(i, outline->decls) {
        const Decl *decl = &outline->decls.items[i];
        if ((decl->flags & IS_USER) && names_any(tokens, decl->range, of_unnamed)) return true;
    }
    return (has_typeid && has_unnamed) || has_outer;
}

// With -rdc, cudafe++ lists for nvlink each kernel that host code names, even in a template that nothing
// uses.
static bool lists_library_kernels(const Outline *outline, const NarrowOptions *options) {
    for (size_t i = 0; options->separate_compilation && !options->device_only && i < outline->decls.count;
         i++)
        if ((outline->decls.items[i].flags & (IS_KERNEL | IS_USER)) == IS_KERNEL) return true;
    return false;
}

static bool narrow_within(Arena *arena, Arena *scratch, Budget *budget, Bytes text,
                          const NarrowOptions *options, Narrowed *narrowed) {
    TokenList tokens;
    Outline outline;
    if (setjmp(budget->exhausted)) return false;
    if (!tokenize(scratch, budget, text, options->library_dirs, options->cwd, &tokens) ||
        !outline_parse(scratch, &tokens, &outline) || reads_signatures(&outline, options->device_only) ||
        names_unnamed_type(&outline) || lists_library_kernels(&outline, options))
        return false;
    narrow_outline(arena, &outline, options, narrowed);
    return true;
}

bool narrow(Arena *arena, Bytes text, const NarrowOptions *options, Narrowed *narrowed) {
    Arena *scratch = arena_new();
    Budget budget = budget_for(text);
    Narrowed result = {0};
    bool understood = narrow_within(arena, scratch, &budget, text, options, &result);
    if (understood) *narrowed = result;
    arena_free(scratch);
    return understood;
}
