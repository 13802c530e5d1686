#include "compile/precompiled.h"

#include "base/path.h"
#include "os/files.h"
#include "source/lookups.h"

enum { DEEPEST_CHAIN = 8 };

// Returns the header, or NULL if it is not the user's.
static const char *search(Arena *arena, const char *name, const char *home, const FlagEffects *effects,
                          const Plan *plan, bool *precompiled) {
    for (size_t i = 0; i <= effects->include_dirs.count; i++) {
        const char *path = path_join(arena, i ? effects->include_dirs.items[i - 1] : home, name);
        if (is_library_header(arena, plan->narrowable_dirs, path)) continue;
        for (const char *const *suffix = PRECOMPILED_SUFFIXES; *suffix; suffix++)
            *precompiled |= os_file_info(str_format(arena, "%s%s", path, *suffix)).kind != FILE_MISSING;
        if (os_is_file(path)) return path;
    }
    return NULL;
}

// Only a header that comes before any code can be precompiled.
bool may_use_precompiled_header(Arena *arena, const char *source, const FlagEffects *effects,
                                const Plan *plan) {
    bool precompiled = false;
    Strs starts = {0};
    strs_add(arena, &starts, source);
    EACH(i, effects->forced_includes)
        strs_add(arena, &starts,
                 search(arena, effects->forced_includes.items[i], plan->cwd, effects, plan, &precompiled));
    Arena *scratch = arena_new();
    EACH(i, starts) {
        const char *file = starts.items[i];
        for (int depth = 0; file && depth < DEEPEST_CHAIN; depth++) {
            Bytes text = {"", 0};
            Strs names = {0};
            os_read_file(scratch, file, &text);
            add_included_names(scratch, text, &names);
            file = names.count ? search(scratch, names.items[0], path_parent(scratch, file), effects, plan,
                                        &precompiled)
                               : NULL;
        }
    }
    arena_free(scratch);
    return precompiled;
}
