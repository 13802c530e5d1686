#include "compile/stub.h"

#include "base/map.h"

Bytes stub_renumber(Arena *arena, Bytes written) {
    const char *text = written.data, *copied = text;
    Buf stub = {.arena = arena};
    Map names = {0};
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, "__T")); at++) {
        size_t length = 3 + strspn(at + 3, "0123456789");
        if (length == 3 || is_word_char(at[length]) || (at > text && is_word_char(at[-1]))) continue;
        const char *old = str_slice(arena, at, length), *name = map_get(&names, old);
        if (!name)
            map_put(arena, &names, old, (void *)(name = str_format(arena, "__cuweld_local%zu", count++)));
        buf_add(&stub, copied, (size_t)(at - copied));
        buf_add_str(&stub, name);
        copied = at + length;
    }
    buf_add_str(&stub, copied);
    return buf_bytes(&stub);
}

Bytes stub_essence(Arena *arena, Bytes stub) {
    Buf code = {.arena = arena};
    for (const char *line = stub.data, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (str_starts_any(line, LIST("# ", "#line ", "typedef "))) continue;
        for (size_t length; line < end; line += length + 1) {
            length = strcspn(line, " \n");
            buf_add(&code, line, length);
        }
    }
    return buf_bytes(&code);
}

size_t stub_count_kernels(Bytes stub) {
    size_t count = 0;
    for (const char *at = stub.data; (at = strstr(at, "__cudaLaunchPrologue")); at++) count++;
    return count;
}

Strs stub_variables(Arena *arena, Bytes stub) {
    Strs names = {0};
    // As in `__shadow_var(_ZN1n1xE,::n::x)`.
    for (const char *at = stub.data; (at = strstr(at, "__shadow_var(")) && (at = strchr(at, ','));) {
        Strs parts = str_split(arena, str_slice(arena, at, strcspn(at, "<)")), ",: ");
        strs_add(arena, &names, parts.count ? LAST(parts) : "");
    }
    return names;
}
