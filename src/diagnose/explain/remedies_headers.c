// Remedies for headers that were not found.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"
#include "base/shell.h"
#include "os/files.h"
#include "toolchain/choose/conflict.h"
#include "toolchain/choose/library_choice.h"
#include "toolchain/find/packages.h"
#include "toolchain/find/python.h"

// clang-format off
// Headers of other projects that CUDA code often includes, by how their names start.
static const struct {
    const char *start, *remedy;
} known_headers[] = {
    {"glm/", "fill the project's submodules with `git submodule update --init --recursive`; or install libglm-dev"},
    {"cutlass/", "fill the project's submodules with `git submodule update --init --recursive`; a source archive lacks them"},
    {"cute/", "fill the project's submodules with `git submodule update --init --recursive`; a source archive lacks them"},
    {"Eigen/", "fill the project's submodules; or install libeigen3-dev and add /usr/include/eigen3 to CPATH"},
    {"eigen3/", "install libeigen3-dev"},
    {"google/dense_hash", "install libsparsehash-dev, or conda-forge's sparsehash"},
    {"boost/", "install libboost-dev, or conda-forge's libboost-devel"},
    {"cblas.h", "install libopenblas-dev, or conda's openblas-devel, and add its include folder to CPATH"},
    {"EGL/", "install libegl1-mesa-dev"},
    {"GL/", "install libgl1-mesa-dev, libglu1-mesa-dev and libglew-dev"},
    {"libaio.h", "install libaio-dev"},
    {"omp.h", "install clang's OpenMP library (libomp-dev), or use gcc"},
    {"opencv2/", "install libopencv-dev, and add /usr/include/opencv4 to CPATH"},
    {"crypt.h", "conda's compiler has no crypt.h, which Python 3.8 and older include: run `conda install -c conda-forge "
                "libxcrypt`, and add $CONDA_PREFIX/include to CPATH"},
    {"helper_cuda.h", "it is in the Common folder of NVIDIA's cuda-samples, not in the toolkit; add that folder to CPATH"},
    {"helper_math.h", "it is in the Common folder of NVIDIA's cuda-samples, not in the toolkit; add that folder to CPATH"},
    {"filesystem", "use gcc 8 or newer, with -std=c++17"},
    {"nvToolsExt.h", "CUDA 12.9 and later have only <nvtx3/nvToolsExt.h>; include that"},
};

// The toolkit's own, and for the later ones the release that brought them.
static const struct {
    const char *start;
    Version since;
} toolkit_headers[] = {
    {"cuda.h", {0}}, {"cuda_runtime", {0}}, {"cuda_fp16.h", {0}}, {"cuda_profiler_api.h", {0}}, {"crt/", {0}},
    {"device_launch", {0}}, {"vector_types", {0}}, {"driver_types", {0}}, {"mma.h", {0}}, {"thrust/", {0}},
    {"cuComplex.h", {0}}, {"cooperative_groups.h", {0}}, {"cooperative_groups/", {11, 0, 0}}, {"cub/", {11, 0, 0}},
    {"cuda_bf16.h", {11, 0, 0}}, {"cuda/std/", {11, 0, 0}}, {"nv/", {11, 3, 0}}, {"cuda_fp8.h", {11, 8, 0}},
    {"cuda_fp4.h", {12, 8, 0}},
};
// clang-format on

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

const char *add_to_search(Case *c, const char *option, const char *variable, const char *folder) {
    if (c->toolchain) return str_format(c->arena, "add `%s%s`", option, shell_quote(c->arena, folder));
    return str_format(c->arena, "run `%s`", shell_prepend_command(c->arena, variable, folder));
}

static const char *add_header_folder(Case *c, const char *folder) {
    return add_to_search(c, "-I", needs_platform(&c->needs)->headers_variable, folder);
}

static void remedy_library_header(Case *c, const char *name, const char *header) {
    Arena *arena = c->arena;
    if (c->facts.elsewhere) {
        const LibraryKind *kind = library_kind(name);
        case_cause(c, "%s is %s's, whose headers are not installed or not searched", header, kind->title);
        if (str_in(name, LIST("cudnn", "nccl", "nvinfer", "mpi")))
            case_remedy(
                c, "install its development package, which the toolkit does not hold, and add the folder of "
                   "that header to CPATH");
        else
            case_remedy(
                c, "set CUDA_HOME to a whole toolkit, or add the libraries' headers to this one (conda's "
                   "cuda-libraries-dev, at nvcc's version); with conda, add "
                   "$CONDA_PREFIX/targets/x86_64-linux/include to CPATH");
        return;
    }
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
    const Version *since = NULL;
    for (size_t i = 0; i < COUNT_OF(toolkit_headers); i++)
        if (str_starts(header, toolkit_headers[i].start)) since = &toolkit_headers[i].since;
    Version cuda = case_cuda(c);
    bool of_cccl = str_starts_any(header, LIST("nv/", "thrust/", "cub/", "cuda/std/"));
    if (since && since->major &&
        (cuda.major ? release_compare(cuda, *since) < 0 : c->facts.elsewhere && !of_cccl)) {
        c->finding.code = ERR_TOOLKIT_TOO_OLD;
        case_cause(c, "%s came with CUDA %s, and the build found an older toolkit", header,
                   release_text(c->arena, *since));
        return true;
    }
    if (since && c->facts.elsewhere) {
        case_cause(c,
                   "%s belongs to the CUDA toolkit; the folder that the build took for it lacks the header%s",
                   header, of_cccl ? ", or has it in include/cccl, as CUDA 13 does" : "");
        return case_remedy(
            c,
            "set CUDA_HOME to a whole toolkit, or add the folder that has it to CPATH; a toolkit from "
            "conda needs %s at nvcc's version, and keeps its headers in targets/x86_64-linux/include",
            of_cccl ? "cuda-cccl" : "cuda-cudart-dev");
    }
    if (!since && !str_starts(header, "cuda")) return false;
    const Toolkit *toolkit = case_toolkit(c);
    for (size_t i = 0; toolkit && i < toolkit->include_dirs.count; i++) {
        if (!os_is_file(path_join(c->arena, toolkit->include_dirs.items[i], header))) continue;
        case_cause(c, "%s is in %s, which is not searched", header, toolkit->include_dirs.items[i]);
        c->finding.remedy = add_header_folder(
            c, c->toolchain ? toolkit->include_dirs.items[i]
                            : strs_join(c->arena, toolkit->include_dirs, PATH_LIST_SEPARATOR));
        return true;
    }
    if (!since || (toolkit && !of_cccl)) return false;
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
    const Python *python = c->facts.elsewhere ? NULL : case_discovery(c)->inventory.python;
    c->finding.code = ERR_PYTHON_HEADERS_MISSING;
    c->finding.cause = "Python's development headers are not installed, or not on the include path";
    if (!python && c->facts.windows)
        c->finding.remedy = "use a full Python, or copy its include and libs folders into the embedded one";
    else if (!python && c->facts.python.major)
        case_remedy(c, "install the system's package python%s-dev, or python3-devel",
                    release_text(c->arena, c->facts.python));
    else if (python && !python->has_headers)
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
    if (name && c->facts.elsewhere) {
        case_cause(
            c, "%s is one of %s's headers: the build does not name their folder, or that version lacks it",
            header, name);
        return case_remedy(
            c,
            "%s; if other headers of it are found, install the version of %s that the code was "
            "written for",
            *name == 't' ? "build with torch's CppExtension or CUDAExtension, which add its folders"
            : *name == 'n' && name[1] == 'u'
                ? "add `numpy.get_include()` to the include folders"
                : "install the package or fill the submodule, and add its include folder",
            name);
    }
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

static const char *remedy_for_other_header(Arena *arena, const char *header) {
    for (size_t i = 0; i < COUNT_OF(known_headers); i++)
        if (str_starts(header, known_headers[i].start) ||
            strstr(header, str_format(arena, "/%s", known_headers[i].start)))
            return known_headers[i].remedy;
    return "check its spelling, name its folder with -I (include_dirs), or fetch it: a git submodule may be "
           "empty";
}

bool remedy_header(Case *c) {
    const char *header = c->match.captures[0], *library = library_with_header(header);
    if (remedy_removed_header(c, header)) return true;
    if (str_in(path_name(header), LIST("Python.h", "pyconfig.h"))) {
        remedy_python_header(c);
    } else if (str_ends(header, "cuda_cmake_macros.h")) {
        c->finding.code = ERR_TORCH_CUDA_MISMATCH;
        c->finding.cause = "this torch was built without CUDA, so its CUDA headers cannot be used";
        if (!remedy_isolated_torch(c)) c->finding.remedy = CUDA_TORCH_REMEDY;
    } else if (!c->facts.windows &&
               str_in(header, LIST("atomic", "cstddef", "cstdint", "cassert", "cmath", "iostream", "string",
                                   "vector", "memory", "new", "array", "complex", "type_traits"))) {
        c->finding.code = ERR_HOST_COMPILER_UNUSABLE;
        case_cause(c, "<%s> is part of the C++ library, which this compiler does not find", header);
        c->finding.remedy =
            "install g++, or for clang the libstdc++-dev of the newest gcc that is installed; on macOS, "
            "pass -stdlib=libc++; and check that the file is not compiled as C";
    } else if (library) {
        remedy_library_header(c, library, header);
    } else if (!remedy_msvc_header(c, header) && !remedy_package_header(c, header) &&
               !remedy_toolkit_header(c, header)) {
        c->finding.remedy = remedy_for_other_header(c->arena, header);
    }
    return true;
}

static CudaLibraries cudnns_here(Case *c) {
    return c->facts.elsewhere ? (CudaLibraries){0}
                              : libraries_find(case_discovery(c), case_toolkit(c), "cudnn");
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
    CudaLibraries found = cudnns_here(c);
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
    CudaLibraries found = cudnns_here(c);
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
