#include "driver/overwrite.h"

#include "base/path.h"
#include "exec/manifest.h"

static Strs named_inputs(Arena *arena, const Built *built) {
    Strs paths = {0};
    strs_extend(arena, &paths, built->request.sources);
    EACH(i, built->inputs.sources) strs_add(arena, &paths, built->inputs.sources.items[i].path);
    strs_extend(arena, &paths, built->inputs.included_files);
    if (built->request.features.project) strs_add(arena, &paths, built->request.features.project);
    return paths;
}

static bool check_not_named_input(Arena *arena, const Machine *machine, const Built *built, const char *path,
                                  Error *error) {
    FileInfo output = path ? os_file_info(path_absolute(arena, machine->cwd, path)) : (FileInfo){0};
    Strs inputs = output.kind == FILE_REGULAR ? named_inputs(arena, built) : (Strs){0};
    EACH(i, inputs) {
        if (is_same_file(output, os_file_info(path_absolute(arena, machine->cwd, inputs.items[i]))))
            return refuse_to_overwrite(path, error);
    }
    return true;
}

bool check_outputs(Arena *arena, const Machine *machine, const Built *built, const char *const *paths,
                   size_t count, Error *error) {
    for (size_t i = 0; i < count; i++)
        if (!check_not_named_input(arena, machine, built, paths[i], error)) return false;
    const char *folder = built->plan.keep_dir;
    for (size_t i = 0; folder && i < built->plan.units.count; i++) {
        const char *source = built->plan.units.items[i].source;
        for (const char *const *suffix = LIST(".i", ".ii", ".s", ".o", ".ptx", ".cubin", ".fatbin"); *suffix;
             suffix++) {
            const char *path = str_format(arena, "%s/%s%s", folder, path_stem(arena, source), *suffix);
            if (!str_ends(source, *suffix) && !check_not_named_input(arena, machine, built, path, error))
                return false;
        }
    }
    return true;
}

bool check_not_read(Arena *arena, const Plan *plan, const Outcome *outcome, const char *path, Error *error) {
    return !manifest_names_file(arena, plan->source_root, outcome->manifest, path) ||
           refuse_to_overwrite(path, error);
}
