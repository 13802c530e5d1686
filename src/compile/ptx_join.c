#include "compile/ptx_join.h"

#include "lazy/lone_ptx.h"
#include "source/narrow/kernel_bodies.h"

typedef struct {
    Bytes head;         // up to the first kernel
    Strs declarations;  // its lines, without comments
    VEC(Bytes) kernels; // each up to the next
} Ptx;

static const char *after_line(const char *line) { return line + strcspn(line, "\n"); }

size_t ptx_count_kernels(Bytes ptx) {
    size_t count = 0;
    for (const char *at = after_line(ptx.data); (at = ptx_next_kernel(at)); at = after_line(at)) count++;
    return count;
}

// A function that is not inlined is optimised for the callers that it has. Line tables number their files
// and strings through the whole unit.
static bool read_ptx(Arena *arena, Bytes text, Ptx *ptx) {
    const char *at = ptx_next_kernel(after_line(text.data));
    if (!at || bytes_find(text, ".func ") || bytes_find(text, ".file\t") || bytes_find(text, ".file "))
        return false;
    ptx->head = (Bytes){text.data, (size_t)(at - text.data)};
    Strs lines = str_split(arena, str_slice(arena, ptx->head.data, ptx->head.size), "\n");
    EACH(i, lines) {
        if (!str_starts(str_trim(arena, lines.items[i]), "//"))
            strs_add(arena, &ptx->declarations, lines.items[i]);
    }
    for (const char *next; at; at = next) {
        next = ptx_next_kernel(after_line(at));
        PUSH(arena, &ptx->kernels, (Bytes){at, next ? (size_t)(next - at) : strlen(at)});
    }
    return true;
}

static bool is_within(Strs some, Strs all) {
    size_t found = 0;
    EACH(i, all) found += found < some.count && str_equal(some.items[found], all.items[i]);
    return found == some.count;
}

static const char *declared_name(Arena *arena, const char *line) {
    Strs words = str_split(arena, str_slice(arena, line, strcspn(line, "[=;")), " \t");
    return words.count ? LAST(words) : "";
}

static bool uses_name(Bytes code, const char *name) {
    for (const char *at = code.data; *name && (at = strstr(at, name)); at++)
        if (!is_word_char(at[strlen(name)]) && at[strlen(name)] != '$') return true;
    return false;
}

// A part has only the variables that its kernels use, besides those that all have.
static bool agree_on_variables(Arena *arena, const Ptx *parts, size_t count, const Ptx *fullest, Bytes code) {
    for (size_t i = 0; i < count; i++) {
        if (!is_within(parts[i].declarations, fullest->declarations)) return false;
        EACH(j, fullest->declarations) {
            const char *line = fullest->declarations.items[j];
            if (!strs_contain(parts[i].declarations, line) && !uses_name(code, declared_name(arena, line)))
                return false;
        }
    }
    return true;
}

static bool add_kernel(Buf *code, const Ptx *parts, size_t count, size_t index) {
    const Bytes *chosen = NULL, *first = &parts[0].kernels.items[index];
    for (size_t i = 0; i < count; i++) {
        const Bytes *kernel = &parts[i].kernels.items[index];
        if (strncmp(kernel->data, first->data, strcspn(first->data, "\n") + 1) != 0) return false;
        if (!chosen && !bytes_find(*kernel, STAND_IN_MARK)) chosen = kernel;
    }
    if (chosen) buf_add(code, chosen->data, chosen->size);
    return chosen;
}

bool ptx_join(Arena *arena, const Bytes *parts, size_t count, Bytes *joined) {
    Ptx *read = NEW_ARRAY(arena, Ptx, count), *fullest = read;
    for (size_t i = 0; i < count; i++) {
        if (!read_ptx(arena, parts[i], &read[i]) || read[i].kernels.count != read[0].kernels.count)
            return false;
        if (read[i].declarations.count > fullest->declarations.count) fullest = &read[i];
    }
    Buf code = {.arena = arena}, whole = {.arena = arena};
    EACH(i, read[0].kernels) {
        if (!add_kernel(&code, read, count, i)) return false;
    }
    if (!agree_on_variables(arena, read, count, fullest, buf_bytes(&code))) return false;
    buf_add(&whole, fullest->head.data, fullest->head.size);
    buf_add(&whole, code.data, code.size);
    *joined = buf_bytes(&whole);
    return true;
}
