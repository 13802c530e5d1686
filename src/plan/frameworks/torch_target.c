#include "plan/frameworks/torch_target.h"

#include "base/path.h"
#include "source/preprocessor.h"

#include <stdlib.h>

typedef struct {
    int newest; // the major version times 256, plus the minor
    bool is_open;
} Targets;

// Reads numbers, brackets and the operators that torch's docs write a version with. Anything else, or too
// deep a nest, leaves `*at` past the end.
static uint64_t evaluate(Words words, size_t *at, int depth) {
    enum { DEEPEST = 64 };
    static const char *const operators[] = {"|", "<", "+"}; // from the loosest; a shift is two words
    size_t level = (size_t)depth % (COUNT_OF(operators) + 1);
    if (level < COUNT_OF(operators)) {
        uint64_t value = evaluate(words, at, depth + 1);
        size_t length = level == 1 ? 2 : 1;
        while (word_is(words, *at, operators[level]) && word_is(words, *at + length - 1, operators[level])) {
            *at += length;
            uint64_t right = evaluate(words, at, depth + 1);
            value = level == 0 ? value | right : level == 1 ? value << right % 64 : value + right;
        }
        return value;
    }
    size_t first = (*at)++;
    uint64_t value = 0;
    if (first < words.count && words.items[first].kind == SCAN_NUMBER) {
        char *end;
        value = strtoull(words.items[first].text, &end, 0);
        if (!end[strspn(end, "uUlL")]) return value;
    } else if (word_is(words, first, "(") && depth < DEEPEST) {
        value = evaluate(words, at, depth + 1);
        if (word_is(words, (*at)++, ")")) return value;
    }
    *at = words.count + 1;
    return 0;
}

// The release is in the macro's top two bytes. 0 if its value is not known.
static int read_release(MacroTable *macros) {
    Words words = {0};
    size_t at = 0;
    macro_table_expand(macros, words_of(macros->arena, "TORCH_TARGET_VERSION"), &words);
    uint64_t value = evaluate(words, &at, 0);
    return at == words.count ? (int)(value >> 48) : 0;
}

static void note_include(void *context, const char *name, MacroTable *macros) {
    Targets *targets = context;
    if (!str_starts_any(name, LIST("torch/", "ATen/", "c10/"))) return;
    int release = read_release(macros);
    targets->is_open |= !release;
    if (release > targets->newest) targets->newest = release;
}

const char *torch_target(Arena *arena, const Plan *plan, Strs include_dirs) {
    Targets targets = {0};
    EACH(i, plan->units) {
        const Unit *unit = &plan->units.items[i];
        Arena *scratch = arena_new();
        ExpandOptions options = {.include_dirs = include_dirs,
                                 .defines =
                                     flags_values(scratch, unit_command_flags(scratch, unit), OPTION_DEFINE),
                                 .on_include = note_include,
                                 .context = &targets};
        Expansion expansion;
        bool read =
            expand_source(scratch, path_absolute(scratch, plan->cwd, unit->source), &options, &expansion);
        targets.is_open |= !read || expansion.hides_includes;
        arena_free(scratch);
    }
    return targets.is_open || !targets.newest
               ? NULL
               : str_format(arena, "%d.%d", targets.newest / 256, targets.newest % 256);
}
