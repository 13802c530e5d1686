// Remedies for an undefined symbol. Whose symbol it is, and who wants it, decide what can help.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"
#include "binary/contents.h"
#include "toolchain/find/cuda_libraries.h"

#define REBUILD "build it from its source with `cuweld install`, without its old build folder"

static bool is_of_libstdcxx(const char *symbol) {
    const char *scope = symbol + strspn(symbol, "_ZNKTVIS");
    return str_starts_any(symbol,
                          LIST("__cxa_", "std::", "__gxx_", "_ZSt", "_ZNSt", "_ZNKSt", "_ZNSs", "_ZNSo")) ||
           (str_starts(symbol, "_ZT") && str_starts_any(symbol + 4, LIST("St", "NSt"))) ||
           str_starts(scope, "10__cxxabiv1");
}

static bool remedy_libstdcxx(Case *c, bool at_load) {
    c->finding.code = ERR_RUNTIME_LIBRARY_TOO_OLD;
    c->finding.cause =
        at_load ? "the symbol is libstdc++'s, and the one that was loaded, often conda's, is older than the "
                  "compiler that built the binary"
                : "the symbol is libstdc++'s, and the link has none, or an older one than the compiler's";
    return case_remedy(
        c, at_load
               ? "update it, in conda with `conda install -c conda-forge libstdcxx-ng`; or rebuild "
                 "with an older g++, the same for CC, CXX and nvcc"
               : "use one g++ for nvcc, the C++ files and the link, and keep conda's lib folder out of it");
}

// A library of torch's or NVIDIA's wants a function of another, so nothing of the user's was linked wrongly.
static bool remedy_vendor_library(Case *c, const char *user, const char *symbol) {
    const char *file = path_name(user), *library = library_with_header(symbol);
    if (!str_ends(path_parent(c->arena, user), "/torch/lib") && !strstr(user, "-packages/nvidia/") &&
        !str_starts_any(file, LIST("libtorch_", "libcudnn", "libcublas", "libcusparse")))
        return false;
    c->finding.code = ERR_RUNTIME_LIBRARY_TOO_OLD;
    if (str_starts(symbol, "iJIT_")) {
        c->finding.cause = "conda's torch uses a function that mkl 2024.1 removed";
        return case_remedy(c, "run `conda install \"mkl<2024.1\"`; or install torch with pip");
    }
    const char *title = strstr(symbol, "nvJitLink") ? "nvJitLink"
                        : library                   ? library_kind(library)->title
                        : strstr(file, "cudnn")     ? "cuDNN"
                        : str_starts(symbol, "cu")  ? "CUDA library"
                                                    : "library";
    case_cause(
        c,
        "the %s that was loaded is older than the one that %s was built with, or from another installation",
        title, file);
    return case_remedy(
        c, "try it without LD_LIBRARY_PATH and LD_PRELOAD, where another copy may come first; if it still "
           "fails, reinstall torch with its dependencies, so that they have the versions that it pins");
}

static bool remedy_framework(Case *c, const char *framework, const char *user, const char *symbol) {
    c->finding.code = ERR_ABI_MISMATCH;
    case_cause(c, "the binary was built for another version of %s%s%s", framework,
               strstr(symbol, "cxx11") || strstr(symbol, "Ss")
                   ? ", or with the other value of _GLIBCXX_USE_CXX11_ABI"
                   : "",
               strstr(symbol, "4cuda") ? ", or the installed one has no CUDA" : "");
    if (*framework == 'T')
        return case_remedy(
            c, "rebuild it with tf.sysconfig.get_compile_flags() and get_link_flags(), deleting a cached "
               "plugin first; for a package, install the release that was made for this TensorFlow");
    if (str_starts(symbol, "THP") || strstr(symbol, "pybind11")) {
        c->finding.cause =
            "the symbol is libtorch_python's: torch was not imported first, or the binary does not link "
            "that library, or was built for another version of torch";
        return case_remedy(
            c, "`import torch` first; if that does not help, link with -ltorch_python, or " REBUILD);
    }
    if (strstr(user, "torch_extensions/"))
        return case_remedy(c, "delete %s, so that torch builds it again", path_parent(c->arena, user));
    return case_remedy(c,
                       "install its build for the versions that " SHOW_TORCH " prints, or " REBUILD
                       "; %s gives "
                       "the command",
                       doctor_command_for(c, user));
}

static const char *framework_of(const char *symbol) {
    const char *scope = symbol + strspn(symbol, "*_ZNKTVISR"); // Markdown turns a pasted _ into *
    if (str_starts_any(scope,
                       LIST("3c10", "2at", "5torch", "6caffe2", "8pybind116detail11type_casterIN2at")) ||
        str_starts_any(symbol, LIST("THP", "THC", "aoti_torch_", "torch_")))
        return "torch";
    return str_starts_any(scope, LIST("10tensorflow", "3tsl", "4absl", "15stream_executor")) ? "TensorFlow"
                                                                                             : NULL;
}

static bool remedy_cuda_symbol(Case *c, const char *symbol, bool at_load) {
    if (str_starts(symbol, "cu") && symbol[2] >= 'A' && symbol[2] <= 'Z')
        return case_remedy(
            c, "it is the driver's: link with -lcuda; if that is done, the driver is too old for it");
    if (!str_starts_any(symbol, LIST("__cuda", "cuda")) || symbol[4] == '_') return false;
    if (!at_load) return case_remedy(c, "link it with -lcudart, from the toolkit whose nvcc compiled it");
    c->finding.code = ERR_TORCH_CUDA_MISMATCH;
    c->finding.cause =
        "the binary was compiled with another CUDA than the runtime that was loaded, which is torch's if "
        "torch is imported, or it was linked without one";
    return case_remedy(c, "make `nvcc --version` agree with " SHOW_TORCH ", and then " REBUILD);
}

bool remedy_undefined_symbol(Case *c) {
    const char *symbol = c->match.captures[0], *library = library_with_header(symbol);
    bool at_load = !strstr(c->match.line, "undefined reference");
    const char *user = at_load ? log_word_before(c->arena, &c->log, c->match.start) : "";
    if (strstr(user, ".so")) c->finding.binary = user;
    if (strstr(symbol, "@lib")) {
        case_cause(c, "a library in the link needs %s, which the linker does not find",
                   strchr(symbol, '@') + 1);
        return case_remedy(
            c, "put that file's folder on LD_LIBRARY_PATH for the build, since -L does not count for it");
    }
    if (is_of_libstdcxx(symbol)) return remedy_libstdcxx(c, at_load);
    if (remedy_vendor_library(c, user, symbol)) return true;
    if (framework_of(symbol)) return remedy_framework(c, framework_of(symbol), user, symbol);
    if (at_load && str_starts_any(symbol, LIST("Py", "_Py"))) {
        c->finding.code = ERR_ABI_MISMATCH;
        c->finding.cause = "the binary was built for another version of Python";
        return case_remedy(c, "delete it, and build it with the Python that imports it");
    }
    if (remedy_cuda_symbol(c, symbol, at_load)) return true;
    if (library)
        return case_remedy(
            c,
            "link it with -l%s; if that is done, the library that is found is another version than the "
            "headers, and a cached build must be deleted",
            library);
    if (str_starts_any(symbol, LIST("c10::", "at::", "torch::")))
        return case_remedy(c, "link torch's libraries, with its value of _GLIBCXX_USE_CXX11_ABI");
    if (strstr(user, "-packages/") && !str_starts(symbol, "_Z")) {
        case_cause(c,
                   "nothing that is loaded defines %s; the likely causes are, in order:\n"
                   "1. the library that has it is another version than the binary was built with\n"
                   "2. the binary does not link that library, and expects its package to be imported first\n"
                   "3. the build left out the source that defines it, or a C++ definition lacks extern \"C\"",
                   symbol);
        return case_remedy(c, "%s shows what is loaded; import the package first, or " REBUILD,
                           doctor_command_for(c, user));
    }
    if (!str_starts(symbol, "_Z"))
        return case_remedy(
            c, "add the source file or library that defines it; a C++ definition of a C name needs "
               "extern \"C\"");
    if (symbol_cxx_abi(symbol))
        case_cause(
            c,
            "%s is defined nowhere, or only with the other value of _GLIBCXX_USE_CXX11_ABI; all files and "
            "libraries must have the same, which for an extension is torch's",
            symbol);
    return case_remedy(
        c,
        "`c++filt %s` spells it out; add the source or library that defines it, check that its "
        "declaration matches, and build in a clean folder. A .cpp and a .cu with the same name overwrite "
        "each other's object",
        symbol);
}
