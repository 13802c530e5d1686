#include "plan/inputs.h"

#include "base/map.h"
#include "base/path.h"
#include "host/settings.h"
#include "os/files.h"
#include "plan/installed.h"
#include "source/scan.h"
#include "source/source_limits.h"
#include "toolchain/find/driver.h"

// Stands for the module's name in sources written for torch's builder, which defines it.
#define NAME_MACRO "TORCH_EXTENSION_NAME"

typedef struct {
    Arena *arena;
    const Machine *machine;
    const Request *request;
    const BuilderRules *builder;
    Inputs *inputs;
    Error *error;
    Scan found;           // in all sources together
    Map listed, included; // the paths of the sources, and of what they include
} Reader;

static bool is_header(const char *path) {
    return str_in(path_suffix(path), LIST(".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc"));
}

static bool write_texts(Reader *self, Strs *paths) {
    Arena *arena = self->arena;
    const Request *request = self->request;
    Hasher hasher = hash_begin();
    EACH(i, request->texts)
        hash_field(&hasher, request->texts.items[i].name, request->texts.items[i].content);
    Digest key = hash_end(&hasher);
    EACH(i, request->texts) {
        SourceText text = request->texts.items[i];
        const char *path = request->text_dir ? path_absolute(arena, self->machine->cwd,
                                                             path_join(arena, request->text_dir, text.name))
                                             : cache_named_path(arena, &self->machine->cache, key, text.name);
        Bytes old;
        bool current = os_read_file(arena, path, &old) && old.size == text.content.size &&
                       memcmp(old.data, text.content.data, old.size) == 0;
        if (!current && !cache_put_named(arena, path, text.content, false))
            return fail(self->error, request->text_dir ? ERR_IO : ERR_CACHE_UNUSABLE, "cannot write %s: %s",
                        path, os_last_error(arena));
        if (!is_header(path)) strs_add(arena, paths, path);
    }
    return true;
}

static bool check_exists(Reader *self, const char *given, const char *path) {
    FileKind kind = os_file_info(path).kind;
    if (kind == FILE_REGULAR) return true;
    fail(self->error, ERR_SOURCE_NOT_FOUND, "%s %s", given,
         kind == FILE_MISSING  ? "does not exist"
         : kind == FILE_FOLDER ? "is a folder, not a source file"
                               : "is not a regular file");
    if (kind == FILE_FOLDER) return error_hint(self->error, "list the files to compile");
    if (strpbrk(given, "\n{;"))
        return error_hint(self->error, "for source code in a string, use load_source");
    if (strpbrk(given, "*?")) return error_hint(self->error, "patterns are not expanded: list the files");
    return path_is_absolute(given) ? false : error_cause(self->error, "looked in %s", self->machine->cwd);
}

static bool refuse_size(Reader *self, const char *path) {
    fail(self->error, ERR_TOO_LARGE, "%s is larger than %d MiB, the limit for a source file", path,
         LARGEST_SOURCE_MIB);
    return error_hint(self->error, "split it, or link its data as an object file");
}

static bool add_source(Reader *self, const char *given) {
    Arena *arena = self->arena;
    const char *path = path_absolute(arena, self->machine->cwd, given), *suffix = path_suffix(path);
    if (!check_exists(self, given, path)) return false;
    const Platform *platform = request_platform(self->request);
    Source source = {.path = path};
    if (is_cuda_source(self->builder, path)) {
        source.language = LANGUAGE_CUDA;
    } else if (path_is_cxx(path)) {
        source.language = LANGUAGE_CXX;
    } else if (str_equal(suffix, ".c")) {
        source.language =
            self->builder->c_is_cxx && !self->request->torch.without_ninja ? LANGUAGE_CXX : LANGUAGE_C;
    } else if (str_in(suffix, platform->assembly_suffixes)) {
        source.language = LANGUAGE_ASSEMBLY;
    } else if (str_in(suffix, platform->link_suffixes)) {
        strs_add_new(arena, &self->inputs->link_inputs, path);
        return true;
    } else {
        fail(self->error, ERR_SOURCE_UNKNOWN_TYPE, "%s is not a CUDA, C++ or C source file", given);
        return error_hint(self->error, is_header(path)
                                           ? "leave headers out: those that a source includes are tracked"
                                           : "sources end in .cu, .cpp, .cc, .cxx or .c");
    }
    if (is_too_large(os_file_info(path))) return refuse_size(self, given);
    if (map_add(arena, &self->listed, path_folded(arena, path))) PUSH(arena, &self->inputs->sources, source);
    return true;
}

static Strs all_flag_values(Reader *self, Option option) {
    return both_lists(self->arena, flags_values(self->arena, self->inputs->flags.host, option),
                      flags_values(self->arena, self->inputs->flags.cuda, option));
}

static Strs own_include_dirs(Reader *self) {
    Strs folders =
             both_lists(self->arena, self->inputs->include_dirs, all_flag_values(self, OPTION_INCLUDE_DIR)),
         own = {0};
    // The tools are not chosen yet, so their usual places stand in for their folders.
    Strs installed = {0};
    STRS_ADD(self->arena, &installed, "/usr/include", "/usr/lib", "/usr/lib64", "/usr/local/cuda");
    EACH(i, folders) {
        const char *folder =
            path_absolute(self->arena, flags_folder(self->machine, self->request), folders.items[i]);
        bool of_a_tool = os_is_file(path_join(self->arena, folder, "Python.h")) ||
                         os_is_file(path_join(self->arena, folder, "cuda_runtime.h"));
        if (!path_is_installed(folder, installed) && !of_a_tool) strs_add_new(self->arena, &own, folder);
    }
    return own;
}

static const char *common_folder(Arena *arena, const char *folder, const char *other) {
    while (!path_below(other, folder)) folder = path_parent(arena, folder);
    return folder;
}

// What a clone or a move takes along with the sources in `folder`.
static const char *project_around(Reader *self, const char *folder) {
    Arena *arena = self->arena;
    for (const char *at = folder; !str_equal(at, "/"); at = path_parent(arena, at)) {
        for (const char *const *name = LIST("setup.py", "pyproject.toml", ".git"); *name; name++)
            if (os_file_info(path_join(arena, at, *name)).kind != FILE_MISSING) return at;
    }
    const char *cwd = self->machine->cwd;
    return path_below(folder, cwd) && !str_equal(cwd, "/") ? cwd : path_parent(arena, folder);
}

// An include folder outside the project keeps its absolute name.
static const char *find_source_root(Reader *self, Strs own_dirs) {
    Arena *arena = self->arena;
    const char *root = path_parent(arena, self->inputs->sources.items[0].path);
    EACH(i, self->inputs->sources) root = common_folder(arena, root, self->inputs->sources.items[i].path);
    const char *project = own_dirs.count && !self->request->texts.count ? project_around(self, root) : "/";
    for (size_t i = 0; !str_equal(project, "/") && i < own_dirs.count; i++)
        if (path_below(own_dirs.items[i], project)) root = common_folder(arena, root, own_dirs.items[i]);
    // -fmacro-prefix-map has no way to quote a '='.
    return str_equal(root, "/") || strchr(root, '=') ? NULL : root;
}

static void merge_scan(Arena *arena, Scan *all, const Scan *one) {
    all->uses_cuda |= one->uses_cuda;
    all->uses_torch |= one->uses_torch;
    all->uses_python |= one->uses_python;
    all->uses_pybind11 |= one->uses_pybind11;
    all->uses_nanobind |= one->uses_nanobind;
    all->uses_xla |= one->uses_xla;
    all->has_module |= one->has_module;
    all->has_main |= one->has_main;
    all->has_torch_library |= one->has_torch_library;
    EACH(i, one->module_names)
        strs_add_new(arena, &all->module_names, str_copy(arena, one->module_names.items[i]));
}

static bool scan_one(Reader *self, Arena *scratch, Source *source, ScanOptions options) {
    Scan scan;
    options.as_cuda = source->language == LANGUAGE_CUDA;
    if (!scan_source(scratch, source->path, &options, &scan))
        return fail(self->error, ERR_SOURCE_NOT_FOUND, "cannot read %s: %s", source->path,
                    os_last_error(scratch));
    if (scan.too_large) return refuse_size(self, scan.too_large);
    if (scan.too_deep) {
        fail(self->error, ERR_TOO_LARGE, "the includes of %s nest deeper than %d, the limit", source->path,
             DEEPEST_INCLUDE_CHAIN);
        error_cause(self->error, "at %s", scan.too_deep);
        return error_hint(self->error, "include the headers side by side");
    }
    merge_scan(self->arena, &self->found, &scan);
    if (scan.includes_cu && !options.as_cuda && self->builder->scan == SCAN_ALL_SOURCES) {
        source->language = LANGUAGE_CUDA;
        return scan_one(self, scratch, source, options);
    }
    EACH(i, scan.included_files) {
        if (map_get(&self->included, scan.included_files.items[i])) continue;
        const char *file = str_copy(self->arena, scan.included_files.items[i]);
        map_add(self->arena, &self->included, file);
        strs_add(self->arena, &self->inputs->included_files, file);
    }
    return true;
}

// A .cpp that includes a .cu becomes CUDA, and that .cu is not compiled a second time. Not so under
// a framework's builder, where the file may be written for both compilers.
static bool scan_sources(Reader *self, Strs own_dirs, bool may_define_name) {
    Arena *arena = self->arena;
    Inputs *inputs = self->inputs;
    bool all = self->builder->scan == SCAN_ALL_SOURCES;
    ScanOptions options = {.include_dirs = own_dirs,
                           .for_module = may_define_name,
                           .defines = all_flag_values(self, OPTION_DEFINE),
                           .open_macros = self->request->features.open_macros};
    strs_extend(arena, &options.defines, self->request->defines);
    // A framework's many headers are among the system's, and tell nothing.
    if (all && !self->request->framework.row)
        strs_extend(arena, &options.include_dirs, all_flag_values(self, OPTION_SYSTEM_INCLUDE_DIR));
    EACH(i, inputs->sources) {
        Source *source = &inputs->sources.items[i];
        if (source->language == LANGUAGE_ASSEMBLY || (!all && source->language != LANGUAGE_CXX)) continue;
        Arena *scratch = arena_new();
        bool scanned = scan_one(self, scratch, source, options);
        arena_free(scratch);
        if (!scanned) return false;
    }
    size_t kept = 0;
    for (size_t i = 0; all && self->included.count && i < inputs->sources.count; i++) {
        const char *real = os_real_path(arena, inputs->sources.items[i].path);
        if (!real || !path_is_cu(real) || !map_get(&self->included, real))
            inputs->sources.items[kept++] = inputs->sources.items[i];
    }
    if (kept) inputs->sources.count = kept;
    return true;
}

// What stands under #ifdef NAME_MACRO counts only if there is no module without it: it may ask for torch.
static bool scan_request(Reader *self, Strs own_dirs) {
    if (self->builder->scan == SCAN_NO_SOURCE) return true;
    if (!scan_sources(self, own_dirs, false)) return false;
    bool seeks_module = self->builder->scan == SCAN_ALL_SOURCES && self->request->kind == KIND_MODULE;
    return !seeks_module || self->found.has_module || scan_sources(self, own_dirs, true);
}

static const char *as_identifier(Arena *arena, const char *text) {
    Buf name = {.arena = arena};
    if (is_digit(*text)) buf_add_char(&name, '_');
    for (; *text; text++) buf_add_char(&name, (char)(is_word_char(*text) ? *text : '_'));
    return buf_str(&name);
}

static bool check_binding(Reader *self) {
    const Scan *found = &self->found;
    bool has_headers = found->uses_python || found->uses_pybind11 || found->uses_nanobind;
    // With a name to go by, the module may come from an object file or from a library's macro.
    if (found->has_module || (self->request->name && (has_headers || self->inputs->link_inputs.count)))
        return !self->request->device || !str_equal(str_lower(self->arena, self->request->device), "cpu") ||
               fail(self->error, ERR_USAGE,
                    "device=\"cpu\" is for bare kernels, and these sources have a binding");
    fail(self->error, ERR_NO_BINDING, "%s%s no Python module", path_name(self->inputs->sources.items[0].path),
         self->inputs->sources.count > 1 ? " and the other sources define" : " defines");
    return error_hint(self->error, "add a PYBIND11_MODULE, an NB_MODULE or a PyInit_ function; "
                                   "`cuweld build --kind shared` or `--kind exe` builds without one");
}

// Fails a load of CUDA code that no GPU here could run: its launches would do nothing, and say nothing.
static bool check_cpu_variable(Arena *arena, const Machine *machine, const Request *request,
                               const Needs *needs, Error *error) {
    // A wheel or a file that `cuweld build` leaves may run on another machine.
    bool is_load = request->python_path.count && !request->output_dir &&
                   !request_builder(request)->of_framework && request->kind == KIND_MODULE;
    if (!is_load || request->device || !needs->compiles_cuda) return true;
    const char *device = setting_get(arena, machine, "CUWELD_DEVICE");
    if (!device || !str_equal(str_lower(arena, device), "cpu")) return true;
    const Driver *driver =
        driver_from_facts(arena, probe_facts(arena, machine, driver_probe(arena, machine)));
    if (driver->gpus.count) return true;
    fail(error, ERR_USAGE, "CUWELD_DEVICE=cpu is for bare kernels, and these sources have a binding");
    error_cause(error, "their kernels need a GPU, and there is none: %s", driver->absence);
    return error_hint(error, "leave the binding out, or load with device=\"gpu\" to use only the host code");
}

static bool choose_name(Reader *self, const char *first_source) {
    Arena *arena = self->arena;
    Inputs *inputs = self->inputs;
    const char *given = self->request->name, *stem = path_stem(arena, first_source);
    if (self->request->kind != KIND_MODULE || self->builder->scan != SCAN_ALL_SOURCES) {
        inputs->name = given ? given : stem;
        return !path_has_folder(inputs->name) ||
               fail(self->error, ERR_MODULE_NAME, "the name '%s' has a slash in it", inputs->name);
    }
    if (!check_binding(self)) return false;
    Strs defined = self->found.module_names;
    inputs->follows_name = strs_contain(defined, NAME_MACRO);
    bool follows_name = !defined.count || inputs->follows_name;
    if (given) {
        inputs->name = strrchr(given, '.') ? strrchr(given, '.') + 1 : given;
        if (!*inputs->name || !str_equal(inputs->name, as_identifier(arena, inputs->name))) {
            fail(self->error, ERR_MODULE_NAME, "'%s' cannot be the name of a module", given);
            return error_hint(self->error, "use ASCII letters, digits and underscores, as in '%s'",
                              as_identifier(arena, given));
        }
    } else {
        inputs->name = follows_name ? as_identifier(arena, stem) : defined.items[0];
    }
    if (!follows_name && !strs_contain(defined, inputs->name)) inputs->defined_name = defined.items[0];
    return true;
}

static bool is_cuda_library(const char *name) {
    return str_starts_any(name,
                          LIST("cuda", "cublas", "cudnn", "cufft", "cufile", "curand", "cusolver", "cusparse",
                               "cupti", "nccl", "npp", "nvrtc", "nvjpeg", "nvJitLink", "nvToolsExt"));
}

Needs request_choices(const Request *request) {
    return (Needs){.cuda = request->cuda,
                   .cudnn = request->cudnn,
                   .host_compiler = request->host_compiler,
                   .python = request->python,
                   .arch = request->arch,
                   .compiler = request->compiler,
                   .cuda_flags = request->cuda_flags,
                   .python_search_path = request->python_path,
                   .uses_tensorflow = request->framework.row && request->framework.row->follows_tensorflow,
                   .torch_conventions = request_builder(request)->of_framework};
}

static Needs find_needs(Reader *self) {
    const Request *request = self->request;
    const Scan *found = &self->found;
    Needs needs = request_choices(request);
    needs.libraries = flags_values(self->arena, self->inputs->flags.link, OPTION_LIBRARY);
    strs_extend(self->arena, &needs.libraries, request->libraries);
    EACH(i, self->inputs->sources)
        needs.compiles_cuda |= self->inputs->sources.items[i].language == LANGUAGE_CUDA;
    needs.uses_cuda = needs.compiles_cuda || request->with_cuda || found->uses_cuda;
    for (size_t i = 0; request_platform(request)->uses_msvc && i < needs.libraries.count; i++)
        if (str_ends(needs.libraries.items[i], ".lib"))
            needs.libraries.items[i] = path_stem(self->arena, needs.libraries.items[i]);
    EACH(i, needs.libraries) needs.uses_cuda |= is_cuda_library(needs.libraries.items[i]);
    needs.arch_in_flags = names_archs(self->inputs->flags.cuda);
    needs.uses_torch = needs.torch_conventions || found->uses_torch || request->with_torch;
    needs.uses_xla =
        request->with_xla || (found->uses_xla && !request->framework.row && !needs.torch_conventions);
    if (found->uses_nanobind && !needs.torch_conventions)
        needs.binding = BINDING_NANOBIND;
    else if (found->uses_pybind11 || (needs.uses_torch && !request->kernels.only_torch_headers))
        needs.binding = BINDING_PYBIND11;
    else if (found->uses_python || request->kind == KIND_MODULE)
        needs.binding = BINDING_C_API;
    needs.uses_python = needs.binding != BINDING_NONE;
    return needs;
}

bool inputs_read(Arena *arena, const Machine *machine, const Request *request, Inputs *inputs, Error *error) {
    *inputs = (Inputs){.flags = {.host = flags_parse(arena, request->cflags, DIALECT_GCC),
                                 .cuda = flags_parse(arena, request->cuda_flags, DIALECT_NVCC),
                                 .link = flags_parse(arena, request->ldflags, DIALECT_GCC),
                                 .device_link = flags_parse(arena, request->dlink_flags, DIALECT_NVCC)}};
    Reader self = {.arena = arena,
                   .machine = machine,
                   .request = request,
                   .builder = request_builder(request),
                   .inputs = inputs,
                   .error = error};
    Strs paths = strs_copy(arena, request->sources);
    if (!write_texts(&self, &paths)) return false;
    if (paths.count > MOST_SOURCES) {
        fail(error, ERR_TOO_LARGE, "there are %zu source files, and the limit for one build is %d",
             paths.count, MOST_SOURCES);
        return error_hint(error, "build some of them as a library, with --kind shared");
    }
    EACH(i, paths) {
        if (!add_source(&self, paths.items[i])) return false;
    }
    if (!inputs->sources.count) return fail(error, ERR_USAGE, "there is no source file to compile");
    EACH(i, request->include_dirs)
        strs_add_new(arena, &inputs->include_dirs,
                     path_absolute(arena, machine->cwd, request->include_dirs.items[i]));

    const char *first_source = inputs->sources.items[0].path;
    Strs own_dirs = own_include_dirs(&self);
    inputs->source_root = find_source_root(&self, own_dirs);
    if (!scan_request(&self, own_dirs)) return false;
    inputs->needs = find_needs(&self);
    inputs->has_module = self.found.has_module;
    inputs->has_main = self.found.has_main;
    inputs->has_torch_library = self.found.has_torch_library;
    if (request->arch && inputs->needs.arch_in_flags) {
        fail(error, ERR_USAGE, "the architectures are given twice: as '%s', and in the CUDA flags",
             request->arch);
        return error_hint(error, "leave out one of the two");
    }
    if (request->abi3 && self.found.uses_pybind11) {
        fail(error, ERR_UNSUPPORTED, "pybind11 cannot keep to Python's stable ABI");
        return error_hint(error, "leave out abi3, or bind with nanobind, the C API or TORCH_LIBRARY");
    }
    return choose_name(&self, first_source) &&
           check_cpu_variable(arena, machine, request, &inputs->needs, error);
}
