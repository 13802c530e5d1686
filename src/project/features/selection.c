// Gathers wishes from the options, the variables, the saved answers and the presets that those name.
#include "project/features/selection.h"

#include "base/env.h"
#include "base/shell.h"
#include "host/settings.h"

#define SEPARATORS ", ;\t\r\n"

typedef struct {
    Arena *arena;
    FeatureSelection *selection;
    Error *error;
    Strs applied; // presets
} Reader;

bool selection_is_asked_for(Strs env, const Switches *switches) {
    for (const char *const *name = LIST("CUWELD_WITH", "CUWELD_WITHOUT", "CUWELD_CONFIG", "CUWELD_CPU_FLAGS");
         *name; name++)
        if (env_get(env, *name)) return true;
    return switches->with.count || switches->without.count || switches->presets.count || switches->cpu_flags;
}

FeatureState *selection_state(Arena *arena, const FeatureSelection *selection, const char *name) {
    const Feature *feature = feature_named(arena, selection->catalog, name);
    return feature ? &selection->states.items[feature - selection->catalog->features.items] : NULL;
}

void selection_wish(FeatureState *state, Wish wish, ChoiceRank rank, const char *origin) {
    if (rank < state->rank) return;
    state->wish = wish;
    state->rank = rank;
    state->origin = origin;
}

void ranked_offer(Ranked *ranked, const char *value, const char *origin, ChoiceRank rank) {
    if (value && rank >= ranked->rank) *ranked = (Ranked){value, origin, rank};
}

// A project may have dropped what was saved, and a variable may be meant for some project's build.
static bool may_be_unknown(Reader *self, const char *kind, const char *name, ChoiceRank rank,
                           const char *origin) {
    const FeatureCatalog *catalog = self->selection->catalog;
    if (rank > RANK_VARIABLE || (rank > RANK_SAVED && catalog->of_project)) return false;
    if (!catalog->beside_project)
        strs_add_format(self->arena, &self->selection->notes, "ignoring '%s' from %s, which is not a %s here",
                        name, origin, kind);
    return true;
}

static bool wish_for(Reader *self, Strs names, Wish wish, ChoiceRank rank, const char *origin) {
    EACH(i, names) {
        FeatureState *state = selection_state(self->arena, self->selection, names.items[i]);
        if (!state && may_be_unknown(self, "feature", names.items[i], rank, origin)) continue;
        if (!state) return feature_unknown(self->selection->catalog, names.items[i], origin, self->error);
        if (state->rank == rank && rank > RANK_SAVED && rank_is_direct(rank) && state->wish != wish)
            return fail(self->error, ERR_USAGE, "%s is in both %s and %s", names.items[i], state->origin,
                        origin);
        selection_wish(state, wish, rank, origin);
    }
    return true;
}

static bool apply_presets(Reader *self, Strs names, ChoiceRank rank, const char *origin) {
    FeatureSelection *selection = self->selection;
    EACH(i, names) {
        const Preset *preset = preset_named(self->arena, selection->catalog, names.items[i]);
        if (!preset) return preset_unknown(selection->catalog, names.items[i], origin, self->error);
        if (strs_contain(self->applied, preset->name)) continue;
        strs_add(self->arena, &self->applied, preset->name);
        const char *own = str_format(self->arena, "the preset %s", preset->name);
        if (!apply_presets(self, preset->presets, rank, own) ||
            !wish_for(self, preset->with, WISH_ON, rank, own) ||
            !wish_for(self, preset->without, WISH_OFF, rank, own))
            return false;
        ranked_offer(&selection->arch, preset->arch, own, rank);
        ranked_offer(&selection->cpu_flags, preset->cpu_flags, own, rank);
        selection->debug |= preset->debug;
        selection->lineinfo |= preset->lineinfo;
        selection->links_statically |= preset->links_statically;
        extras_extend(self->arena, &selection->extras, &preset->extras);
    }
    return true;
}

static const char *joined(Arena *arena, Strs items) {
    return items.count ? strs_join(arena, items, ",") : NULL;
}

// A list of presets replaces those of lower rank, so "none" clears them.
static bool read_presets(Reader *self, const Machine *machine, Preferences saved, const Switches *switches) {
    Arena *arena = self->arena;
    FeatureSelection *selection = self->selection;
    Preference kept = preference_for(saved, "config");
    Ranked list = {0};
    ranked_offer(&list, kept.value, kept.origin, RANK_SAVED_PRESET);
    ranked_offer(&list, setting_get(arena, machine, "CUWELD_CONFIG"), "CUWELD_CONFIG", RANK_VARIABLE_PRESET);
    ranked_offer(&list, joined(arena, switches->presets), "--config", RANK_OPTION_PRESET);
    Strs names = str_split(arena, list.value, SEPARATORS);
    EACH(i, names) {
        const Preset *preset = preset_named(arena, selection->catalog, names.items[i]);
        if (!preset && (str_equal(names.items[i], "none") ||
                        may_be_unknown(self, "preset", names.items[i], list.rank, list.origin)))
            continue;
        strs_add_new(arena, &selection->presets, preset ? preset->name : names.items[i]);
    }
    return apply_presets(self, selection->presets, list.rank, list.origin);
}

static bool read_saved_features(Reader *self, Preferences saved) {
    EACH(i, saved) {
        Preference line = saved.items[i];
        const char *name = str_after(line.key, SAVED_FEATURE_PREFIX);
        Wish wish;
        if (name && !wish_read(self->arena, line.value, &wish)) {
            fail(self->error, ERR_CONFIG_INVALID, "%s is '%s'", line.origin, line.value);
            return error_hint(self->error, "write on, off or auto");
        }
        if (name && !wish_for(self, (Strs){&name, 1, 1}, wish, RANK_SAVED, line.origin)) return false;
    }
    return true;
}

static bool wish_for_list(Reader *self, const char *list, Wish wish, ChoiceRank rank, const char *origin) {
    return wish_for(self, str_split(self->arena, list, SEPARATORS), wish, rank, origin);
}

bool selection_read(Arena *arena, const Machine *machine, const FeatureCatalog *catalog, Preferences saved,
                    const Switches *switches, FeatureSelection *selection, Error *error) {
    *selection = (FeatureSelection){.catalog = catalog};
    EACH(i, catalog->features) {
        const Feature *feature = &catalog->features.items[i];
        PUSH(arena, &selection->states, (FeatureState){.feature = feature, .wish = feature->wish});
    }
    Preference cpu_flags = preference_for(saved, "cpu_flags");
    ranked_offer(&selection->cpu_flags, cpu_flags.value, cpu_flags.origin, RANK_SAVED);
    ranked_offer(&selection->cpu_flags, setting_get(arena, machine, "CUWELD_CPU_FLAGS"), "CUWELD_CPU_FLAGS",
                 RANK_VARIABLE);
    ranked_offer(&selection->cpu_flags, switches->cpu_flags, "--cpu-flags", RANK_OPTION);
    Reader self = {.arena = arena, .selection = selection, .error = error};
    const char *with = setting_get(arena, machine, "CUWELD_WITH"),
               *without = setting_get(arena, machine, "CUWELD_WITHOUT");
    return read_presets(&self, machine, saved, switches) && read_saved_features(&self, saved) &&
           wish_for_list(&self, with, WISH_ON, RANK_VARIABLE, "CUWELD_WITH") &&
           wish_for_list(&self, without, WISH_OFF, RANK_VARIABLE, "CUWELD_WITHOUT") &&
           wish_for_list(&self, joined(arena, switches->with), WISH_ON, RANK_OPTION, "--with") &&
           wish_for_list(&self, joined(arena, switches->without), WISH_OFF, RANK_OPTION, "--without");
}

bool selection_cpu_flags(Arena *arena, Ranked cpu_flags, Strs *flags, Error *error) {
    if (!cpu_flags.value || str_equal(str_lower(arena, cpu_flags.value), "none")) return true;
    size_t first = flags->count;
    bool closed = shell_split(arena, cpu_flags.value, flags);
    if (closed && (flags->count == first || flags->items[first][0] == '-')) return true;
    fail(error, ERR_CONFIG_INVALID, "%s is %s, which %s", cpu_flags.origin, cpu_flags.value,
         closed ? "is not a compiler's flag" : "has a quote that is not closed");
    return error_hint(error, "write it like -march=native or -march=x86-64-v3, or none");
}
