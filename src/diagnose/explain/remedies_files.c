// Remedies for headers, libraries and symbols that were not found.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"
#include "base/shell.h"
#include "os/files.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/choose/library_choice.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/python.h"

// gcc echoes the #include below an error that names the same header, in any language.
bool find_translated_header_error(Case *c, Match *match) {
    for (Match include = {0}; log_find(c->arena, &c->log, include.end, "| # include ~%", &include);) {
        const char *name =
            strpbrk(strstr(include.line, "include") ? strstr(include.line, "include") : "", "<\"");
        if (!name) continue;
        name = str_slice(c->arena, name + 1, strcspn(name + 1, ">\""));
        const char *start = c->log.text + include.end;
        for (int breaks = 0; start > c->log.text && (start[-1] != '\n' || ++breaks < 2);) start--;
        const char *line = str_slice(c->arena, start, strcspn(start, "\r\n")),
                   *found = *name ? strstr(line, name) : NULL;
        if (!found || found == line || found[-1] == '/' || strstr(line, "include ") ||
            strstr(line, "warning"))
            continue;
        *match = (Match){.captures = {name, "", ""}, .line = str_trim(c->arena, line)};
        return true;
    }
    return false;
}

static const char *add_to_path(Case *c, const char *option, const char *variable, const char *folder) {
    if (c->toolchain) return str_format(c->arena, "add `%s%s`", option, shell_quote(c->arena, folder));
    return str_format(c->arena, "run `%s`", shell_prepend_command(c->arena, variable, folder));
}

static const char *add_header_folder(Case *c, const char *folder) {
    return add_to_path(c, "-I", needs_platform(&c->needs)->headers_variable, folder);
}

static void remedy_library_header(Case *c, const char *name, const char *header) {
    Arena *arena = c->arena;
    Discovery *discovery = case_discovery(c);
    const Toolkit *toolkit = case_toolkit(c);
    const CudaLibrary *library = library_choose(discovery, toolkit, name);
    bool of_torch = str_in(name, TORCH_LIBRARIES) && log_has(arena, &c->log, "ATen/");
    case_cause(c, "%s %s%s", header,
               library ? str_format(arena, "is in %s, which is not searched", library->include_dir)
                       : "is not installed for this toolkit",
               of_torch ? "; torch's CUDA headers include cuBLAS's, cuSPARSE's and cuSOLVER's" : "");
    Strs missing = of_torch && toolkit ? libraries_missing_for_torch(discovery, toolkit) : (Strs){0};
    if (missing.count && can_install(discovery->platform, toolkit->version)) {
        case_remedy(c, "run `%s`",
                    additions_command(arena, (Additions){.cuda = toolkit->version, .libraries = missing}));
    } else if (!library) {
        c->finding.remedy = missing_library_remedy(discovery, toolkit, name);
    } else if (c->toolchain) {
        case_remedy(c, "name the library with `-l %s` (libraries=[\"%s\"]), which adds its headers", name,
                    name);
    } else {
        Strs folders = {0};
        for (const char *const *each = of_torch ? TORCH_LIBRARIES : LIST(name); *each; each++) {
            const CudaLibrary *found = library_choose(discovery, toolkit, *each);
            if (found) strs_add_new(arena, &folders, library_headers_folder(discovery, toolkit, found));
        }
        c->finding.remedy = add_header_folder(c, strs_join(arena, folders, PATH_LIST_SEPARATOR));
    }
}

static bool remedy_toolkit_header(Case *c, const char *header) {
    if (!str_starts_any(header, LIST("cuda", "crt/", "nv/", "thrust/", "cub/", "cooperative_groups",
                                     "device_launch", "vector_types", "mma.h")))
        return false;
    const Toolkit *toolkit = case_toolkit(c);
    for (size_t i = 0; toolkit && i < toolkit->include_dirs.count; i++) {
        if (!os_is_file(path_join(c->arena, toolkit->include_dirs.items[i], header))) continue;
        case_cause(c, "%s is in %s, which is not searched", header, toolkit->include_dirs.items[i]);
        c->finding.remedy = add_header_folder(
            c, c->toolchain ? toolkit->include_dirs.items[i]
                            : strs_join(c->arena, toolkit->include_dirs, PATH_LIST_SEPARATOR));
        return true;
    }
    if (toolkit && !str_starts_any(header, LIST("nv/", "thrust/", "cub/"))) return false;
    c->finding.code = toolkit ? ERR_TOOLKIT_INCOMPLETE : ERR_TOOLKIT_NOT_FOUND;
    case_cause(c, "%s belongs to the CUDA toolkit%s", header,
               toolkit ? "'s CCCL, and this one lacks it" : ", and none is installed");
    c->finding.remedy = toolkit
                            ? "check the header's name; if CCCL is missing, install nvidia-cuda-cccl with "
                              "pip or cuda-cccl with conda, at the toolkit's version"
                            : any_toolkit_remedy(c);
    return true;
}

static void remedy_python_header(Case *c) {
    const Python *python = case_discovery(c)->inventory.python;
    c->finding.code = ERR_PYTHON_HEADERS_MISSING;
    c->finding.cause = "Python's development headers are not installed, or not on the include path";
    if (python && !python->has_headers)
        c->finding.remedy = python_headers_remedy(c->arena, c->machine, python);
    else if (python)
        case_remedy(c,
                    "install python3-dev (python3-devel) for the interpreter that was used; "
                    "or, if that is a Python %s, %s",
                    release_text(c->arena, python->version),
                    add_header_folder(c, python->include_dirs.items[0]));
}

static bool remedy_package_header(Case *c, const char *header) {
    const char *name = str_starts(header, "pybind11/")                           ? "pybind11"
                       : str_starts(header, "nanobind/")                         ? "nanobind"
                       : str_starts(header, "numpy/")                            ? "numpy"
                       : str_starts_any(header, LIST("torch/", "ATen/", "c10/")) ? "torch"
                                                                                 : NULL;
    const Python *python = name ? case_discovery(c)->inventory.python : NULL;
    if (!python) return false;
    for (const char *const *folder = LIST("include", "_core/include", "core/include"); *folder; folder++) {
        const char *root = package_folder(c->arena, python, name, path_join(c->arena, *folder, header));
        if (root) return case_remedy(c, "%s", add_header_folder(c, path_join(c->arena, root, *folder)));
    }
    if (!package_folder(c->arena, python, name, "__init__.py")) {
        c->finding.code = ERR_PACKAGE_NOT_FOUND;
        return case_remedy(c, "run `%s -m pip install %s`", shell_quote(c->arena, python->executable), name);
    }
    case_cause(c, "the installed %s has no %s", name, header);
    return case_remedy(c, "check the header's name, and which version of %s the code was written for", name);
}

bool remedy_header(Case *c) {
    const char *header = c->match.captures[0], *library = library_with_header(header);
    const char *replacement = torch_header_replacement(header);
    if (replacement) {
        c->finding.code = ERR_TORCH_API_REMOVED;
        case_cause(c, "torch has removed %s", header);
        case_remedy(c, "replace `%s` with `%s`", header, replacement);
    } else if (str_in(path_name(header), LIST("Python.h", "pyconfig.h"))) {
        remedy_python_header(c);
    } else if (str_ends(header, "cuda_cmake_macros.h")) {
        c->finding.code = ERR_TORCH_CUDA_MISMATCH;
        c->finding.cause = "this torch was built without CUDA, so its CUDA headers cannot be used";
        c->finding.remedy = "install a CUDA build of torch";
    } else if (library) {
        remedy_library_header(c, library, header);
    } else if (!remedy_msvc_header(c, header) && !remedy_package_header(c, header) &&
               !remedy_toolkit_header(c, header)) {
        c->finding.remedy = "check its spelling, name its folder with -I (include_dirs), or fetch it: a git "
                            "submodule may be empty";
    }
    return true;
}

// Where that library is on this machine, also in the toolkit's stubs.
static const char *locate_library(Case *c, const char *name) {
    const Toolkit *toolkit = case_toolkit(c);
    for (size_t i = 0; toolkit && i < toolkit->library_dirs.count * 2; i++) {
        const char *folder = toolkit->library_dirs.items[i / 2];
        const char *file =
            library_in_folder(c->arena, i % 2 ? path_join(c->arena, folder, "stubs") : folder, name);
        if (file) return file;
    }
    const CudaLibrary *library =
        library_is_known(name) ? library_choose(case_discovery(c), toolkit, name) : NULL;
    return library ? library->file : NULL;
}

bool remedy_library(Case *c) {
    Arena *arena = c->arena;
    const char *name = c->match.captures[0];
    bool of_cuda = library_is_known(name) || str_starts_any(name, LIST("cu", "nv", "npp"));
    const char *file = of_cuda ? locate_library(c, name) : NULL,
               *folder = file ? path_parent(arena, file) : NULL;
    if (!file) {
        c->finding.remedy =
            library_is_known(name) ? missing_library_remedy(case_discovery(c), case_toolkit(c), name)
            : of_cuda && !case_toolkit(c)
                ? any_toolkit_remedy(c)
                : str_format(arena,
                             "install the development package that has lib%s.so, or name its folder with -L",
                             name);
    } else if (str_ends(file, ".dll")) {
        case_cause(c, "%s holds only %s: NVIDIA's wheels for Windows have no %s.lib", folder, path_name(file),
                   name);
        c->finding.remedy = "install the toolkit with NVIDIA's installer, and choose it with --cuda";
    } else if (strstr(path_name(file), ".so.")) {
        const char *links = "\"$HOME\"/.local/lib/cuda-links";
        case_cause(c, "%s holds only %s, as NVIDIA's wheels do, and -l%s looks for lib%s.so", folder,
                   path_name(file), name, name);
        case_remedy(c,
                    "run `mkdir -p %s && ln -sf %s %s/lib%s.so && export "
                    "LIBRARY_PATH=%s${LIBRARY_PATH:+:$LIBRARY_PATH}`",
                    links, shell_quote(arena, file), links, name, links);
    } else {
        case_cause(c, "%s is in %s, which the linker does not search; conda and pip have no lib64",
                   path_name(file), folder);
        c->finding.remedy = add_to_path(c, "-L", needs_platform(&c->needs)->libraries_variable, folder);
    }
    return true;
}

// One root with include/ and lib64/, made of links, for scripts that know no other layout.
static const char *link_cudnn_root(Case *c, const CudaLibrary *cudnn, bool merge_version) {
    Arena *arena = c->arena;
    const char *headers = shell_quote(arena, cudnn->include_dir);
    return str_format(arena,
                      "run `mkdir -p cudnn/include cudnn/lib64 && cp -L %s/cudnn*.h cudnn/include && %sln "
                      "-sf %s/libcudnn* cudnn/lib64 && "
                      "export CUDNN_INSTALL_PATH=\"$PWD\"/cudnn`",
                      headers,
                      merge_version ? "cat cudnn/include/cudnn_version.h >> cudnn/include/cudnn.h && " : "",
                      shell_quote(arena, path_parent(arena, cudnn->file)));
}

bool remedy_cudnn_version(Case *c) {
    Version wanted = version_of(c->match.captures[0]);
    CudaLibraries found = libraries_find(case_discovery(c), case_toolkit(c), "cudnn");
    c->finding.cause = wanted.major >= 8 || !wanted.major
                           ? "since cuDNN 8 the version is in cudnn_version.h, and TensorFlow's configure "
                             "before 2.3 reads only cudnn.h"
                           : str_format(c->arena, "configure found no cuDNN %s", c->match.captures[0]);
    c->finding.remedy =
        "use a newer TensorFlow, or install cuDNN 7, or give configure a copy of cudnn.h with "
        "cudnn_version.h appended";
    for (size_t i = found.count; i--;) {
        const CudaLibrary *cudnn = &found.items[i];
        if (wanted.major && cudnn->version.major != wanted.major) continue;
        case_remedy(c, "%s, and set TF_CUDNN_VERSION=%d",
                    link_cudnn_root(c, cudnn, cudnn->version.major >= 8), cudnn->version.major);
    }
    return true;
}

bool remedy_cudnn_layout(Case *c) {
    CudaLibraries found = libraries_find(case_discovery(c), case_toolkit(c), "cudnn");
    c->finding.cause = *c->match.captures[0]
                           ? "configure wants cuDNN's header and library under one root, and "
                             "the system's packages put them in separate trees"
                           : "the build found no cuDNN";
    c->finding.remedy = found.count
                            ? link_cudnn_root(c, &found.items[0], false)
                            : "unpack NVIDIA's cuDNN archive, which has include and lib side by side, "
                              "and set CUDNN_INSTALL_PATH to it";
    return true;
}

// The match may have begun at a folder named lib.
static const char *library_file_in(Case *c) {
    return path_name(str_format(c->arena, "lib%s", c->match.captures[0]));
}

bool remedy_preload(Case *c) {
    const char *file = library_file_in(c);
    case_cause(c, "%s keeps its thread-local data in a block that is laid out when the process starts", file);
    return case_remedy(c, "start the program with `LD_PRELOAD=%s` in front of its command", file);
}

bool remedy_shared_library(Case *c) {
    Arena *arena = c->arena;
    const char *file = library_file_in(c), *stem = str_starts(file, "lib") ? file + 3 : file,
               *name = str_slice(arena, stem, strcspn(stem, "."));
    case_cause(c, "the loader cannot find %s", file);
    if (str_starts_any(name, LIST("c10", "torch"))) {
        case_cause(c, "%s is torch's, and the extension was imported before torch had loaded it", file);
        c->finding.remedy =
            "`import torch` first; if that fails too, the extension was built for another torch";
    } else if (str_equal(name, "cuda")) {
        c->finding.code = ERR_DRIVER_TOO_OLD;
        c->finding.cause = "libcuda.so.1 comes with the NVIDIA driver, which is not installed or not visible";
        return remedy_driver(c);
    } else if (str_starts_any(name, LIST("cu", "nv", "nccl"))) {
        const char *here = locate_library(c, name),
                   *exact = here ? path_join(arena, path_parent(arena, here), file) : NULL;
        if (exact && os_is_file(exact)) {
            c->finding.remedy = add_to_path(c, "-L", "LD_LIBRARY_PATH", path_parent(arena, exact));
            return true;
        }
        case_cause(c, "the binary was built for a CUDA version that has %s, and that one is not installed",
                   file);
        c->finding.remedy = "install a build of the package for this CUDA version, or build it from source";
    }
    return true;
}

bool remedy_undefined_symbol(Case *c) {
    const char *symbol = c->match.captures[0], *scope = symbol + strspn(symbol, "_ZNKTVI");
    const char *framework = str_starts_any(scope, LIST("3c10", "2at", "5torch", "6caffe2")) ? "torch"
                            : str_starts_any(scope, LIST("10tensorflow", "3tsl"))           ? "TensorFlow"
                                                                                            : NULL;
    if (!framework) {
        const char *library = library_with_header(symbol);
        c->finding.remedy =
            "add the source file or library that defines it; a C++ definition of a C name needs extern \"C\"";
        if (library)
            case_remedy(c,
                        "link it with -l%s; if it was built in another environment, delete the cached build",
                        library);
        if (!str_starts(symbol, "_Z")) return true;
        return case_remedy(c,
                           "`c++filt %s` spells it out; add the source or library that defines it, "
                           "and check that its declaration matches",
                           symbol);
    }
    bool strings = strstr(symbol, "cxx11") || strstr(symbol, "Ss");
    c->finding.code = ERR_ABI_MISMATCH;
    case_cause(c, "the binary was built for another version of %s%s", framework,
               strings ? ", or with the other value of _GLIBCXX_USE_CXX11_ABI" : "");
    c->finding.remedy =
        *framework == 't'
            ? "rebuild it for the installed torch, with `pip install --no-build-isolation --no-cache-dir "
              "--force-reinstall --no-deps`, or delete its folder in ~/.cache/torch_extensions"
            : "delete the cached plugin and rebuild it with tf.sysconfig.get_compile_flags() and "
              "get_link_flags()";
    return true;
}
