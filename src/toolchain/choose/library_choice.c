#include "toolchain/choose/library_choice.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/folders.h"
#include "host/settings.h"
#include "os/files.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/find/toolkit.h"

Pin library_choice(Discovery *discovery, const char *name) {
    const LibraryKind *kind = library_kind(name);
    Arena *arena = discovery->arena;
    Pin pin = {.origin = "--cudnn",
               .value = str_equal(kind->name, "cudnn") ? setting_text(arena, discovery->needs->cudnn) : NULL};
    Strs variables = str_split(arena, kind->variables, " ");
    for (size_t i = 0; i < variables.count && !pin.value; i++)
        pin =
            (Pin){.origin = variables.items[i],
                  .value = choice_variable(arena, discovery->machine, discovery->needs, variables.items[i])};
    if (!pin.value) pin = choice_preferred(discovery->needs, str_lower(arena, kind->title));
    if (pin.value && !os_is_folder(setting_path(arena, discovery->machine, pin.value)))
        pin.version_parts = version_read(pin.value + (*pin.value == 'v'), &pin.version);
    return pin.value ? pin : (Pin){0};
}

CudaLibraries libraries_find(Discovery *discovery, const Toolkit *toolkit, const char *name) {
    discovery_python(discovery);
    return libraries_search(discovery->arena, discovery->machine, library_kind(name),
                            library_choice(discovery, name), toolkit, discovery->inventory.python);
}

const char *library_objection(Discovery *discovery, const Toolkit *toolkit, const CudaLibrary *library) {
    const LibraryKind *kind = library_kind(library->name);
    Pin pin = library_choice(discovery, kind->name);
    if (pin.origin && !(pin.version_parts ? pin_admits_version(&pin, library->version) : library->named))
        return str_format(discovery->arena, "%s is %s", pin.origin, pin.value);
    if (!toolkit || strs_contain(toolkit->include_dirs, library->include_dir)) return NULL;
    if (library->cuda && library->cuda != toolkit->version.major)
        return str_format(discovery->arena, "it is for CUDA %d, not CUDA %d", library->cuda,
                          toolkit->version.major);
    return kind->in_toolkit && !library->cuda ? "it is from an unknown toolkit" : NULL;
}

const CudaLibrary *library_choose(Discovery *discovery, const Toolkit *toolkit, const char *name) {
    CudaLibraries found = libraries_find(discovery, toolkit, name);
    EACH(i, found) {
        if (!library_objection(discovery, toolkit, &found.items[i])) return &found.items[i];
    }
    return NULL;
}

// A folder that also holds another toolkit's or the C library's headers must not be searched, so the
// library's own are copied out. Links would not do: a quoted #include looks beside the real file.
const char *library_headers_folder(Discovery *discovery, const Toolkit *toolkit, const CudaLibrary *library) {
    Arena *arena = discovery->arena;
    Version runtime = runtime_headers_version(arena, library->include_dir);
    bool shared = runtime.major && toolkit && release_compare(runtime, toolkit->version) != 0;
    for (const char *const *name = LIST("stdio.h", "sys/types.h"); *name; name++)
        shared |= os_is_file(path_join(arena, library->include_dir, *name));
    if (!shared) return library->include_dir;
    Strs headers = paths_matching(arena, library->include_dir,
                                  str_format(arena, "%s*.h", library_kind(library->name)->prefix));
    Hasher key = cache_key("library headers");
    EACH(i, headers) hash_stamp(&key, headers.items[i]);
    const char *folder = cache_named_path(arena, &discovery->machine->cache, hash_end(&key), "include");
    EACH(i, headers) {
        const char *copy = path_join(arena, folder, path_name(headers.items[i]));
        Bytes content;
        if (!os_is_file(copy) && os_read_file(arena, headers.items[i], &content))
            cache_put_named(arena, copy, content, false);
    }
    return folder;
}

static const char *remedy_on_windows(Arena *arena, const Toolkit *toolkit, const LibraryKind *kind) {
    if (str_equal(kind->name, "nccl")) return "NCCL does not exist for Windows; build in WSL";
    const char *whole = str_format(arena, "install %s with NVIDIA's installer", kind->title);
    if (!kind->in_toolkit || !can_install(&WINDOWS_PLATFORM, toolkit->version)) return whole;
    return str_format(arena,
                      "%s; or, for its headers alone, run `cuweld toolchain install --cuda %s --library %s`",
                      whole, release_text(arena, toolkit->version), kind->prefix);
}

const char *missing_library_remedy(const Discovery *discovery, const Toolkit *toolkit, const char *name) {
    Arena *arena = discovery->arena;
    const Python *python = discovery->inventory.python;
    const LibraryKind *kind = library_kind(name);
    if (!kind) return NULL;
    if (str_equal(name, "mpi")) return "install Open MPI or MPICH with its headers, or set MPI_HOME";
    if (str_equal(name, "nvinfer"))
        return "install the package libnvinfer-dev from NVIDIA's repository, or set TENSORRT_HOME";
    if (!toolkit) return "run `cuweld doctor --fix`";
    if (discovery->platform->uses_msvc) return remedy_on_windows(arena, toolkit, kind);
    if (toolkit->version.major < 12)
        return str_format(arena, "run `%s -m pip install nvidia-%s%s-cu%d`",
                          python ? shell_quote(arena, python->executable) : "python3",
                          str_equal(name, "nvrtc") ? "cuda-" : "", kind->prefix, toolkit->version.major);
    return str_format(arena, "run `cuweld toolchain install --cuda %s --library %s`",
                      release_text(arena, toolkit->version), kind->prefix);
}

static bool has_header(Arena *arena, const Toolkit *toolkit, const LibraryKind *kind) {
    for (size_t i = 0; toolkit && i < toolkit->include_dirs.count; i++)
        if (os_is_file(path_join(arena, toolkit->include_dirs.items[i], kind->header))) return true;
    return false;
}

Strs libraries_missing_for_torch(Discovery *discovery, const Toolkit *toolkit) {
    Strs missing = {0};
    for (const char *const *name = TORCH_LIBRARIES; *name; name++)
        if (!has_header(discovery->arena, toolkit, library_kind(*name)) &&
            !library_choose(discovery, toolkit, *name))
            strs_add(discovery->arena, &missing, *name);
    return missing;
}

// A distribution's toolkit in /usr/include would silently stand in for a part that the chosen one lacks.
static bool check_no_stand_in(Discovery *discovery, Toolchain *toolchain, const LibraryKind *kind,
                              bool linked, Error *error) {
    Arena *arena = discovery->arena;
    const Toolkit *toolkit = toolchain->toolkit;
    for (size_t i = 0; toolkit && kind->in_toolkit && i < toolchain->host->include_dirs.count; i++) {
        const char *folder = toolchain->host->include_dirs.items[i];
        if (!os_is_file(path_join(arena, folder, kind->header))) continue;
        int other = runtime_headers_version(arena, folder).major;
        if (!other || other == toolkit->version.major) return true;
        const char *text =
            str_format(arena, "CUDA %s has no %s, and the %s in %s is from CUDA %d",
                       release_text(arena, toolkit->version), kind->title, kind->header, folder, other);
        const char *remedy = missing_library_remedy(discovery, toolkit, kind->name);
        if (!linked) {
            strs_add_format(arena, &toolchain->notes, "%s; if the sources include it, %s", text, remedy);
            return true;
        }
        fail(error, ERR_LIBRARY_NOT_FOUND, "%s", text);
        return error_hint(error, "%s", remedy);
    }
    return true;
}

static bool fail_to_find(Discovery *discovery, const Toolkit *toolkit, const LibraryKind *kind,
                         const Pin *pin, Error *error) {
    Arena *arena = discovery->arena;
    fail(error, ERR_LIBRARY_NOT_FOUND, "%s is %s, and no such %s can be used", pin->origin, pin->value,
         kind->title);
    error_hint(error, "%s", missing_library_remedy(discovery, toolkit, kind->name));
    if (pin->version_parts && toolkit && str_in(kind->name, INSTALLABLE_LIBRARIES))
        error_hint(error, "name its folder, or run `pip install 'nvidia-%s-cu%d==%s.*'`", kind->name,
                   toolkit->version.major, pin->value + (*pin->value == 'v'));
    CudaLibraries found = libraries_find(discovery, toolkit, kind->name);
    for (size_t i = found.count; i--;) {
        const CudaLibrary *library = &found.items[i];
        if (!toolkit || !library->cuda || library->cuda == toolkit->version.major)
            error_hint(error, "%s to use %s %s in %s", undo_setting(arena, pin->origin), kind->title,
                       version_text(arena, library->version), library->include_dir);
    }
    EACH(i, found) {
        if (found.items[i].named)
            error_cause(error, "%s: %s", found.items[i].include_dir,
                        library_objection(discovery, toolkit, &found.items[i]));
    }
    if (!pin->version_parts && !error->causes.count)
        error_cause(error, "it must hold both %s and %s%s%s", kind->header,
                    discovery->platform->library_prefix, kind->name,
                    discovery->platform->link_library_suffix);
    return false;
}

// One that is not found may still be on a path that the user gave, so the compiler has the last word.
static bool add_library(Discovery *discovery, Toolchain *toolchain, const LibraryKind *kind, bool linked,
                        Error *error) {
    Arena *arena = discovery->arena;
    const Toolkit *toolkit = toolchain->toolkit;
    Pin pin = library_choice(discovery, kind->name);
    if (!pin.origin && has_header(arena, toolkit, kind)) return true;
    const CudaLibrary *library = library_choose(discovery, toolkit, kind->name);
    if (!library && pin.origin) return fail_to_find(discovery, toolkit, kind, &pin, error);
    if (!library) return check_no_stand_in(discovery, toolchain, kind, linked, error);
    if (toolkit && strs_contain(toolkit->include_dirs, library->include_dir)) return true;
    strs_add_new(arena, &toolchain->library_include_dirs,
                 library_headers_folder(discovery, toolkit, library));
    if (!linked) return true;
    strs_add_new(arena, &toolchain->library_dirs, path_parent(arena, library->file));
    strs_add(arena, &toolchain->library_files, library->file);
    return true;
}

bool libraries_add(Discovery *discovery, Toolchain *toolchain, Error *error) {
    Strs linked = discovery->needs->libraries, names = {0};
    strs_extend(discovery->arena, &names, linked);
    if (discovery->needs->cudnn) strs_add(discovery->arena, &names, "cudnn");
    if (toolchain->torch && toolchain->toolkit) strs_add_list(discovery->arena, &names, TORCH_LIBRARIES);
    // cuSOLVER's headers include these two.
    if (strs_contain(linked, "cusolver")) STRS_ADD(discovery->arena, &names, "cublas", "cusparse");
    EACH(i, names) {
        const LibraryKind *kind = library_kind(names.items[i]);
        if (kind && !add_library(discovery, toolchain, kind, i < linked.count || !kind->in_toolkit, error))
            return false;
    }
    return true;
}
