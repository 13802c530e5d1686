#include "project/features/dependency.h"

#include "base/env.h"
#include "base/path.h"
#include "base/shell.h"
#include "flags/options.h"
#include "host/folders.h"
#include "host/settings.h"
#include "host/tools.h"
#include "os/files.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/find/compiler.h"

// clang-format off
const KnownLibrary known_libraries[] = {
    {"cuda", "gpu", "kernels for NVIDIA GPUs", .discovered_as = NULL},
    {"cudnn", NULL, "NVIDIA's library for neural networks", .discovered_as = "cudnn"},
    {"nccl", NULL, "NVIDIA's communication between GPUs", .discovered_as = "nccl"},
    {"tensorrt", "nvinfer", "NVIDIA's inference engine", .discovered_as = "nvinfer"},
    {"mpi", "openmpi", "messages between processes, with Open MPI or MPICH", .discovered_as = "mpi",
     .debian = "libopenmpi-dev", .fedora = "openmpi-devel", .conda = "openmpi"},
    {"jemalloc", NULL, "the jemalloc allocator", NULL, "jemalloc", "jemalloc/jemalloc.h", "jemalloc",
     .debian = "libjemalloc-dev", .fedora = "jemalloc-devel", .conda = "jemalloc", .replaces_malloc = true},
    {"mkl", NULL, "Intel's oneMKL", NULL, "mkl-sdl", "mkl.h", "mkl_rt", "MKLROOT",
     .conda = "mkl-devel", .pip = "mkl-devel", .stays_shared = "it picks its threading layer at run time"},
    {"opencl", NULL, "OpenCL", NULL, "OpenCL", "CL/cl.h", "OpenCL",
     .debian = "ocl-icd-opencl-dev", .fedora = "ocl-icd-devel", .conda = "ocl-icd clhpp",
     .stays_shared = "it loads the drivers at run time"},
    {"ibverbs", "verbs", "InfiniBand and RDMA verbs", NULL, "libibverbs", "infiniband/verbs.h", "ibverbs",
     .debian = "libibverbs-dev", .fedora = "rdma-core-devel", .conda = "rdma-core",
     .stays_shared = "it loads the drivers at run time"},
    {"kafka", "rdkafka", "Apache Kafka, with librdkafka", NULL, "rdkafka", "librdkafka/rdkafka.h", "rdkafka",
     .debian = "librdkafka-dev", .fedora = "librdkafka-devel", .conda = "librdkafka"},
    {0}};
// clang-format on

const KnownLibrary *known_library(const char *name) {
    for (const KnownLibrary *known = known_libraries; known->name; known++)
        if (str_equal(name, known->name) || str_equal(name, known->alias)) return known;
    return NULL;
}

static bool is_only_named(const Dependency *dependency) {
    return !dependency->pkg_config && !dependency->header && !dependency->library;
}

static const char *discovered_as(const Dependency *dependency) {
    if (!is_only_named(dependency)) return NULL;
    const KnownLibrary *known = known_library(dependency->name);
    return known ? known->discovered_as : library_is_known(dependency->name) ? dependency->name : NULL;
}

bool dependency_needs_cuda(const Dependency *dependency) {
    const char *name = discovered_as(dependency);
    return name ? !str_equal(name, "mpi") : str_equal(dependency->name, "cuda");
}

void finder_begin(DependencyFinder *finder) {
    if (finder->discovery) return;
    Discovery *discovery = finder->discovery = NEW(finder->arena, Discovery);
    // The build reports a choice that cannot be read.
    discovery_begin(finder->arena, finder->machine, &finder->needs, discovery,
                    &(Error){.arena = finder->arena});
    discovery_python(discovery);
    Constraints constraints = discovery->constraints;
    Solution solution = discovery_solve(discovery, &constraints);
    if (solution.answer == SOLVED && constraints.uses_cuda)
        finder->toolkit = discovery->inventory.toolkits.items[solution.toolkit].facts;
    if (solution.answer != SOLVED) {
        constraints.uses_cuda = constraints.compiles_cuda = false;
        solution = discovery_solve(discovery, &constraints);
    }
    if (solution.answer == SOLVED)
        finder->host = discovery->inventory.compilers.items[solution.compiler].facts;
}

// The command for the package manager that this Python or this system uses, or NULL.
static const char *install_command(DependencyFinder *finder, const KnownLibrary *known) {
    Arena *arena = finder->arena;
    const Python *python = finder->discovery->inventory.python;
    const char *root = system_root(arena, finder->machine);
    if (known->conda && python && os_is_folder(path_join(arena, python->prefix, "conda-meta")))
        return str_format(arena, "run `conda install -c conda-forge %s`", known->conda);
    if (known->pip)
        return str_format(arena, "run `%s -m pip install %s`",
                          python ? shell_quote(arena, python->executable) : "python3", known->pip);
    if (!known->debian) return NULL;
    if (os_is_file(path_join(arena, root, "etc/debian_version")))
        return str_format(arena, "run `sudo apt install %s`", known->debian);
    if (os_is_file(path_join(arena, root, "etc/redhat-release")))
        return str_format(arena, "run `sudo dnf install %s`", known->fedora);
    return str_format(arena, "install the package %s (Debian), %s (Fedora) or %s (conda-forge)",
                      known->debian, known->fedora, known->conda);
}

static bool hint_package(DependencyFinder *finder, const Dependency *dependency, const char *otherwise,
                         Error *error) {
    const KnownLibrary *known = known_library(dependency->name);
    const char *command = known ? install_command(finder, known) : NULL;
    if (dependency->package) return error_hint(error, "install the package %s", dependency->package);
    return error_hint(error, "%s", command ? command : otherwise);
}

// A toolkit that is there but does not work must stop the build, not quietly leave the kernels out.
static bool find_cuda(DependencyFinder *finder, Linkage *linkage, Error *error) {
    Discovery *discovery = finder->discovery;
    if (finder->toolkit) {
        linkage->version = release_text(finder->arena, finder->toolkit->version);
        linkage->place = finder->toolkit->root;
    }
    if (discovery->inventory.toolkits.count || discovery->constraints.toolkit.origin) return true;
    fail(error, ERR_TOOLKIT_NOT_FOUND, "no CUDA toolkit was found");
    return error_hint(error, "set CUDA_HOME, or run `cuweld toolchain install`");
}

static bool find_by_discovery(DependencyFinder *finder, const char *name, Linkage *linkage, Error *error) {
    Arena *arena = finder->arena;
    const CudaLibrary *library = linkage->library = library_choose(finder->discovery, finder->toolkit, name);
    if (!library) {
        Pin pin = library_choice(finder->discovery, name);
        CudaLibraries others = libraries_find(finder->discovery, finder->toolkit, name);
        fail(error, ERR_LIBRARY_NOT_FOUND, "%s was not found", linkage->dependency.name);
        if (pin.origin && !others.count) error_cause(error, "%s is %s", pin.origin, pin.value);
        EACH(i, others)
            error_cause(error, "not %s: %s", others.items[i].file,
                        library_objection(finder->discovery, finder->toolkit, &others.items[i]));
        return hint_package(finder, &linkage->dependency,
                            missing_library_remedy(finder->discovery, finder->toolkit, name), error);
    }
    linkage->version = known_version_text(arena, library->version);
    linkage->place = library->file;
    strs_add(arena, &linkage->extras.libraries, name);
    // The C++ bindings left the standard with MPI 3, and would need a second library.
    if (str_equal(name, "mpi"))
        STRS_ADD(arena, &linkage->extras.defines, "OMPI_SKIP_MPICXX", "MPICH_SKIP_MPICXX");
    return true;
}

static Strs environment_prefixes(DependencyFinder *finder) {
    Strs prefixes = setting_folders(finder->arena, finder->machine, "CONDA_PREFIX");
    const Python *python = finder->discovery->inventory.python;
    if (python && !str_equal(python->prefix, "/usr")) strs_add_new(finder->arena, &prefixes, python->prefix);
    return prefixes;
}

bool pkg_config_ask(DependencyFinder *finder, const char *package, const char *const *options, Strs *words) {
    Arena *arena = finder->arena;
    Machine machine = *finder->machine;
    const char *given = setting_get(arena, &machine, "PKG_CONFIG");
    const char *program = find_tool(arena, &machine, given ? given : "pkg-config");
    if (!program) program = find_tool(arena, &machine, "pkgconf");
    if (!program) return false;
    Strs folders = setting_folders(arena, &machine, "PKG_CONFIG_PATH"),
         prefixes = environment_prefixes(finder);
    EACH(i, prefixes) strs_add(arena, &folders, path_join(arena, prefixes.items[i], "lib/pkgconfig"));
    machine.env = env_with(arena, machine.env, "PKG_CONFIG_PATH", strs_join(arena, folders, ":"));
    Strs command = {0};
    strs_add(arena, &command, program);
    strs_add_list(arena, &command, options);
    STRS_ADD(arena, &command, "--", package);
    strs_add(arena, &command, NULL);
    Completed answer;
    return probe_ask(arena, &machine, command.items, &answer) && shell_split(arena, answer.out.data, words);
}

static bool find_by_pkg_config(DependencyFinder *finder, Linkage *linkage) {
    Arena *arena = finder->arena;
    const char *package = linkage->dependency.pkg_config;
    Strs version = {0}, cflags = {0}, ldflags = {0};
    if (!package || !pkg_config_ask(finder, package, LIST("--cflags"), &cflags) ||
        !pkg_config_ask(finder, package, LIST("--libs"), &ldflags))
        return false;
    pkg_config_ask(finder, package, LIST("--modversion"), &version);
    linkage->version = version.count ? version.items[0] : NULL;
    linkage->place = str_format(arena, "pkg-config %s", package);
    Extras *extras = &linkage->extras;
    extras->ldflags = ldflags;
    Flags flags = flags_parse(arena, cflags, DIALECT_GCC);
    EACH(i, flags) {
        const Flag *flag = &flags.items[i];
        if (flag->option == OPTION_INCLUDE_DIR)
            strs_add(arena, &extras->include_dirs, flag->value);
        else if (flag->option == OPTION_DEFINE)
            strs_add(arena, &extras->defines, flag->value);
        else
            strs_extend(arena, &extras->cflags, flag->words);
    }
    return true;
}

static bool find_in(DependencyFinder *finder, Strs include_dirs, Strs library_dirs, Linkage *linkage) {
    Arena *arena = finder->arena;
    const Dependency *wanted = &linkage->dependency;
    const char *headers = NULL, *file = NULL;
    for (size_t i = 0; wanted->header && !headers && i < include_dirs.count; i++)
        if (os_is_file(path_join(arena, include_dirs.items[i], wanted->header)))
            headers = include_dirs.items[i];
    for (size_t i = 0; wanted->library && !file && i < library_dirs.count; i++)
        file = library_in_folder(arena, library_dirs.items[i], wanted->library);
    if ((wanted->header && !headers) || (wanted->library && !file) || (!headers && !file)) return false;
    linkage->place = file ? file : headers;
    if (headers && !strs_contain(finder->host->include_dirs, headers))
        strs_add(arena, &linkage->extras.include_dirs, headers);
    if (!file) return true;
    const char *folder = path_parent(arena, file);
    if (!strs_contain(finder->host->library_dirs, folder))
        strs_add_format(arena, &linkage->extras.ldflags, "-L%s", folder);
    strs_add(arena, &linkage->extras.ldflags,
             strstr(path_name(file), ".so.") ? str_format(arena, "-l:%s", path_name(file))
                                             : str_format(arena, "-l%s", wanted->library));
    return true;
}

static bool find_under(DependencyFinder *finder, Strs prefixes, Linkage *linkage) {
    Arena *arena = finder->arena;
    EACH(i, prefixes) {
        Strs library_dirs = {0};
        for (const char *const *pattern = LIST("lib64", "lib", "lib/*-linux-gnu", "lib/intel64"); *pattern;
             pattern++)
            strs_extend(arena, &library_dirs, paths_matching(arena, prefixes.items[i], *pattern));
        if (find_in(finder, paths_matching(arena, prefixes.items[i], "include"), library_dirs, linkage))
            return true;
    }
    return false;
}

static bool find_by_name(DependencyFinder *finder, Linkage *linkage) {
    Arena *arena = finder->arena;
    Strs include_dirs = setting_folders(arena, finder->machine, "CPATH");
    Strs library_dirs = setting_folders(arena, finder->machine, "LIBRARY_PATH");
    strs_extend(arena, &include_dirs, finder->host->include_dirs);
    strs_extend(arena, &library_dirs, finder->host->library_dirs);
    return find_under(finder, environment_prefixes(finder), linkage) ||
           find_in(finder, include_dirs, library_dirs, linkage) ||
           find_under(finder, paths_matching(arena, system_root(arena, finder->machine), "usr/local"),
                      linkage);
}

// JEMALLOC_HOME for jemalloc.
static const char *folder_variable(Arena *arena, const Dependency *dependency, const char *suffix) {
    const char *macro = feature_macro(arena, &(Feature){.name = dependency->name});
    return str_format(arena, "%s%s", macro + strlen("CUWELD_WITH_"), suffix);
}

static const char *folder_variable_set(DependencyFinder *finder, const Dependency *dependency) {
    const KnownLibrary *known = known_library(dependency->name);
    for (const char *const *name =
             LIST(folder_variable(finder->arena, dependency, "_HOME"),
                  folder_variable(finder->arena, dependency, "_ROOT"), known ? known->variable : NULL);
         *name; name++)
        if (setting_get(finder->arena, finder->machine, *name)) return *name;
    return NULL;
}

static const char *files_text(Arena *arena, const Dependency *wanted) {
    return str_format(arena, "%s%s%s", wanted->header ? wanted->header : "",
                      wanted->header && wanted->library ? " and " : "",
                      wanted->library ? str_format(arena, "lib%s.so", wanted->library) : "");
}

static bool locate(DependencyFinder *finder, Linkage *linkage, Error *error) {
    Arena *arena = finder->arena;
    const Dependency *wanted = &linkage->dependency;
    bool by_name = wanted->header || wanted->library;
    const char *variable = by_name ? folder_variable_set(finder, wanted) : NULL;
    if (variable) {
        const char *folder =
            setting_path(arena, finder->machine, setting_get(arena, finder->machine, variable));
        if (find_under(finder, (Strs){&folder, 1, 1}, linkage)) return true;
        fail(error, ERR_LIBRARY_NOT_FOUND, "%s is %s, which does not hold %s", variable, folder,
             files_text(arena, wanted));
        return error_hint(error, "set it to the folder above include and lib, or unset it");
    }
    if (find_by_pkg_config(finder, linkage) || (by_name && find_by_name(finder, linkage))) return true;
    fail(error, ERR_LIBRARY_NOT_FOUND, "%s was not found", wanted->name);
    if (wanted->pkg_config)
        error_cause(error,
                    pkg_config_ask(finder, "pkg-config", LIST("--version"), &(Strs){0})
                        ? "pkg-config does not know %s"
                        : "pkg-config, which would be asked for %s, is not installed",
                    wanted->pkg_config);
    if (by_name) error_cause(error, "looked for %s", files_text(arena, wanted));
    return hint_package(finder, wanted,
                        str_format(arena, "install the development package of %s, or set %s", wanted->name,
                                   by_name ? folder_variable(arena, wanted, "_HOME") : "PKG_CONFIG_PATH"),
                        error);
}

// pkg-config does not know the compiler: conda's, for one, does not see the system's libraries.
static bool check_usable(DependencyFinder *finder, const Linkage *linkage, Error *error) {
    Arena *arena = finder->arena;
    const Extras *extras = &linkage->extras;
    Strs flags = strs_copy(arena, extras->cflags);
    EACH(i, extras->include_dirs) STRS_ADD(arena, &flags, "-I", extras->include_dirs.items[i]);
    EACH(i, extras->defines) STRS_ADD(arena, &flags, "-D", extras->defines.items[i]);
    strs_extend(arena, &flags, extras->ldflags);
    const char *failure = trial_link(finder, linkage->dependency.header, flags, (Strs){0});
    if (!failure) return true;
    fail(error, ERR_LIBRARY_NOT_FOUND, "%s was found, but %s cannot use it", linkage->dependency.name,
         compiler_title(arena, finder->host));
    error_cause(error, "%s", failure);
    return error_hint(error, "install a copy that %s can use, or choose another compiler", finder->host->cxx);
}

bool dependency_find(DependencyFinder *finder, const Dependency *dependency, Linkage *linkage, Error *error) {
    finder_begin(finder);
    *linkage = (Linkage){.dependency = *dependency};
    if (discovered_as(dependency))
        return find_by_discovery(finder, discovered_as(dependency), linkage, error);
    if (dependency_needs_cuda(dependency)) return find_cuda(finder, linkage, error);
    if (!finder->host) {
        conflict_explain(finder->discovery, error);
        return false;
    }
    const KnownLibrary *known = known_library(dependency->name);
    if (is_only_named(dependency) && known)
        linkage->dependency =
            (Dependency){known->name, known->pkg_config, known->header, known->library, dependency->package};
    else if (is_only_named(dependency))
        linkage->dependency.pkg_config = dependency->name;
    return locate(finder, linkage, error) && check_usable(finder, linkage, error);
}

const char *linkage_title(Arena *arena, const Linkage *linkage) {
    const char *name = linkage->library ? linkage->library->title : linkage->dependency.name;
    return linkage->version ? str_format(arena, "%s %s", name, linkage->version) : name;
}
