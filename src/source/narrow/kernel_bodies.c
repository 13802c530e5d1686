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

// The host can reach an external variable, so the optimiser assumes nothing about one.
static bool hides_state(const Outline *outline, const Decl *decl) {
    const TokenList *tokens = outline->tokens;
    bool is_function = decl->kind == DECL_FUNCTION;
    if ((decl->kind == DECL_CLASS && !(decl->flags & IS_USER)) ||
        (is_function && (decl->flags & IS_KERNEL)) || !has_device_code(tokens, decl))
        return false;
    if (decl->kind == DECL_UNKNOWN) return true;
    for (TokenIndex at = is_function ? decl->statements : decl->range.begin; at && at < decl->range.end; at++)
        if (is_attribute(tokens, at, "shared") && !declares_extern(tokens, at)) return true;
    bool is_external = !decl->parent && !outline->scopes.items[decl->scope].internal &&
                       !(decl->flags & (IS_STATIC | IS_INLINE | IS_TEMPLATE | IS_SPECIALISATION));
    return decl->kind == DECL_VARIABLE && !is_external && !declares_constant(tokens, decl->name_at);
}

static bool read_outline(Arena *arena, const Outline *outline, KernelBodies *found) {
    const TokenList *tokens = outline->tokens;
    found->ties = find_kernel_ties(arena, outline);
    found->hides_state = found->ties.has_static_variable;
    const char *text = found->text.data;
    Hasher rest = hash_begin();
    size_t hashed = 0;
    for (DeclIndex i = 1; i < outline->decls.count; i++) {
        const Decl *decl = &outline->decls.items[i];
        found->hides_state |= hides_state(outline, decl);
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
    return true;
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
    bool understood = find_within(arena, scratch, &budget, libraries, cwd, found);
    arena_free(scratch);
    return understood;
}

// FNV-1a, whose low bits alone would follow the name's.
#define SELECTOR_FUNCTION                                                                                    \
    "__attribute__((host)) __attribute__((device)) constexpr unsigned cuweld_selector(const char *name) {"   \
    " unsigned hash = 2166136261u; for (; *name; name++) hash = (hash ^ (unsigned char)*name) * 16777619u;"  \
    " return hash >> 8; }\n"

// No text goes, so every line keeps its number. In a template, the branch not taken is not instantiated.
// `test` follows the selector in the condition.
static Bytes with_conditions(Arena *arena, const KernelBodies *found, const bool *wanted, const char *test) {
    Buf out = {.arena = arena};
    const char *text = found->text.data;
    size_t copied = 0;
    buf_add_str(&out, SELECTOR_FUNCTION);
    EACH(i, found->bodies) {
        KernelBody body = found->bodies.items[i];
        if (wanted && wanted[i]) continue;
        buf_add(&out, text + copied, body.begin - copied);
        buf_format(&out,
                   " constexpr unsigned cuweld_kernel = ::cuweld_selector(__PRETTY_FUNCTION__);"
                   " if constexpr (cuweld_kernel %s) {",
                   test);
        buf_add(&out, text + body.begin, body.end - body.begin);
        buf_add_str(&out, "} else asm volatile(\"" STAND_IN_MARK " %0;\" :: \"n\"(cuweld_kernel)); ");
        copied = body.end;
    }
    buf_add(&out, text + copied, found->text.size - copied);
    return buf_bytes(&out);
}

static const char *equals(Arena *arena, uint32_t selector) { return str_format(arena, "== %uu", selector); }

Bytes kernel_bodies_shard(Arena *arena, const KernelBodies *found, int index, int count) {
    return with_conditions(arena, found, NULL, str_format(arena, "%% %d == %d", count, index));
}

Bytes kernel_bodies_select(Arena *arena, const KernelBodies *found, const bool *wanted) {
    return with_conditions(arena, found, wanted, equals(arena, NO_SELECTOR));
}

Bytes kernel_bodies_single(Arena *arena, const KernelBodies *found, uint32_t selector) {
    return with_conditions(arena, found, NULL, equals(arena, selector));
}
