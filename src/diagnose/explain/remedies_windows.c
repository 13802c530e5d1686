// Remedies for the messages of cl.exe and link.exe. Those are translated, but for their numbers and names.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"
#include "toolchain/find/cuda_libraries.h"

#define DEVELOPER_PROMPT "\"x64 Native Tools Command Prompt\""

static void blame_build_tools(Case *c, const char *file, bool of_sdk) {
    c->finding.code = of_sdk ? ERR_WINDOWS_SDK_NOT_FOUND : ERR_HOST_COMPILER_UNUSABLE;
    case_cause(c, "%s belongs to %s, which is not installed or not searched", file,
               of_sdk ? "the Windows SDK" : "MSVC's own library");
    c->finding.remedy = c->toolchain ? "repair Visual Studio in its installer"
                                     : "build from Visual Studio's " DEVELOPER_PROMPT
                                       "; `cuweld doctor` says whether a part is missing";
}

bool remedy_msvc_header(Case *c, const char *header) {
    if (!log_has(c->arena, &c->log, "C1083")) return false;
    const char *name = str_lower(c->arena, header);
    bool of_sdk = str_in(name, LIST("corecrt.h", "io.h", "basetsd.h", "windows.h", "stddef.h", "stdio.h"));
    if (of_sdk || str_in(name, LIST("crtdefs.h", "vcruntime.h"))) {
        blame_build_tools(c, header, of_sdk);
        return true;
    }
    if (!str_in(name, LIST("unistd.h", "pthread.h", "dlfcn.h", "dirent.h", "sys/time.h", "sys/mman.h")))
        return false;
    case_cause(c, "%s is a POSIX header, which Windows does not have", header);
    c->finding.remedy = "put it and its uses under `#ifndef _WIN32`, or build in WSL";
    return true;
}

static void remedy_python_library(Case *c, const char *name) {
    bool debug = str_ends(name, "_d");
    case_cause(c,
               debug ? "a build with _DEBUG links %s.lib, which only a debug Python has"
                     : "%s.lib is in the base interpreter's libs folder, and a virtual environment has none",
               name);
    c->finding.remedy =
        debug          ? "build in release mode"
        : c->toolchain ? "install this Python again with its libs folder, or choose another with --python"
                       : "add the libs folder under `python -c \"import sys; print(sys.base_prefix)\"` "
                         "to the LIB variable";
}

bool remedy_import_library(Case *c) {
    Arena *arena = c->arena;
    const char *name = path_name(str_replace(arena, c->match.captures[0], "\\", "/")),
               *lower = str_lower(arena, name), *file = str_format(arena, "%s.lib", name);
    bool of_sdk = str_in(lower, LIST("kernel32", "ucrt", "uuid"));
    case_cause(c, "the linker cannot find %s", file);
    if (str_starts(lower, "python")) {
        remedy_python_library(c, name);
    } else if (of_sdk || str_in(lower, LIST("msvcrt", "msvcprt", "libcmt"))) {
        blame_build_tools(c, file, of_sdk);
    } else if (str_in(lower, LIST("c10_cuda", "torch_cuda"))) {
        c->finding.code = ERR_TORCH_CUDA_MISMATCH;
        case_cause(c, "this torch has no %s; the one on PyPI has no CUDA on Windows", file);
        c->finding.remedy = "install a CUDA build of torch";
    } else if (str_in(lower, LIST("m", "dl", "rt", "pthread", "stdc++"))) {
        c->finding.remedy = "Windows has no such library and needs none; leave it out there";
    } else if (needs_platform(&c->needs)->uses_msvc && library_is_known(lower)) {
        c->match.captures[0] = lower;
        return remedy_library(c);
    }
    return true;
}

// A C++ name stands in quotes, and is followed by its decorated form.
bool remedy_msvc_symbol(Case *c) {
    const char *english = strstr(c->match.line, "external symbol ");
    if (!english) return true;
    const char *start = english + strlen("external symbol ");
    const char *symbol = *start == '"' ? str_slice(c->arena, start + 1, strcspn(start + 1, "\""))
                                       : str_slice(c->arena, start, strcspn(start, " "));
    if (str_starts(symbol, "__imp_")) symbol += strlen("__imp_");
    case_cause(c, "%s is used but defined nowhere", symbol);
    if (library_with_header(symbol))
        case_remedy(c, "link it with %s.lib", library_with_header(symbol));
    else if (str_starts(symbol, "PyInit_"))
        c->finding.remedy = "give the module in the source, as in PYBIND11_MODULE, the extension's name";
    return true;
}
