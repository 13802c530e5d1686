// Which features and presets are in force: what the user asked for, and what follows from it.
#pragma once

#include "project/features/dependency.h"

// Of two wishes that conflict, the higher rank wins and equal ranks are an error.
typedef enum {
    RANK_DEFAULT,
    RANK_SAVED_PRESET,
    RANK_SAVED,
    RANK_VARIABLE_PRESET,
    RANK_VARIABLE,
    RANK_OPTION_PRESET,
    RANK_OPTION
} ChoiceRank;

// Whether the user named it, and not only a preset that implies it.
static inline bool rank_is_direct(ChoiceRank rank) {
    return rank == RANK_SAVED || rank == RANK_VARIABLE || rank == RANK_OPTION;
}

typedef struct {
    const char *value, *origin; // NULL if nothing sets it
    ChoiceRank rank;
} Ranked;

typedef struct {
    const Feature *feature;
    Wish wish;
    ChoiceRank rank;
    const char *origin; // of the wish; NULL for the default

    bool on;
    ChoiceRank decided_at;
    const char *reason; // why it is not simply as wished, or NULL
    const char *remedy; // for one that is off because a library is missing, or NULL
    VEC(Linkage) linkages;
} FeatureState;

// The options, as lists whose items may hold commas.
typedef struct {
    Strs with, without, presets;
    const char *cpu_flags;
} Switches;

typedef struct {
    const FeatureCatalog *catalog;
    VEC(FeatureState) states; // one for each feature
    Strs presets;             // as named by the user
    Ranked arch;              // from a preset
    Ranked cpu_flags;         // "none" stands for no flags
    bool debug, lineinfo, links_statically;
    Extras extras; // of the presets
    Strs notes;
} FeatureSelection;

bool selection_is_asked_for(Strs env, const Switches *switches);
// Gathers the wishes. An unknown name is an error in an option, and for a project in a variable too.
bool selection_read(Arena *arena, const Machine *machine, const FeatureCatalog *catalog, Preferences saved,
                    const Switches *switches, FeatureSelection *selection, Error *error);
// NULL if there is no such feature.
FeatureState *selection_state(Arena *arena, const FeatureSelection *selection, const char *name);
// Nothing happens if a wish of higher rank is there.
void selection_wish(FeatureState *state, Wish wish, ChoiceRank rank, const char *origin);
void ranked_offer(Ranked *ranked, const char *value, const char *origin, ChoiceRank rank);

// Decides which features are on. A wish below the rank `binding` that cannot be met is no error.
// Without a finder, libraries count as present and automatic features stay off.
bool selection_resolve(Arena *arena, FeatureSelection *selection, DependencyFinder *finder,
                       ChoiceRank binding, Error *error);
// The wish that would keep it as it is.
static inline Wish feature_standing_wish(const FeatureState *state) {
    return state->wish == WISH_AUTO ? WISH_AUTO : state->on ? WISH_ON : WISH_OFF;
}
// "on: jemalloc 5.3.0" or "off: jemalloc was not found"
const char *feature_state_text(Arena *arena, const FeatureState *state);
// The CPU flags, split into arguments.
bool selection_cpu_flags(Arena *arena, Ranked cpu_flags, Strs *flags, Error *error);
