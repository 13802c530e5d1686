#include "source/narrow/kernel_bodies.h"

#include "source/line_markers.h"
#include "source/narrow/device_roots.h"
#include "source/narrow/parser.h"

static void hash_without_lines(Hasher *hasher, const char *at, const char *end) {
    for (const char *next; at < end; at = next + 1) {
        if (!(next = memchr(at, '\n', (size_t)(end - at)))) next = end;
        if (read_line_marker(at, &(LineMarker){0})) continue;
        while (at < next && is_space(*at)) at++;
        if (at < next) hash_field(hasher, "", (Bytes){at, (size_t)(next - at)});
    }
}

static Digest digest_without_lines(Bytes text) {
    Hasher hasher = hash_begin();
    hash_without_lines(&hasher, text.data, text.data + text.size);
    return hash_end(&hasher);
}

// Of the statement that the token stands in, as far as it comes before any initialiser or parameters.
static bool statement_says(const TokenList *tokens, TokenIndex at, TokenIndex begin, Symbol word) {
    while (at > begin &&
           !strchr(";{}", (int)(symbol_at(tokens, at - 1) < SYM_LITERAL ? symbol_at(tokens, at - 1) : ' ')))
        at--;
    bool found = false;
    for (Symbol symbol; (symbol = symbol_at(tokens, at)) && symbol != ';' && symbol != '=' && symbol != '{';
         at = step_over(tokens, at)) {
        // What a pointer points to may be const while it is not.
        if (symbol == '*' && word == SYM_CONST) found = false;
        found |= symbol == word;
    }
    return found;
}

static bool is_read_only(const TokenList *tokens, TokenIndex at, TokenIndex begin) {
    return statement_says(tokens, at, begin, SYM_CONSTEXPR) || statement_says(tokens, at, begin, SYM_CONST);
}

static bool is_attribute(const TokenList *tokens, TokenIndex at, Symbol name) {
    return name && symbol_at(tokens, at) == name && symbol_at(tokens, at - 3) == SYM_ATTRIBUTE;
}

// The host can reach an external variable, so the optimiser assumes nothing about one.
static bool hides_state(const Outline *outline, const Decl *decl, Symbol shared) {
    const TokenList *tokens = outline->tokens;
    bool is_function = decl->kind == DECL_FUNCTION;
    if (decl->kind == DECL_CLASS || (is_function && (decl->flags & IS_KERNEL)) ||
        !has_device_code(tokens, decl)) {
        // __shared__ alone makes no function device code, but a variable.
        if (decl->kind != DECL_VARIABLE || !(decl->flags & IS_DEVICE)) return false;
    }
    if (decl->kind == DECL_UNKNOWN) return true;
    for (TokenIndex at = is_function ? decl->statements : decl->range.begin; at && at < decl->range.end;
         at++) {
        if (is_attribute(tokens, at, shared) &&
            !statement_says(tokens, at - 3, decl->range.begin, SYM_EXTERN))
            return true;
        if (is_function && symbol_at(tokens, at) == SYM_STATIC &&
            !is_read_only(tokens, at, decl->range.begin))
            return true;
    }
    bool is_external = !decl->parent && !outline->scopes.items[decl->scope].internal &&
                       !(decl->flags & (IS_STATIC | IS_INLINE | IS_TEMPLATE | IS_SPECIALISATION));
    return decl->kind == DECL_VARIABLE && !is_external &&
           !is_read_only(tokens, decl->range.begin, decl->range.begin);
}

static bool read_outline(Arena *arena, const Outline *outline, KernelBodies *found) {
    const TokenList *tokens = outline->tokens;
    Symbol shared = find_symbol(tokens, bytes_of("shared"));
    const char *text = found->text.data;
    Hasher rest = hash_begin();
    size_t hashed = 0;
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        if (hides_state(outline, decl, shared)) return false;
        if (decl->kind != DECL_FUNCTION || !(decl->flags & IS_KERNEL) || !decl->statements) continue;
        KernelBody body = {tokens->tokens.items[decl->statements].offset + 1,
                           .end = tokens->tokens.items[tokens->closer[decl->statements]].offset};
        if (body.begin < hashed || text[body.begin - 1] != '{' || text[body.end] != '}') return false;
        Bytes inside = {text + body.begin, body.end - body.begin};
        body.digest = digest_without_lines(inside);
        found->asserts |= bytes_find(inside, "__assert_fail") != NULL;
        hash_without_lines(&rest, text + hashed, inside.data);
        hashed = body.end;
        PUSH(arena, &found->bodies, body);
    }
    hash_without_lines(&rest, text + hashed, text + found->text.size);
    found->rest = hash_end(&rest);
    return found->bodies.count;
}

static bool find_within(Arena *arena, Arena *scratch, Budget *budget, LibraryDirs libraries, const char *cwd,
                        KernelBodies *found) {
    TokenList tokens;
    Outline outline;
    if (setjmp(budget->exhausted)) return false;
    return tokenize(scratch, budget, found->text, libraries, cwd, &tokens) && !tokens.unbalanced &&
           outline_parse(scratch, &tokens, &outline) && read_outline(arena, &outline, found);
}

bool kernel_bodies_find(Arena *arena, Bytes text, LibraryDirs libraries, const char *cwd,
                        KernelBodies *found) {
    *found =
        (KernelBodies){text, .reads_lines = bytes_find(text, "__builtin_LINE") || bytes_find(text, "R\"")};
    Arena *scratch = arena_new();
    Budget budget = budget_for(text);
    bool independent = find_within(arena, scratch, &budget, libraries, cwd, found);
    arena_free(scratch);
    return independent;
}

// No text goes, so every line keeps its number. In a template, the branch not taken is not instantiated.
static void add_with_conditions(Buf *out, const KernelBodies *found, const bool *wanted,
                                const char *condition) {
    const char *text = found->text.data;
    size_t copied = 0;
    EACH(i, found->bodies) {
        KernelBody body = found->bodies.items[i];
        if (wanted && wanted[i]) continue;
        buf_add(out, text + copied, body.begin - copied);
        buf_format(out, " if constexpr (%s) {", condition);
        buf_add(out, text + body.begin, body.end - body.begin);
        buf_add_str(out, "} else asm volatile(\"" STAND_IN_MARK "\"); ");
        copied = body.end;
    }
    buf_add(out, text + copied, found->text.size - copied);
}

Bytes kernel_bodies_shard(Arena *arena, const KernelBodies *found, int index, int count) {
    Buf out = {.arena = arena};
    // FNV-1a, whose low bits alone would follow the name's.
    buf_add_str(
        &out,
        "__attribute__((host)) __attribute__((device)) constexpr unsigned cuweld_shard(const char *name) {"
        " unsigned hash = 2166136261u; for (; *name; name++) hash = (hash ^ (unsigned char)*name) * "
        "16777619u;"
        " return hash >> 8; }\n");
    add_with_conditions(&out, found, NULL,
                        str_format(arena, "::cuweld_shard(__PRETTY_FUNCTION__) %% %d == %d", count, index));
    return buf_bytes(&out);
}

Bytes kernel_bodies_select(Arena *arena, const KernelBodies *found, const bool *wanted) {
    Buf out = {.arena = arena};
    add_with_conditions(&out, found, wanted, "false");
    return buf_bytes(&out);
}
