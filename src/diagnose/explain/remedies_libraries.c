// Remedies for libraries that the linker or the loader did not find.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"
#include "base/shell.h"
#include "os/files.h"
#include "toolchain/choose/library_choice.h"

// Where that library is on this machine, also in the toolkit's stubs.
static const char *locate_library(Case *c, const char *name) {
    if (c->facts.elsewhere) return NULL;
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

static bool remedy_torch_library(Case *c, const char *name) {
    if (!str_starts_any(name, LIST("torch_cuda", "c10_cuda"))) return false;
    c->finding.code = ERR_TORCH_CUDA_MISMATCH;
    case_cause(c, "this torch has no lib%s.so: it was built without CUDA, or is another version", name);
    return case_remedy(c, "if " SHOW_TORCH " ends in None, " CUDA_TORCH_REMEDY);
}

static bool remedy_cuda_library_elsewhere(Case *c, const char *name) {
    if (str_in(name, LIST("cuda", "nvidia-ml")))
        return case_remedy(
            c, "it is the driver's; add the toolkit's lib64/stubs (lib/stubs with conda) to LIBRARY_PATH");
    return case_remedy(
        c,
        "add the folder that has lib%s.so to LIBRARY_PATH: builds look in CUDA_HOME/lib64, and conda and "
        "pip have only lib; if there is only a file with a version after .so, make a link to it, or "
        "install the library's development package",
        name);
}

bool remedy_library(Case *c) {
    Arena *arena = c->arena;
    const char *name = c->match.captures[0];
    bool of_cuda = library_is_known(name) || str_starts_any(name, LIST("cu", "nv", "npp"));
    if (remedy_torch_library(c, name)) return true;
    if (of_cuda && c->facts.elsewhere) return remedy_cuda_library_elsewhere(c, name);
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
        c->finding.remedy = add_to_search(c, "-L", needs_platform(&c->needs)->libraries_variable, folder);
    }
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

static bool remedy_torch_at_load(Case *c, const char *file, const char *name) {
    if (str_in(name, LIST("torch_cuda_cu", "torch_cuda_cpp")) || str_starts(name, "caffe2") ||
        strstr(file, ".so.1")) {
        c->finding.code = ERR_ABI_MISMATCH;
        case_cause(c, "only some older builds of torch have %s, so the extension was built for another torch",
                   file);
        return case_remedy(c, "install its build for the versions that " SHOW_TORCH
                              " prints, or build it from its "
                              "source with `cuweld install`");
    }
    if (!strstr(name, "cuda")) {
        case_cause(c, "%s is torch's, and the extension was imported before torch had loaded it", file);
        return case_remedy(
            c, "`import torch` first; if that fails too, the extension was built for another torch");
    }
    case_cause(c,
               "%s comes with CUDA builds of torch: the installed one has no CUDA, or was not imported first",
               file);
    return case_remedy(c, "if " SHOW_TORCH " ends in None, " CUDA_TORCH_REMEDY
                          "; otherwise `import torch` first");
}

static bool remedy_cuda_at_load(Case *c, const char *file, const char *name) {
    Arena *arena = c->arena;
    const char *here = locate_library(c, name),
               *exact = here ? path_join(arena, path_parent(arena, here), file) : NULL;
    if (exact && os_is_file(exact))
        return case_remedy(c, "%s", add_to_search(c, "-L", "LD_LIBRARY_PATH", path_parent(arena, exact)));
    if (case_has_near(c, 3, 0, "from torch._C import\nin _load_global_deps")) {
        case_cause(c, "torch itself needs %s, which a package of NVIDIA's should have brought", file);
        return case_remedy(c, "install torch again with its dependencies, all from pip or all from conda");
    }
    case_cause(
        c, "the binary was built for the version of %s that has %s, which is not installed or not searched",
        str_starts(name, "cudnn")     ? "cuDNN"
        : str_starts(name, "nccl")    ? "NCCL"
        : str_starts(name, "nvinfer") ? "TensorRT"
                                      : "CUDA",
        file);
    return case_remedy(
        c, "install the package's build for the CUDA that your torch or toolkit has, or build it from its "
           "source with `cuweld install`, without its old build folder; or install that library and put "
           "its folder on LD_LIBRARY_PATH");
}

bool remedy_shared_library(Case *c) {
    const char *file = library_file_in(c), *stem = str_starts(file, "lib") ? file + 3 : file,
               *name = str_slice(c->arena, stem, strcspn(stem, "."));
    case_cause(c, "the loader cannot find %s", file);
    c->finding.module = module_being_imported(c);
    if (str_starts_any(name, LIST("c10", "torch_", "caffe2")) || str_equal(name, "torch"))
        return remedy_torch_at_load(c, file, name);
    if (str_in(name, LIST("cuda", "nvidia-ml"))) {
        c->finding.code = ERR_DRIVER_TOO_OLD;
        case_cause(c, "%s comes with the NVIDIA driver, which is not installed or not visible", file);
        return remedy_driver(c);
    }
    if (str_starts_any(name, LIST("cu", "nv", "nccl", "npp")) && !str_starts_any(name, LIST("curl", "cups")))
        return remedy_cuda_at_load(c, file, name);
    if (path_is_absolute(log_word_before(c->arena, &c->log, c->match.start + strlen("lib")))) {
        c->finding.code = ERR_NOT_BUILT;
        case_cause(
            c,
            "the program opens %s by its path, and it is not there: it was not built, or not for this CUDA",
            file);
        return case_remedy(c, "build it as the project describes, or install a release that has it");
    }
    if (str_starts(name, "python3"))
        return case_remedy(
            c, "use that version of Python; with conda, add $CONDA_PREFIX/lib to LD_LIBRARY_PATH");
    if (str_starts(name, "mkl"))
        return case_remedy(c, "install the version of mkl that torch was built with");
    return case_remedy(c, "install the package that has %s%s, or put its folder on LD_LIBRARY_PATH", file,
                       str_equal(name, "GL") ? " (libgl1 on Debian)" : "");
}
