#include "kernels/grid_sync.h"

#include "base/map.h"
#include "binary/cubin.h"
#include "binary/elf.h"
#include "binary/fatbin.h"

// The driver passes the grid's barrier in this register. Unoptimised code reads it for any use of the grid
// group, so the barrier's fence must be there too.
#define BARRIER_REGISTER "%envreg2"
#define FENCES LIST("atom.add.release.gpu", "membar.gl", "fence.sc.gpu")

enum { READS_BARRIER = 1, HAS_FENCE = 2 };

typedef struct {
    const char *name;
    bool is_kernel;
    unsigned traits;
    Strs words; // of its body
} PtxFunction;

typedef VEC(PtxFunction) PtxFunctions;

static bool is_name_char(char c) { return is_word_char(c) || c == '.' || c == '%' || c == '$'; }

// The next name or single character outside comments and strings, or NULL.
static const char *next_word(Arena *arena, const char **at) {
    for (;;) {
        while (is_space(**at)) ++*at;
        if (**at != '"' && !str_starts(*at, "//")) break;
        *at += strcspn(*at, "\n");
    }
    const char *start = *at;
    if (!*start) return NULL;
    for (++*at; is_name_char(*start) && is_name_char(**at);) ++*at;
    return str_slice(arena, start, (size_t)(*at - start));
}

// After .entry or .func. A function's name follows its results, which are in brackets.
static PtxFunction read_function(Arena *arena, const char **at) {
    PtxFunction function = {0};
    int open = 0;
    const char *word;
    while ((word = next_word(arena, at)) && *word != ';' && *word != '{') {
        open += (*word == '(') - (*word == ')');
        if (!function.name && !open && *word != '.' && *word != ')') function.name = word;
    }
    for (open = word && *word == '{'; open && (word = next_word(arena, at));) {
        open += (*word == '{') - (*word == '}');
        if (str_equal(word, BARRIER_REGISTER)) function.traits |= READS_BARRIER;
        if (str_starts_any(word, FENCES)) function.traits |= HAS_FENCE;
        if (*word != '%' && is_name_char(*word)) strs_add(arena, &function.words, word);
    }
    return function;
}

static void inherit_from_callees(Arena *arena, PtxFunctions functions) {
    Map callees = {0};
    EACH(i, functions) {
        if (!functions.items[i].is_kernel)
            map_put(arena, &callees, functions.items[i].name, &functions.items[i]);
    }
    for (bool changed = true; changed;) {
        changed = false;
        EACH(i, functions) {
            PtxFunction *caller = &functions.items[i];
            EACH(j, caller->words) {
                const PtxFunction *callee = map_get(&callees, caller->words.items[j]);
                if (!callee || !(callee->traits & ~caller->traits)) continue;
                caller->traits |= callee->traits;
                changed = true;
            }
        }
    }
}

void grid_sync_in_ptx(Arena *arena, Bytes ptx, Strs *kernels) {
    if (!bytes_find(ptx, BARRIER_REGISTER)) return;
    Arena *scratch = arena_new();
    char *text = arena_alloc(scratch, ptx.size + 1);
    for (size_t i = 0; i < ptx.size; i++) text[i] = (char)(ptx.data[i] ? ptx.data[i] : '\n');
    PtxFunctions functions = {0};
    for (const char *at = text, *word; (word = next_word(scratch, &at));) {
        if (!str_in(word, LIST(".entry", ".func"))) continue;
        PtxFunction function = read_function(scratch, &at);
        function.is_kernel = str_equal(word, ".entry");
        if (function.name && function.words.count) PUSH(scratch, &functions, function);
    }
    inherit_from_callees(scratch, functions);
    EACH(i, functions) {
        if (functions.items[i].is_kernel && functions.items[i].traits == (READS_BARRIER | HAS_FENCE))
            strs_add_new(arena, kernels, str_copy(arena, functions.items[i].name));
    }
    arena_free(scratch);
}

static bool read_image(Arena *arena, Arena *scratch, const FatbinImage *image, const char *what,
                       Strs *kernels, Error *error) {
    Bytes content;
    if (image->kind != FATBIN_PTX && image->kind != FATBIN_CUBIN) return true;
    if (!fatbin_unpack(scratch, image, what, &content, error)) return false;
    grid_sync_in_ptx(arena, image->kind == FATBIN_PTX ? content : cubin_debug_ptx(scratch, content), kernels);
    return true;
}

bool grid_sync_in_library(Arena *arena, Bytes library, const char *what, Strs *kernels, Error *error) {
    Arena *scratch = arena_new();
    Elf elf;
    FatbinImages images = {0};
    bool read = elf_read(scratch, library, what, &elf, error);
    const ElfSection *code = read ? elf_section_named(&elf, ".nv_fatbin") : NULL;
    if (code) read = fatbin_read(scratch, code->content, what, &images, error);
    EACH(i, images) read = read && read_image(arena, scratch, &images.items[i], what, kernels, error);
    arena_free(scratch);
    return read;
}
