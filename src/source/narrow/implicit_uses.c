#include "source/narrow/implicit_uses.h"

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

static void want_any_member(Walk *walk, Symbol name, Horizon horizon) {
    want_member(walk, name, horizon, USE_ANY);
}

// Whatever has the name, in any scope or class.
static void want_every(Walk *walk, Symbol name) {
    if (walk->reach.names[name].all_wanted) return;
    walk->reach.names[name].all_wanted = true;
    want_any_member(walk, name, EVERYWHERE);
    EACH_ENTRY(entry, walk->outline, walk->outline->names[name].entries) want(walk, entry->decl, EVERYWHERE);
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

void want_unnamed(Walk *walk, bool cuda) {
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
void want_pragmas_names(Walk *walk) {
    const TokenList *tokens = walk->tokens;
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
