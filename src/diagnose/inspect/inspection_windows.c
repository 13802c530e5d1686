// Whether a binary would load on Windows: its DLLs, and the functions that it takes from them.
#include "diagnose/inspect/inspection.h"

#include "base/path.h"
#include "host/folders.h"
#include "host/settings.h"
#include "loader/dlls.h"
#include "loader/loader.h"

// Where CUDA's DLLs are on this machine. A wheel that cuweld built looks there by itself.
static Strs cuda_folders(Inspection *self) {
    Arena *arena = self->arena;
    Strs folders = {0};
    Strs sites = self->python->search_path;
    EACH(i, sites)
        strs_extend(arena, &folders,
                    paths_matching_any(arena, sites.items[i], LIST("nvidia/*/bin", "nvidia/*/bin/x*")));
    EACH(i, self->machine->env) {
        const char *entry = self->machine->env.items[i], *equals = strchr(entry, '=');
        if (!equals || !equals[1] || (!path_after(entry, "CUDA_PATH") && !path_after(entry, "CUDA_HOME=")))
            continue;
        const char *root = setting_path(arena, self->machine, equals + 1);
        strs_extend(arena, &folders, paths_matching_any(arena, root, LIST("bin", "bin/x*")));
    }
    return folders;
}

static DllSearch search_as_python(Inspection *self, const Subject *subject, Strs last_resorts) {
    Arena *arena = self->arena;
    DllSearch search = {.arena = arena, .last_resorts = last_resorts};
    strs_add(arena, &search.folders, self->python->base_prefix);
    // conda's Python adds this one.
    strs_extend(arena, &search.folders, paths_matching(arena, self->python->base_prefix, "Library/bin"));
    if (self->torch) strs_add(arena, &search.folders, self->torch->library_dir);
    // A package can load its own libraries before its modules, wherever they lie in it.
    for (size_t i = 0; self->is_wheel && i < self->subjects.count; i++)
        strs_add_new(arena, &search.folders, path_parent(arena, self->subjects.items[i].path));
    if (fact_get(self->wheel, "built_for_cuda")) strs_extend(arena, &search.folders, cuda_folders(self));
    dll_search_add(&search, subject->path);
    return search;
}

static void judge_absence(Inspection *self, const Subject *subject, const DllSearch *search, const Dll *dll) {
    Arena *arena = self->arena;
    if (inspection_excuses_absence(self, subject, dll->name, path_name(dll->needed_by))) return;
    Strs places = {0}, all = dll_search_places(search, dll), elsewhere = cuda_folders(self);
    EACH(i, all)
        strs_add_new(arena, &places,
                     self->unpacked && path_below(all.items[i], self->unpacked) ? "the wheel" : all.items[i]);
    Finding finding = {.code = ERR_RUNTIME_LIBRARY_MISSING,
                       .cause = str_format(arena, "Python looks in %s", strs_join(arena, places, ", ")),
                       .remedy = dll_remedy(arena, dll->name)};
    strs_extend(arena, &elsewhere, setting_folders(arena, self->machine, "PATH"));
    DllSearch wider = search_as_python(self, subject, elsewhere);
    EACH(i, wider.dlls) {
        const Dll *found = &wider.dlls.items[i];
        if (found->path && path_equal(found->name, dll->name))
            finding.remedy = str_format(
                arena, "before the import, call os.add_dll_directory(\"%s\"); Python does not search PATH",
                path_parent(arena, found->path));
    }
    inspection_object(self, STAGE_IMPORT, finding, "%s needs %s, which is not found",
                      path_name(dll->needed_by), dll->name);
}

// What Windows reports as "The specified procedure could not be found".
static void judge_functions(Inspection *self, const Subject *subject, const Dll *dll) {
    Arena *arena = self->arena;
    const Contents *contents = &subject->contents;
    Map exported = {0};
    Strs exports = dll_exports(arena, dll->path);
    EACH(i, exports) map_add(arena, &exported, exports.items[i]);
    EACH(i, contents->imports) {
        const char *name = contents->imports.items[i];
        if (!path_equal(contents->import_libraries.items[i], dll->name) || map_get(&exported, name)) continue;
        Finding finding = {.code = is_torch_library(dll->name) ? ERR_ABI_MISMATCH : ERR_UNDEFINED_SYMBOL,
                           .cause =
                               str_format(arena, "it was built against another version of %s", dll->name),
                           .remedy = "rebuild it here, or install the version that it was built for"};
        inspection_object(self, STAGE_IMPORT, finding, "%s uses %s, which %s does not have", subject->name,
                          name, dll->path);
        return;
    }
}

void judge_dlls(Inspection *self, const Subject *subject) {
    Arena *arena = self->arena;
    const char *own = str_format(arena, "python3%d", self->python->version.minor);
    EACH(i, subject->contents.needed) {
        const char *name = str_lower(arena, subject->contents.needed.items[i]);
        if (!module_file_tag(arena, path_name(subject->name)) && str_starts(name, "python3") &&
            is_digit(name[strlen("python3")]) && !str_starts(name, own))
            inspection_object(self, STAGE_IMPORT,
                              (Finding){.code = ERR_ABI_MISMATCH,
                                        .remedy = "use the Python that it was built for, or rebuild it"},
                              "%s needs %s, and this is Python %s", subject->name, name,
                              release_text(arena, self->python->version));
    }
    DllSearch search = search_as_python(self, subject, (Strs){0});
    EACH(i, search.dlls) {
        const Dll *dll = &search.dlls.items[i];
        if (dll->delayed) continue;
        if (!dll->path)
            judge_absence(self, subject, &search, dll);
        else
            judge_functions(self, subject, dll);
        if (dll->path && self->torch && path_below(dll->path, self->torch->library_dir) &&
            !fact_get(self->wheel, "built_for_torch"))
            inspection_note(self, "`import torch` must come first, since only that loads torch's libraries");
    }
}
