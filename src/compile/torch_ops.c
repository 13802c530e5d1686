#include "compile/torch_ops.h"

#include "os/files.h"

#include <stdlib.h>

static const char *const registering_symbols[] = {
    "_ZN5torch7LibraryC",           "17RegisterOperators",
    "aoti_torch_library_init",      "_ZN5torch6detail10class_baseC",
    "??0Library@torch@@",           "@RegisterOperators@c10@@",
    "??0class_base@detail@torch@@", NULL};

#define STABLE "STABLE_" // starts the names of the macros for the stable ABI

// The macros define a function that is named after the namespace and then some other words.
static const struct {
    const char *prefix;
    int words_after;
} initialisers[] = {
    {"TORCH_LIBRARY_init_", 0}, {"TORCH_LIBRARY_FRAGMENT_init_", 1}, {"TORCH_LIBRARY_IMPL_init_", 2}};

// In a mangled name an identifier follows its length.
static char *identifier_at(Arena *arena, Bytes object, const char *at) {
    if (at - object.data >= (ptrdiff_t)strlen(STABLE) && str_starts(at - strlen(STABLE), STABLE))
        at -= strlen(STABLE);
    const char *digits = at;
    while (digits > object.data && at - digits < 3 && is_digit(digits[-1])) digits--;
    size_t size = strtoul(str_slice(arena, digits, (size_t)(at - digits)), NULL, 10);
    return (char *)str_slice(arena, at, size <= (size_t)(object.data + object.size - at) ? size : 0);
}

static void add_namespaces(Arena *arena, Bytes object, Strs *namespaces) {
    Bytes rest = object;
    for (const char *at; (at = bytes_find(rest, "TORCH_LIBRARY_"));) {
        rest = (Bytes){at + 1, (size_t)(object.data + object.size - at - 1)};
        char *function = identifier_at(arena, object, at);
        if (str_starts(function, STABLE)) function += strlen(STABLE);
        for (size_t i = 0; i < COUNT_OF(initialisers); i++) {
            char *name = (char *)str_after(function, initialisers[i].prefix);
            if (!name) continue;
            for (int word = 0; word < initialisers[i].words_after && strchr(name, '_'); word++)
                *strrchr(name, '_') = '\0';
            strs_add_new(arena, namespaces, name);
        }
    }
}

bool find_torch_ops(Arena *arena, const char *object, Outcome *outcome) {
    Bytes content;
    if (!os_map_file(object, &content)) return false;
    bool registers = false;
    for (const char *const *symbol = registering_symbols; *symbol && !registers; symbol++)
        registers = bytes_find(content, *symbol) != NULL;
    if (registers) add_namespaces(arena, content, &outcome->op_namespaces);
    outcome->registers_ops |= registers;
    os_unmap_file(content);
    return true;
}
