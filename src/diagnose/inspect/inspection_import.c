// Whether a binary would load: its processor, its name, its libraries and their versions, and its symbols.
#include "diagnose/inspect/inspection.h"

#include "base/path.h"
#include "base/shell.h"
#include "diagnose/unresolved.h"
#include "host/folders.h"
#include "loader/wheel_rules.h"
#include "os/system.h"

const char *module_file_tag(Arena *arena, const char *name) {
    const char *dot = strchr(path_stem(arena, name), '.');
    return dot && str_starts_any(dot + 1, LIST("cp", "abi3", "pypy")) ? dot + 1 : NULL;
}

bool module_file_fits(Arena *arena, const Python *python, const char *name) {
    const char *tag = module_file_tag(arena, name);
    return !tag || str_ends(name, python->module_suffix) ||
           (str_equal(tag, "abi3") && !strstr(python->module_suffix, "t-"));
}

static const Subject *in_wheel(const Inspection *self, const char *file_name) {
    EACH(i, self->subjects) {
        if (str_equal(str_lower(self->arena, path_name(self->subjects.items[i].name)),
                      str_lower(self->arena, file_name)))
            return &self->subjects.items[i];
    }
    return NULL;
}

static void note_windows_libraries(Inspection *self, const Subject *subject) {
    Strs names = {0};
    EACH(i, subject->contents.needed) {
        const char *name = subject->contents.needed.items[i], *lower = str_lower(self->arena, name);
        bool of_cuda =
            str_starts_any(lower, LIST("cu", "npp", "nvrtc", "nvjpeg", "nvjitlink")) && strstr(lower, "64_");
        if (of_cuda && !in_wheel(self, name)) strs_add(self->arena, &names, name);
    }
    if (names.count)
        inspection_note(self,
                        "on Windows, Python does not search PATH for %s: call os.add_dll_directory on the "
                        "toolkit's bin folder before the import",
                        strs_join(self->arena, names, ", "));
}

static bool judge_platform(Inspection *self, const Subject *subject) {
    const Contents *contents = &subject->contents;
    if (contents->for_windows == ON_WINDOWS && str_equal(contents->cpu, os_cpu_name())) return true;
    if (contents->for_windows && !ON_WINDOWS) note_windows_libraries(self, subject);
    inspection_object(self, STAGE_IMPORT,
                      (Finding){.code = ERR_WHEEL_UNSUPPORTED,
                                .remedy = "get a build for this system, or build from source"},
                      "it is for %s on %s, and this is " SYSTEM_NAME " on %s",
                      contents->for_windows ? "Windows" : "Linux", contents->cpu, os_cpu_name());
    return false;
}

// False if Python would not look at the file.
static bool judge_name(Inspection *self, const Subject *subject) {
    Arena *arena = self->arena;
    const char *file = path_name(subject->name), *stem = str_slice(arena, file, strcspn(file, ".")),
               *tag = module_file_tag(arena, file), *suffix = self->python->module_suffix;
    Strs modules = subject->contents.modules;
    if (!modules.count || (!tag && str_starts(file, "lib"))) return true;
    if (!module_file_fits(arena, self->python, file)) {
        if (!self->is_wheel || !in_wheel(self, str_format(arena, "%s%s", stem, suffix)))
            inspection_object(
                self, STAGE_IMPORT,
                (Finding){.code = ERR_ABI_MISMATCH,
                          .remedy =
                              "use the Python that it was built for, or rebuild it; renaming does not help"},
                "%s is for %s, and this Python imports only files that end in %s", subject->name, tag,
                suffix);
        return false;
    }
    if (!strs_contain(modules, stem) && !str_equal(stem, "__init__"))
        inspection_object(self, STAGE_IMPORT,
                          (Finding){.code = ERR_MODULE_NAME,
                                    .remedy = str_format(arena, "name the file %s%s", modules.items[0],
                                                         file + strlen(stem))},
                          "%s defines the module %s, not %s", subject->name, modules.items[0], stem);
    return true;
}

// Whether installing the wheel also installs this. Extras are not installed unless asked for.
static bool wheel_requires(const Inspection *self, const char *distribution) {
    Strs requirements = fact_all(self->arena, self->wheel, "requires");
    EACH(i, requirements) {
        const char *text = str_replace(self->arena, str_lower(self->arena, requirements.items[i]), "_", "-");
        if (str_starts(text, distribution) && !strstr(text, "extra ") && !strstr(text, "extra=")) return true;
    }
    return false;
}

static const char *distribution_with(const Inspection *self, const char *library) {
    NvidiaWheel wheel;
    if (is_torch_library(library)) return "torch";
    if (!nvidia_wheel_with(self->arena, library, 0, &wheel)) return NULL;
    if (wheel.torch_loads_it && !self->torch && wheel_requires(self, "torch")) return "torch";
    if (wheel_requires(self, "cuda-toolkit")) return "cuda-toolkit";
    return str_replace(self->arena, wheel.distribution, "-cu0", "");
}

static Finding explain_absence(Inspection *self, const Subject *subject, const char *library) {
    Arena *arena = self->arena;
    Finding finding = {.code = ERR_RUNTIME_LIBRARY_MISSING};
    if (is_torch_library(library)) {
        finding.cause = !self->torch ? "it is torch's, and torch is not installed"
                                     : "the installed torch was built without it";
        finding.remedy =
            self->torch ? "install a torch with CUDA" : "install the torch that the binary was built for";
        return finding;
    }
    finding = inspection_recall(self, str_format(arena, "%s: cannot open shared object file", library));
    const char *number = str_after(library, "libcudart.so.");
    int cuda = number ? leading_number(number, NULL) : subject->contents.cuda / 10;
    if (!cuda) cuda = leading_number(str_after(library, "libcublas.so."), NULL);
    EACH(i, self->python->search_path) {
        Strs found = paths_matching(arena, self->python->search_path.items[i],
                                    str_format(arena, "nvidia/*/lib/%s", library));
        if (!found.count) continue;
        finding.cause = "NVIDIA's wheel has it, in a folder that the binary's run path does not name";
        finding.remedy =
            str_format(arena, "run `%s`",
                       shell_prepend_command(arena, "LD_LIBRARY_PATH", path_parent(arena, found.items[0])));
        return finding;
    }
    NvidiaWheel wheel;
    if (cuda && nvidia_wheel_with(arena, library, cuda, &wheel) && !str_starts(finding.remedy, "run `"))
        finding.remedy =
            str_format(arena, "%s; or run `pip install '%s'` and put its folder %s on LD_LIBRARY_PATH",
                       finding.remedy, wheel.requirement, wheel.folder);
    return finding;
}

// A wheel's other libraries may be plugins that are seldom loaded, so only its modules can fail it.
static bool is_optional(const Inspection *self, const Subject *subject) {
    if (!self->is_wheel || subject->contents.modules.count) return false;
    EACH(i, self->subjects) {
        if (self->subjects.items[i].contents.modules.count) return true;
    }
    return false;
}

bool inspection_excuses_absence(Inspection *self, const Subject *subject, const char *library,
                                const char *user) {
    const char *distribution = distribution_with(self, library);
    bool installed = str_equal(distribution, "torch") && self->torch;
    if (distribution && !installed && wheel_requires(self, distribution)) {
        inspection_answer(self, STAGE_IMPORT, ANSWER_UNKNOWN);
        inspection_note(self, "it needs libraries of %s, which is not installed yet and which pip would add",
                        distribution);
        return true;
    }
    if (!is_optional(self, subject)) return false;
    inspection_note(self, "%s needs %s, which is not found; that matters only if it is loaded", user,
                    library);
    return true;
}

static void judge_absences(Inspection *self, const Subject *subject, const Loader *loader) {
    Strs seen = {0};
    EACH(i, loader->absent) {
        Absent absent = loader->absent.items[i];
        if (strs_contain(seen, absent.name)) continue;
        strs_add(self->arena, &seen, absent.name);
        const char *user = path_name(absent.needed_by->path);
        if (!inspection_excuses_absence(self, subject, absent.name, user))
            inspection_object(self, STAGE_IMPORT,
                              explain_absence(self, subject, str_copy(self->arena, absent.name)),
                              "%s needs %s, which is not found", user, absent.name);
    }
}

static const char *newest_version(const Loaded *library, const char *like) {
    size_t length = strcspn(like, "0123456789");
    const char *newest = NULL;
    EACH(i, library->dynamic.versions_defined) {
        const char *name = library->dynamic.versions_defined.items[i];
        if (strncmp(name, like, length) == 0 && is_digit(name[length]) &&
            (!newest || version_compare(version_of(name + length), version_of(newest + length)) > 0))
            newest = name;
    }
    return newest ? newest : "none";
}

static Finding explain_version(Inspection *self, const char *version) {
    Finding finding = inspection_recall(self, str_format(self->arena, "version `%s' not found", version));
    if (finding.code == ERR_RUNTIME_LIBRARY_TOO_OLD) return finding;
    return (Finding){.code = ERR_RUNTIME_LIBRARY_TOO_OLD,
                     .remedy = error_code_remedy(ERR_RUNTIME_LIBRARY_TOO_OLD)};
}

// Of the libraries from `first` on, which are those that the subject brought in.
static bool judge_versions(Inspection *self, const Loader *loader, size_t first) {
    for (size_t i = first; i < loader->loaded.count; i++) {
        const Loaded *user = loader->loaded.items[i];
        EACH(j, user->dynamic.versions_needed) {
            VersionNeed need = user->dynamic.versions_needed.items[j];
            const Loaded *library = loader_library(loader, need.library);
            if (!library || !library->dynamic.versions_defined.count ||
                strs_contain(library->dynamic.versions_defined, need.name))
                continue;
            inspection_object(self, STAGE_IMPORT, explain_version(self, need.name),
                              "%s needs %s, and the newest in %s is %s", path_name(user->path), need.name,
                              library->path, newest_version(library, need.name));
            return false;
        }
    }
    return true;
}

static void judge_other_glibc(Inspection *self, const Subject *subject) {
    const char *floor = version_floor(&subject->contents, "GLIBC_");
    if (self->glibc && release_compare(version_of(floor), inspection_glibc(self)) > 0)
        inspection_object(self, STAGE_IMPORT,
                          explain_version(self, str_format(self->arena, "GLIBC_%s", floor)),
                          "%s needs glibc %s, and the system has %s", subject->name, floor, self->glibc);
    else if (self->glibc && manylinux_floor(&subject->contents) > inspection_glibc(self).minor)
        inspection_note(self, "%s needs a newer libstdc++ than most systems with glibc %s have",
                        subject->name, self->glibc);
}

static void judge_symbols(Inspection *self, const Subject *subject, const Loader *loader) {
    Arena *arena = self->arena;
    if (is_optional(self, subject)) return;
    Unresolved unresolved = unresolved_symbols(loader, subject->contents.imports, self->torch, &self->needs);
    if (!unresolved.count) return;
    const char *others = unresolved_others(arena, &unresolved);
    if (others) unresolved.finding.cause = str_format(arena, "%s\n%s", unresolved.finding.cause, others);
    inspection_object(self, STAGE_IMPORT, unresolved.finding, "%s uses %s, which is undefined", subject->name,
                      unresolved.names.items[0]);
}

static Loader load(Inspection *self, const Subject *subject, bool after_torch, size_t *first) {
    Loader loader = {.arena = self->arena,
                     .machine = self->machine,
                     .unpacked = self->unpacked,
                     .sites = self->python->search_path};
    strs_extend(self->arena, &loader.last_resorts, self->own_folders);
    // A package can load its own libraries before its modules, wherever they lie in it.
    for (size_t i = 0; self->is_wheel && i < self->subjects.count; i++)
        strs_add_new(self->arena, &loader.last_resorts,
                     path_parent(self->arena, self->subjects.items[i].path));
    if (subject->contents.is_library) loader_add_python(&loader, self->python);
    if (after_torch) loader_add_torch(&loader, self->torch);
    *first = loader.loaded.count;
    loader_add(&loader, subject->path);
    return loader;
}

static bool needs_torch(const Inspection *self, const Subject *subject, const Loader *loader) {
    if (!self->torch || !subject->contents.is_library) return false;
    EACH(i, loader->absent) {
        if (is_torch_library(loader->absent.items[i].name)) return true;
    }
    const Loaded *c10 = loader_library(loader, "libc10.so");
    return c10 ? !self->unpacked || !path_below(c10->path, self->unpacked) : wheel_requires(self, "torch");
}

void judge_import(Inspection *self, const Subject *subject) {
    inspection_answer(self, STAGE_IMPORT, ANSWER_YES);
    if (subject->contents.only_kernels || !judge_platform(self, subject) || !judge_name(self, subject))
        return;
    if (ON_WINDOWS) {
        judge_dlls(self, subject);
        return;
    }
    judge_other_glibc(self, subject);
    size_t first;
    Loader loader = load(self, subject, false, &first);
    if (needs_torch(self, subject, &loader)) {
        if (loader.absent.count)
            inspection_note(self, "`import torch` must come first, since only that loads torch's libraries");
        loader_close(&loader);
        loader = load(self, subject, true, &first);
    }
    judge_absences(self, subject, &loader);
    if (judge_versions(self, &loader, first) && !loader.absent.count) judge_symbols(self, subject, &loader);
    loader_close(&loader);
}
