// From wishes to the features that are on: requirements, exclusions and libraries.
#include "project/features/selection.h"

typedef struct {
    Arena *arena;
    FeatureSelection *selection;
    DependencyFinder *finder;
} Resolver;

typedef VEC(FeatureState *) Group;

static bool is_ruled_out(const FeatureState *state, ChoiceRank rank) {
    return !state->on && state->wish == WISH_OFF && state->rank > RANK_DEFAULT && state->rank >= rank;
}

// The feature and all that it requires.
static void gather(Resolver *self, FeatureState *state, Group *group) {
    EACH(i, *group) {
        if (group->items[i] == state) return;
    }
    PUSH(self->arena, group, state);
    EACH(i, state->feature->requires)
        gather(self, selection_state(self->arena, self->selection, state->feature->requires.items[i]), group);
}

static bool excludes(Resolver *self, const FeatureState *state, const FeatureState *other) {
    EACH(i, state->feature->excludes) {
        if (selection_state(self->arena, self->selection, state->feature->excludes.items[i]) == other)
            return true;
    }
    return false;
}

static const char *source_of(const FeatureState *state) {
    return state->origin ? state->origin : "its default";
}

static void describe_conflict(const FeatureState *state, const FeatureState *other, Error *error) {
    for (const FeatureState *each = state; each; each = each == state ? other : NULL) {
        if (each->wish != WISH_AUTO && each->on <= (each->wish == WISH_ON))
            error_cause(error, "%s is %s by %s", each->feature->name, wish_name(each->wish), source_of(each));
    }
}

// A library that was switched off by its own name is off for every feature.
static FeatureState *missing_requirement(Resolver *self, const FeatureState *state, Group group) {
    bool automatic = state->wish == WISH_AUTO;
    ChoiceRank rank = automatic ? RANK_DEFAULT : state->rank;
    EACH(i, group) {
        FeatureState *member = group.items[i];
        if (is_ruled_out(member, rank)) return member;
        if (automatic && !member->on && member->wish == WISH_OFF && member->feature->declared) return member;
        EACH(k, member->feature->dependencies) {
            FeatureState *library =
                selection_state(self->arena, self->selection, member->feature->dependencies.items[k].name);
            if (library && is_ruled_out(library, rank)) return library;
        }
    }
    return NULL;
}

// The feature that stands in the way, with the error filled in; or NULL.
static const FeatureState *find_conflict(Resolver *self, const FeatureState *state, Group group,
                                         Error *error) {
    const char *name = state->feature->name;
    const FeatureState *missing = missing_requirement(self, state, group);
    if (missing) {
        fail(error, ERR_FEATURE_CONFLICT, "%s requires %s, which is off", name, missing->feature->name);
        describe_conflict(state, missing, error);
        error_hint(error, "use `--with %s` or `--without %s`", missing->feature->name, name);
        return missing;
    }
    Group rivals = {0};
    EACH(i, group) PUSH(self->arena, &rivals, group.items[i]);
    EACH(i, self->selection->states) {
        if (self->selection->states.items[i].on)
            PUSH(self->arena, &rivals, &self->selection->states.items[i]);
    }
    for (size_t i = 0; i < group.count * rivals.count; i++) {
        const FeatureState *member = group.items[i / rivals.count], *rival = rivals.items[i % rivals.count];
        if (!excludes(self, member, rival) && !excludes(self, rival, member)) continue;
        fail(error, ERR_FEATURE_CONFLICT, "%s and %s exclude each other%s", member->feature->name,
             rival->feature->name,
             member == state ? ""
                             : str_format(self->arena, ", and %s requires %s", name, member->feature->name));
        describe_conflict(state, rival, error);
        error_hint(error, "use `--without %s` or `--without %s`", name, rival->feature->name);
        return rival;
    }
    return NULL;
}

// What a feature requires comes first, since a missing toolkit also explains a missing cuDNN.
static bool find_libraries(Resolver *self, Group group, Error *error) {
    for (size_t i = group.count; self->finder && i--;) {
        FeatureState *member = group.items[i];
        if (member->on) continue;
        member->linkages.count = 0;
        EACH(k, member->feature->dependencies) {
            Linkage linkage;
            if (!dependency_find(self->finder, &member->feature->dependencies.items[k], &linkage, error))
                return false;
            PUSH(self->arena, &member->linkages, linkage);
        }
    }
    return true;
}

static void note_overruled(Resolver *self, const FeatureState *state) {
    if (state->rank > RANK_DEFAULT && state->wish != WISH_AUTO)
        strs_add_new(self->arena, &self->selection->notes,
                     str_format(self->arena, "%s is %s despite %s: %s", state->feature->name,
                                state->on ? "on" : "off", state->origin, state->reason));
}

static bool switch_on(Resolver *self, FeatureState *state, ChoiceRank binding, Error *error) {
    Arena *arena = self->arena;
    Group group = {0};
    gather(self, state, &group);
    Error trouble = {.arena = error->arena};
    const FeatureState *other = find_conflict(self, state, group, &trouble);
    if (!other && find_libraries(self, group, &trouble)) {
        EACH(i, group) {
            FeatureState *member = group.items[i];
            if (member->on) continue;
            member->on = true;
            member->decided_at = state->rank;
            member->reason =
                member->wish == WISH_OFF ? str_format(arena, "%s requires it", state->feature->name) : NULL;
            if (member->reason) note_overruled(self, member);
        }
        return true;
    }
    state->reason = trouble.message;
    state->remedy = other ? NULL : trouble.hint;
    bool outranked = other && (other->on ? other->decided_at : other->rank) > state->rank;
    if (state->wish == WISH_AUTO || outranked || state->rank < binding) {
        note_overruled(self, state);
        return true;
    }
    *error = trouble;
    if (other) return false;
    error->message =
        str_format(error->arena, "the feature %s is on, but %s", state->feature->name, trouble.message);
    describe_conflict(state, NULL, error);
    return error_hint(error, "%s; or use `--without %s`", trouble.hint, state->feature->name);
}

bool selection_resolve(Arena *arena, FeatureSelection *selection, DependencyFinder *finder,
                       ChoiceRank binding, Error *error) {
    Resolver self = {arena, selection, finder};
    EACH(i, selection->states) {
        FeatureState *state = &selection->states.items[i];
        *state = (FeatureState){state->feature, state->wish, state->rank, .origin = state->origin};
    }
    for (int wish = WISH_ON; wish <= (finder ? WISH_AUTO : WISH_ON); wish++) {
        for (int rank = RANK_OPTION; rank >= RANK_DEFAULT; rank--) {
            EACH(i, selection->states) {
                FeatureState *state = &selection->states.items[i];
                if ((int)state->wish == wish && (int)state->rank == rank && !state->on &&
                    !switch_on(&self, state, binding, error))
                    return false;
            }
        }
    }
    return true;
}

const char *feature_state_text(Arena *arena, const FeatureState *state) {
    Strs details = {0};
    for (size_t i = 0; state->on && i < state->linkages.count; i++)
        strs_add(arena, &details, linkage_title(arena, &state->linkages.items[i]));
    if (state->reason) strs_add(arena, &details, state->reason);
    if (state->remedy && !state->on) strs_add(arena, &details, state->remedy);
    return str_format(arena, "%s%s%s", state->on ? "on" : "off", details.count ? ": " : "",
                      strs_join(arena, details, "; "));
}
