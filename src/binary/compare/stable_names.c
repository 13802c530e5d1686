#include "binary/compare/stable_names.h"

static const char *word_end(const char *at) {
    while (is_word_char(*at)) at++;
    return at;
}

static const char *at_most(const char *start, size_t size) {
    const char *end = word_end(start);
    return size < (size_t)(end - start) ? start + size : end;
}

// In a mangled name an identifier follows its length, which may itself follow a name that ends in digits,
// as in N3c1046_GLOBAL__N_. These identifiers are longer than 19 characters and shorter than 200.
static size_t take_length(Buf *out) {
    size_t length = 0;
    for (size_t place = 1; length < 20 && place <= 100 && out->size && is_digit(out->data[out->size - 1]);
         place *= 10)
        length += place * (size_t)(out->data[--out->size] - '0');
    return length;
}

static void drop_length(Buf *out) {
    while (out->size && is_digit(out->data[out->size - 1])) out->size--;
}

// Where the text goes on after the id that starts at `at`, or NULL if none does.
static const char *skip_id(Buf *out, const char *at) {
    if (str_starts_any(at, LIST("_GLOBAL__N__", "_INTERNAL_"))) {
        size_t length = take_length(out);
        buf_add_str(out, at[1] == 'G' ? "<anonymous>" : "<internal>");
        return length ? at_most(at, length) : word_end(at);
    }
    const char *rest = str_after(at, "__nv_static_");
    if (rest && is_digit(*rest)) {
        size_t length = 0;
        for (; is_digit(*rest); rest++) length = length * 10 + (size_t)(*rest - '0');
        buf_add_str(out, "<static>");
        return at_most(rest, length + 1);
    }
    // A stub's name holds its kernel's, so its length varies with the id.
    if ((rest = str_after(at, "__device_stub_")) || (rest = str_after(at, "__wrapper__device_stub_"))) {
        drop_length(out);
        buf_add(out, at, (size_t)(rest - at));
        return rest;
    }
    for (const char *const *prefix = LIST("__cudaRegisterLinkedBinary_", "__fatbinwrap_", "_GLOBAL__sub_I_",
                                          "_GLOBAL__sub_D_", "__nv_module_id", "def_module_id_str_");
         *prefix; prefix++) {
        if (!str_starts(at, *prefix)) continue;
        drop_length(out);
        buf_add_str(out, *prefix);
        return at + strcspn(at, " ,;(\n");
    }
    return NULL;
}

const char *without_module_ids(Arena *arena, const char *text) {
    Buf out = {.arena = arena};
    while (*text) {
        const char *after = *text == '_' || *text == 'd' ? skip_id(&out, text) : NULL;
        if (!after) buf_add_char(&out, *text);
        text = after ? after : text + 1;
    }
    return buf_str(&out);
}

const char *stable_symbol(Arena *arena, const char *symbol) {
    Buf out = {.arena = arena};
    // gcc mangles pybind11's alias of type_caster by its own name, unless cudafe++ has resolved it.
    if (str_starts(symbol, "_ZN8pybind11"))
        symbol = str_replace(arena, symbol, "11make_casterI", "11type_casterI");
    for (const char *at = without_module_ids(arena, symbol); *at && *at != '@';) {
        const char *rest = str_after(at, "._anon_");
        if (!rest) rest = str_after(at, "__unnamed_");
        if (!rest && (*at == '.' || *at == '$')) rest = at + 1;
        if (rest && is_digit(*rest)) {
            if (rest > at + 1) buf_add(&out, at, (size_t)(rest - at));
            at = rest + strspn(rest, "0123456789");
        } else {
            buf_add_char(&out, *at++);
        }
    }
    return buf_str(&out);
}

const char *stable_signature(Arena *arena, const char *signature) {
    Buf out = {.arena = arena};
    int depth = 0;
    for (const char *at = signature; *at && !str_starts(at, " [with "); at++) {
        if (*at == '>' && depth) depth--;
        if (!depth) buf_add_char(&out, *at);
        if (*at == '<') depth++;
    }
    return buf_str(&out);
}
