#include "toolchain/find/packages.h"

#include "base/path.h"
#include "base/shell.h"
#include "host/folders.h"
#include "os/files.h"

const char *package_folder(Arena *arena, const Python *python, const char *name, const char *marker) {
    EACH(i, python->search_path) {
        if (!path_is_absolute(python->search_path.items[i])) continue;
        const char *folder = path_join(arena, python->search_path.items[i], name);
        if (os_file_info(path_join(arena, folder, marker)).kind != FILE_MISSING) return folder;
    }
    return NULL;
}

const char *package_version(Arena *arena, const char *folder, const char *distribution) {
    Strs found =
        paths_matching(arena, path_parent(arena, folder), str_format(arena, "%s-*.dist-info", distribution));
    return found.count ? path_stem(arena, found.items[0]) + strlen(distribution) + 1 : NULL;
}

bool package_missing(const Python *python, const char *name, Error *error) {
    fail(error, ERR_PACKAGE_NOT_FOUND, "the sources use %s, which is not installed for %s", name,
         python->executable);
    return error_hint(error, "run `%s -m pip install %s`", shell_quote(error->arena, python->executable),
                      name);
}

// The text from `marker` on in a library's string table, or NULL.
static const char *string_in_library(Arena *arena, const char *path, const char *marker) {
    Bytes content;
    if (!os_map_file(path, &content)) return NULL;
    const char *found = bytes_find(content, marker), *end = found;
    while (end && end < content.data + content.size && is_word_char(*end)) end++;
    const char *text = found ? str_slice(arena, found, (size_t)(end - found)) : NULL;
    os_unmap_file(content);
    return text;
}

// The string assigned on the line that starts with `name`: `cuda: Optional[str] = '13.0'`.
static const char *assigned_text(Arena *arena, const char *source, const char *name) {
    const char *value = line_after(arena, line_after(arena, source, str_format(arena, "\n%s", name)), "=");
    return value ? value + strspn(value, " '\"") : NULL;
}

// Before 2.9, modules shared torch's pybind11 types only if built with the parts of this name:
// __pybind11_internals_v4_gcc_libstdcpp_cxxabi1011__
static void read_pybind11_abi(Arena *arena, const char *root, Facts *facts) {
    const char *id =
        string_in_library(arena, path_join(arena, root, "lib/libtorch_python.so"), "__pybind11_internals_v");
    Strs parts = str_split(arena, id, "_");
    static const char *const names[] = {"COMPILER_TYPE", "STDLIB", "BUILD_ABI"};
    if (parts.count != 6) return;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        fact_add(arena, facts, "abi_flag",
                 str_format(arena, "-DPYBIND11_%s=\"_%s\"", names[i], parts.items[i + 3]));
}

static Facts look_at_torch(Arena *arena, const Machine *machine, const void *root) {
    (void)machine;
    Facts facts = {0};
    const char *versions = path_join(arena, root, "version.py"),
               *c10 = str_format(arena, "%s/lib/%sc10%s", (const char *)root, THIS_PLATFORM->library_prefix,
                                 THIS_PLATFORM->shared_library_suffix);
    const char *builder = path_join(arena, root, "utils/cpp_extension.py");
    for (const char *const *path = LIST(versions, builder, c10); *path; path++)
        facts_watch(arena, &facts, *path);
    const char *text = str_format(arena, "\n%s", file_text(arena, versions));
    fact_add(arena, &facts, "version", assigned_text(arena, text, "__version__"));
    fact_add(arena, &facts, "cuda", assigned_text(arena, text, "cuda"));

    // Its docstrings show other standards; this is the line that load() uses.
    text = file_text(arena, builder);
    const char *standard = line_after(arena, text, "['-fPIC', '-std=c++");
    fact_add(arena, &facts, "standard", standard ? standard : line_after(arena, text, "'-std=c++"));
    if (THIS_PLATFORM->uses_msvc) return facts; // the rest is about libstdc++
    if (strstr(text, "COMPILER_TYPE")) read_pybind11_abi(arena, root, &facts);
    // Ss is the old ABI's std::string.
    bool old_abi = string_in_library(arena, c10, "_ZN3c105ErrorC1ENS_14SourceLocationESs");
    fact_add_number(arena, &facts, "cxx11_abi", !old_abi);
    if (old_abi || strstr(text, "-D_GLIBCXX_USE_CXX11_ABI="))
        fact_add(arena, &facts, "abi_flag", str_format(arena, "-D_GLIBCXX_USE_CXX11_ABI=%d", !old_abi));
    return facts;
}

const Torch *torch_from_facts(Arena *arena, const char *root, Facts facts) {
    Torch *torch = NEW(arena, Torch);
    *torch = (Torch){
        .root = root,
        .library_dir = path_join(arena, root, "lib"),
        .version = version_of(fact_get(facts, "version")),
        .cuda = version_of(fact_get(facts, "cuda")),
        .standard = fact_number(facts, "standard"),
        .abi_flags = fact_all(arena, facts, "abi_flag"),
        .cxx11_abi = fact_number(facts, "cxx11_abi"),
    };
    if (!torch->standard)
        torch->standard = release_compare(torch->version, (Version){2, 12, 0}) >= 0 ? 20 : 17;
    STRS_ADD(arena, &torch->include_dirs, path_join(arena, root, "include"),
             path_join(arena, root, "include/torch/csrc/api/include"));
    return torch;
}

const char *torch_build_name(Arena *arena, const Torch *torch) {
    const char *text =
        str_format(arena, "\n%s", file_text(arena, path_join(arena, torch->root, "version.py")));
    const char *version = assigned_text(arena, text, "__version__"),
               *commit = assigned_text(arena, text, "git_version");
    if (!version) version = "";
    const char *name = str_slice(arena, version, strcspn(version, "'\""));
    if (torch->cuda.major) name = str_format(arena, "%s for CUDA %s", name, release_text(arena, torch->cuda));
    return commit ? str_format(arena, "%s, commit %.12s", name, commit) : name;
}

static Facts package_facts(Arena *arena, const Machine *machine, const char *root,
                           Facts (*look)(Arena *, const Machine *, const void *)) {
    Hasher key = cache_key("package");
    hash_str(&key, "root", root);
    return probe_facts(arena, machine, (Probe){.key = hash_end(&key), .look = look, .subject = root});
}

const Torch *torch_find(Arena *arena, const Machine *machine, const Python *python) {
    const char *root = package_folder(arena, python, "torch", "version.py");
    return root ? torch_from_facts(arena, root, package_facts(arena, machine, root, look_at_torch)) : NULL;
}

// The value in `('cuda_version', '12.5.1')` or `'cuda_version': '12.5.1'`.
static const char *build_info_value(Arena *arena, const char *text, const char *name) {
    const char *value = line_after(arena, text, str_format(arena, "'%s'", name));
    return value ? value + strspn(value, " ,:'") : NULL;
}

static Facts look_at_tensorflow(Arena *arena, const Machine *machine, const void *root) {
    (void)machine;
    Facts facts = {0};
    const char *info = path_join(arena, root, "python/platform/build_info.py"),
               *text = file_text(arena, info);
    facts_watch(arena, &facts, root);
    facts_watch(arena, &facts, info);
    const char *with_cuda = build_info_value(arena, text, "is_cuda_build");
    if (with_cuda && str_starts(with_cuda, "True")) {
        // Later releases leave the versions out of build_info.py.
        const char *header =
            file_text(arena, path_join(arena, root, "include/third_party/gpus/cuda/cuda_config.h"));
        const char *cuda = build_info_value(arena, text, "cuda_version"),
                   *cudnn = build_info_value(arena, text, "cudnn_version");
        fact_add(arena, &facts, "cuda", cuda ? cuda : line_after(arena, header, "define TF_CUDA_VERSION \""));
        fact_add(arena, &facts, "cudnn",
                 cudnn ? cudnn : line_after(arena, header, "define TF_CUDNN_VERSION \""));
    }
    for (const char *const *name = LIST("tensorflow", "tensorflow_cpu", "tensorflow_gpu", "tf_nightly");
         *name; name++)
        fact_add(arena, &facts, "version", package_version(arena, root, *name));
    Strs libraries = paths_matching(arena, root, "libtensorflow_framework.so*");
    bool old_abi = libraries.count &&
                   string_in_library(arena, libraries.items[0], "_ZN10tensorflow12OpDefBuilder4AttrESs");
    fact_add_number(arena, &facts, "cxx11_abi", !old_abi);
    return facts;
}

const TensorFlow *tensorflow_find(Arena *arena, const Machine *machine, const Python *python) {
    const char *root = package_folder(arena, python, "tensorflow", "python/platform/build_info.py");
    if (!root) return NULL;
    Facts facts = package_facts(arena, machine, root, look_at_tensorflow);
    TensorFlow *tensorflow = NEW(arena, TensorFlow);
    *tensorflow = (TensorFlow){
        .root = root,
        .version = version_of(fact_get(facts, "version")),
        .cuda = version_of(fact_get(facts, "cuda")),
        .cudnn = fact_number(facts, "cudnn"),
        .cxx11_abi = fact_number(facts, "cxx11_abi"),
    };
    tensorflow->standard = release_compare(tensorflow->version, (Version){2, 10, 0}) >= 0 ? 17 : 14;
    return tensorflow;
}

// The package, else a copy that conda or the system installed, else torch's.
static bool find_pybind11(Arena *arena, const Machine *machine, const Python *python, const Torch *torch,
                          Binding *binding, Error *error) {
    const char *marker = "include/pybind11/pybind11.h";
    if (torch && os_is_file(path_join(arena, torch->root, marker))) {
        strs_add(arena, &binding->include_dirs, torch->include_dirs.items[0]);
        return true;
    }
    const char *folder = package_folder(arena, python, "pybind11", marker);
    if (!folder && os_is_file(path_join(arena, python->prefix, marker))) folder = python->prefix;
    if (!folder) folder = package_folder(arena, python, "torch", marker);
    // Naming /usr/include would break the C++ library's #include_next.
    if (folder && !str_equal(folder, "/usr"))
        strs_add(arena, &binding->include_dirs, path_join(arena, folder, "include"));
    return folder ||
           os_is_file(path_join(arena, path_join(arena, system_root(arena, machine), "usr"), marker)) ||
           package_missing(python, "pybind11", error);
}

bool binding_find(Arena *arena, const Machine *machine, const Python *python, const Torch *torch,
                  BindingKind kind, Binding *binding, Error *error) {
    *binding = (Binding){0};
    if (kind == BINDING_PYBIND11) return find_pybind11(arena, machine, python, torch, binding, error);
    if (kind != BINDING_NANOBIND) return true;
    const char *folder = package_folder(arena, python, "nanobind", "src/nb_combined.cpp");
    if (!folder) return package_missing(python, "nanobind", error);
    STRS_ADD(arena, &binding->include_dirs, path_join(arena, folder, "include"),
             path_join(arena, folder, "ext/robin_map/include"));
    strs_add(arena, &binding->sources, path_join(arena, folder, "src/nb_combined.cpp"));
    return true;
}
