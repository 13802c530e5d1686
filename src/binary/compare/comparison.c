#include "binary/compare/comparison.h"

typedef VEC(const Part *) Group; // the parts of one program that have one key

typedef struct {
    Arena *arena;
    const Fingerprint *programs[2];
    Map functions[2]; // one part for each key
    bool saw_inlining;
} Comparer;

static MatchGrade literals_of_parts_match(const Comparer *self, const Part *a, const Part *b) {
    const Surroundings *surroundings[] = {&self->programs[0]->surroundings, &self->programs[1]->surroundings};
    MatchGrade match = MATCH_EXACT;
    for (size_t i = 0; i < a->literals.count && i < b->literals.count; i++) {
        const Literal *pair[] = {&a->literals.items[i], &b->literals.items[i]};
        match = match_worse(match, literals_match(self->arena, pair, surroundings));
    }
    return match;
}

// Code may hold the length of a path or a signature.
static bool has_varying_text(const Comparer *self, const Part *a, const Part *b) {
    for (size_t i = 0; i < a->literals.count && i < b->literals.count; i++) {
        Meaning first = meaning_begin(self->arena), second = meaning_begin(self->arena);
        if (str_equal(a->literals.items[i].text, b->literals.items[i].text)) continue;
        meaning_add_literal(&first, a->literals.items[i]);
        meaning_add_literal(&second, b->literals.items[i]);
        if (digest_equal(hash_end(&first.hasher), hash_end(&second.hasher))) return true;
    }
    return false;
}

// Inlining changes which functions are called, and with that any instruction. It does not leave every
// instruction, register and call as it was and change only a number, a string or where a switch leads.
static MatchGrade code_match(const Comparer *self, const Part *first, const Part *second) {
    const CodeOutline *a = first->code, *b = second->code;
    // gcc drops the handlers of calls that it has seen cannot throw, so copies of an inline function vary.
    if (!a->is_global && !digest_equal(a->shape, b->shape) &&
        digest_equal(a->without_handlers, b->without_handlers) &&
        literals_of_parts_match(self, first, second) != MATCH_NONE)
        return MATCH_HANDLERS;
    bool is_edit = digest_equal(a->shape, b->shape) && a->inlinable_callees == b->inlinable_callees &&
                   (a->operands != b->operands || a->fixed_callees != b->fixed_callees) &&
                   !a->has_loose_operands && !b->has_loose_operands && !has_varying_text(self, first, second);
    return is_edit ? MATCH_NONE : MATCH_OPTIMISER;
}

static MatchGrade parts_match(const Comparer *self, const Part *a, const Part *b) {
    if (!digest_equal(a->digest, b->digest))
        return a->code && b->code ? code_match(self, a, b) : a->if_changed;
    MatchGrade match = literals_of_parts_match(self, a, b);
    return match == MATCH_NONE && a->code && a->code->has_loose_operands ? MATCH_OPTIMISER : match;
}

// Whether `inner` is a clone of `outer`, or what is left to call once that is inlined.
static bool leads_to(const Map *functions, const char *outer, const char *inner) {
    const Part *part = map_get(functions, outer);
    size_t size = strcspn(outer, ".");
    return (size == strcspn(inner, ".") && strncmp(outer, inner, size) == 0) ||
           (part && strs_contain(part->code->callees, inner));
}

static bool shows_inlining(const Comparer *self, const CodeOutline *a, const CodeOutline *b) {
    if (a->inlinable_callees == b->inlinable_callees) return false;
    if (!digest_equal(a->shape, b->shape) || a->callees.count != b->callees.count) return true;
    EACH(i, a->callees) {
        const char *first = a->callees.items[i], *second = b->callees.items[i];
        if (!str_equal(first, second) &&
            (leads_to(&self->functions[0], first, second) || leads_to(&self->functions[1], second, first)))
            return true;
    }
    return false;
}

static Group take_group(const Comparer *self, int side, size_t *at, const Part *key) {
    const Fingerprint *program = self->programs[side];
    Group group = {0};
    for (; *at < program->parts.count && part_order(&program->parts.items[*at], key) == 0; ++*at)
        PUSH(self->arena, &group, &program->parts.items[*at]);
    return group;
}

static void drop_empty(Group *group) {
    size_t kept = 0;
    EACH(i, *group) {
        if (group->items[i]) group->items[kept++] = group->items[i];
    }
    group->count = kept;
}

static int digest_order(const Part *a, const Part *b) {
    return memcmp(a->digest.bytes, b->digest.bytes, DIGEST_SIZE);
}

// Takes out the pairs that have one digest and match at least so well. Gives the worst of their matches.
static MatchGrade pair_off(const Comparer *self, Group *first, Group *second, MatchGrade limit) {
    MatchGrade worst = MATCH_EXACT;
    for (size_t i = 0, start = 0; i < first->count; i++) {
        const Part *part = first->items[i];
        while (start < second->count &&
               (!second->items[start] || digest_order(second->items[start], part) < 0))
            start++;
        for (size_t j = start; j < second->count && first->items[i]; j++) {
            if (!second->items[j]) continue;
            if (digest_order(second->items[j], part)) break;
            MatchGrade match = parts_match(self, part, second->items[j]);
            if (match > limit) continue;
            worst = match_worse(worst, match);
            first->items[i] = second->items[j] = NULL;
        }
    }
    drop_empty(first);
    drop_empty(second);
    return worst;
}

// Nothing says which belongs to which, so each of the fewer is held against the one most like it.
static MatchGrade leftover_match(Comparer *self, Group first, Group second) {
    bool by_first = first.count <= second.count;
    Group fewer = by_first ? first : second, more = by_first ? second : first;
    MatchGrade worst = fewer.count < more.count ? more.items[0]->if_alone : MATCH_EXACT;
    for (size_t i = 0; i < fewer.count && worst != MATCH_NONE; i++) {
        MatchGrade best = MATCH_NONE;
        bool inlined = true;
        EACH(j, more) {
            const Part *a = first.items[by_first ? i : j], *b = second.items[by_first ? j : i];
            MatchGrade match = parts_match(self, a, b);
            if (match < best) best = match;
            inlined &= a->code && b->code && shows_inlining(self, a->code, b->code);
        }
        worst = match_worse(worst, best);
        self->saw_inlining |= inlined;
    }
    return worst;
}

static void compare_groups(Comparer *self, const Part *key, Group first, Group second,
                           Comparison *comparison) {
    Change change = !second.count ? ONLY_IN_FIRST : !first.count ? ONLY_IN_SECOND : CHANGED;
    comparison->compared[key->kind] += first.count < second.count ? first.count : second.count;
    pair_off(self, &first, &second, MATCH_EXACT);
    const Part *part = first.count ? first.items[0] : key;
    MatchGrade match = pair_off(self, &first, &second, MATCH_FOLDER);
    if (first.count) part = first.items[0];
    match = match_worse(match, leftover_match(self, first, second));
    if (match == MATCH_EXACT) return;
    if (self->programs[0]->is_stripped != self->programs[1]->is_stripped && change == CHANGED && !key->arch &&
        key->kind != PART_EXPORT)
        match = MATCH_STRIPPED;
    PUSH(self->arena, &comparison->differences, (Difference){*part, change, match, NULL});
}

Comparison fingerprints_compare(Arena *arena, const Fingerprint *first, const Fingerprint *second,
                                Inlining inlining) {
    Comparer self = {.arena = arena, .programs = {first, second}};
    for (int side = 0; side < 2; side++) {
        EACH(i, self.programs[side]->parts) {
            Part *part = &self.programs[side]->parts.items[i];
            if (part->kind == PART_FUNCTION) map_put(arena, &self.functions[side], part->key, part);
        }
    }
    Comparison comparison = {0};
    for (size_t a = 0, b = 0; a < first->parts.count || b < second->parts.count;) {
        bool from_first =
            b == second->parts.count ||
            (a < first->parts.count && part_order(&first->parts.items[a], &second->parts.items[b]) <= 0);
        const Part *key = from_first ? &first->parts.items[a] : &second->parts.items[b];
        compare_groups(&self, key, take_group(&self, 0, &a, key), take_group(&self, 1, &b, key), &comparison);
    }
    if (digest_equal(first->image, second->image)) {
        comparison.differences.count = 0;
        return comparison;
    }
    // One function's inlining changes what the optimiser knows and has left to spend in any other.
    bool optimiser_explains = inlining == INLINING_UNKNOWN ? self.saw_inlining : inlining == INLINING_DIFFERS;
    EACH(i, comparison.differences) {
        MatchGrade *match = &comparison.differences.items[i].match;
        if (*match == MATCH_HANDLERS && inlining != INLINING_UNKNOWN) *match = MATCH_OPTIMISER;
        if (*match == MATCH_OPTIMISER && !optimiser_explains) *match = MATCH_NONE;
    }
    strs_extend(arena, &comparison.gaps, first->gaps);
    EACH(i, second->gaps) strs_add_new(arena, &comparison.gaps, second->gaps.items[i]);
    return comparison;
}
