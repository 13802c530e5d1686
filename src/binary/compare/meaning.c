#include "binary/compare/meaning.h"

#include "base/path.h"
#include "binary/compare/stable_names.h"
#include "os/files.h"

#define BEFORE_PATH " \"'("

// The end of the first source file's name in the text, or NULL.
static const char *source_name_end(const char *text) {
    for (const char *dot = strchr(text, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (const char *const *suffix = LIST("c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hh", "hpp", "hxx",
                                              "inc", "inl", "ipp", "tcc", "tpp");
             *suffix; suffix++) {
            const char *end = str_after(dot + 1, *suffix);
            if (end && !is_word_char(*end) && *end != '/') return end;
        }
    }
    return NULL;
}

static const char *back_to_any(const char *text, const char *at, const char *separators) {
    while (at > text && !strchr(separators, at[-1])) at--;
    return at;
}

void meaning_add_literal(Meaning *meaning, Literal literal) {
    const char *text = literal.text = without_module_ids(meaning->arena, literal.text);
    literal.is_signature |= strstr(text, " [with ") && str_ends(text, "]");
    PUSH(meaning->arena, &meaning->literals, literal);
    if (literal.is_signature) text = stable_signature(meaning->arena, text);
    for (const char *end; (end = source_name_end(text)); text = end) {
        const char *name = back_to_any(text, end, "/" BEFORE_PATH);
        hash_field(&meaning->hasher, "file", (Bytes){name, (size_t)(end - name)});
    }
    hash_str(&meaning->hasher, "text", text);
}

// Words before a path would have a space, and not start at the root.
static bool may_be_path(const char *text) { return *text == '/' || !strpbrk(text, BEFORE_PATH); }

static bool names_file_from_nearer(const char *shorter, const char *longer) {
    while (str_starts(shorter, "./")) shorter += 2;
    return str_ends(longer, shorter) && strlen(longer) > strlen(shorter) &&
           longer[strlen(longer) - strlen(shorter) - 1] == '/' && os_is_file(longer);
}

// Both end with the same name of a source file.
static MatchGrade paths_match(Arena *arena, const char *first, const char *second,
                              const Surroundings *surroundings[2]) {
    if (str_equal(first, second)) return MATCH_EXACT;
    size_t common = 0;
    while (first[common] == second[common]) common++;
    size_t start = (size_t)(back_to_any(first, first + common, BEFORE_PATH) - first);
    // Where the whole text is a path, a space in it is part of a folder's name.
    if (*first == '/' && *second == '/') start = 0;
    first += start, second += start;
    if (!may_be_path(first) || !may_be_path(second)) return MATCH_NONE;
    const char *stem = path_stem(arena, first);
    bool is_unit = (path_is_cu(first) || path_is_cxx(first) || str_ends(first, ".c")) &&
                   (map_get(&surroundings[0]->units, stem) || map_get(&surroundings[1]->units, stem));
    return is_unit || names_file_from_nearer(first, second) || names_file_from_nearer(second, first)
               ? MATCH_SAME_FILES
               : MATCH_FOLDER;
}

static MatchGrade texts_match(Arena *arena, const char *first, const char *second,
                              const Surroundings *surroundings[2]) {
    MatchGrade match = MATCH_EXACT;
    for (const char *a, *b; (a = source_name_end(first)) && (b = source_name_end(second));
         first = a, second = b)
        match = match_worse(match, paths_match(arena, str_slice(arena, first, (size_t)(a - first)),
                                               str_slice(arena, second, (size_t)(b - second)), surroundings));
    return match;
}

// The run of bytes other than zero that holds the place, or comes next.
static const char *piece_at(Arena *arena, Bytes bytes, size_t start) {
    while (start < bytes.size && !bytes.data[start]) start++;
    while (start && bytes.data[start - 1]) start--;
    size_t end = start;
    while (end < bytes.size && bytes.data[end]) end++;
    return str_slice(arena, bytes.data + start, end - start);
}

// The linker keeps one copy of an inline function, but the constants of them all, and narrowing leaves fewer
// copies. Such leftovers are in the other program too, unless they were there first.
static MatchGrade rests_match(Arena *arena, Bytes first, Bytes second, const Surroundings *surroundings[2]) {
    enum { LEAST_TELLING = 4 };
    size_t common = 0;
    while (common < first.size && common < second.size && first.data[common] == second.data[common]) common++;
    if (common == first.size || common == second.size)
        return first.size == second.size ? MATCH_EXACT : MATCH_LEFTOVERS;
    const char *a = piece_at(arena, first, common), *b = piece_at(arena, second, common);
    bool changed = strlen(a) < LEAST_TELLING && strlen(b) < LEAST_TELLING && first.size == second.size;
    changed |= !bytes_find(surroundings[1]->constants, a) && !bytes_find(surroundings[0]->constants, b);
    return changed ? MATCH_OPTIMISER : MATCH_LEFTOVERS;
}

MatchGrade literals_match(Arena *arena, const Literal *pair[2], const Surroundings *surroundings[2]) {
    MatchGrade match = rests_match(arena, pair[0]->rest, pair[1]->rest, surroundings);
    if (str_equal(pair[0]->text, pair[1]->text)) return match;
    return match_worse(match, pair[0]->is_signature
                                  ? MATCH_SPELLING
                                  : texts_match(arena, pair[0]->text, pair[1]->text, surroundings));
}
