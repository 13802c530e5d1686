#include "lazy/lone_ptx.h"

#include "base/map.h"
#include "source/narrow/kernel_bodies.h"

#include <stdlib.h>

const char *ptx_next_kernel(const char *at) {
    for (; (at = strstr(at, ".entry ")); at++) {
        const char *line = at;
        while (line[-1] != '\n' && at - line < 16) line--;
        if (line[-1] == '\n' &&
            (line == at || str_starts_any(line, LIST(".visible .entry ", ".weak .entry "))))
            return line;
    }
    return NULL;
}

// Moves on to the next kernel. A stand-in ends with its body; any other, where the next one starts.
static bool next_kernel(Arena *arena, Bytes *text, RecipeKernel *kernel) {
    const char *start = ptx_next_kernel(text->data + text->size);
    if (!start) return false;
    const char *name = strstr(start, ".entry ") + strlen(".entry "), *next = ptx_next_kernel(name);
    *text = (Bytes){start, next ? (size_t)(next - start) : strlen(start)};
    const char *mark = bytes_find(*text, STAND_IN_MARK), *end = mark ? strstr(mark, "\n}") : NULL;
    *kernel = (RecipeKernel){str_slice(arena, name, strcspn(name, "( \n")), NO_SELECTOR};
    if (!end) return true;
    kernel->selector = (uint32_t)strtoul(mark + strlen(STAND_IN_MARK), NULL, 10);
    text->size = (size_t)(end + strlen("\n}") - start);
    return true;
}

static Bytes first_line(Bytes ptx) { return (Bytes){ptx.data, strcspn(ptx.data, "\n")}; }

RecipeKernels ptx_kernels(Arena *arena, Bytes ptx) {
    RecipeKernels kernels = {0};
    RecipeKernel kernel;
    for (Bytes text = first_line(ptx); next_kernel(arena, &text, &kernel);) PUSH(arena, &kernels, kernel);
    return kernels;
}

Bytes ptx_without_stand_ins(Arena *arena, Bytes ptx) {
    Buf out = {.arena = arena};
    const char *copied = ptx.data;
    RecipeKernel kernel;
    for (Bytes text = first_line(ptx); next_kernel(arena, &text, &kernel);) {
        if (kernel.selector == NO_SELECTOR) continue;
        buf_add(&out, copied, (size_t)(text.data - copied));
        copied = text.data + text.size;
    }
    buf_add_str(&out, copied);
    return buf_bytes(&out);
}

#define SEPARATORS " \t,;(){}[]+=\r"

// As in `.func (.param .b32 func_retval0) name(`.
static const char *function_declared(Strs words) {
    EACH(i, words) {
        if (str_in(words.items[i], LIST(".entry", ".func"))) return LAST(words);
    }
    return NULL;
}

bool ptx_has_function_pointers(Arena *arena, Bytes ptx) {
    if (bytes_find(ptx, ".callprototype") || bytes_find(ptx, ".calltargets")) return true;
    Strs lines = str_split(arena, ptx.data, "\n");
    Map functions = {0};
    EACH(i, lines) {
        const char *line = lines.items[i];
        bool declares = *line == '.',
             takes_value = strstr(line, "mov.") || strstr(line, "cvta.") || strstr(line, " = ");
        if (!declares && !takes_value) continue;
        Strs words = str_split(arena, line, SEPARATORS);
        const char *name = declares ? function_declared(words) : NULL;
        if (name) map_add(arena, &functions, name);
        for (size_t j = 1; takes_value && j < words.count; j++)
            if (map_get(&functions, words.items[j])) return true;
    }
    return false;
}
