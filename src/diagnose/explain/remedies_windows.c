// Remedies for the messages of cl.exe and link.exe. Those are translated, but for their numbers and names.
#include "diagnose/explain/symptoms.h"

#include "base/path.h"
#include "toolchain/find/cuda_libraries.h"
#include "toolchain/releases.h"

static void blame_build_tools(Case *c, const char *file, bool of_sdk) {
    c->finding.code = of_sdk ? ERR_WINDOWS_SDK_NOT_FOUND : ERR_HOST_COMPILER_UNUSABLE;
    case_cause(c, "%s belongs to %s, which is not installed or not searched", file,
               of_sdk ? "the Windows SDK" : "MSVC's own library");
    c->finding.remedy = c->toolchain ? "repair Visual Studio in its installer"
                                     : "build from Visual Studio's " DEVELOPER_PROMPT
                                       "; `cuweld doctor` says whether a part is missing";
}

bool remedy_msvc_header(Case *c, const char *header) {
    if (!case_has(c, "C1083")) return false;
    const char *name = str_lower(c->arena, header);
    bool of_sdk = str_in(name, LIST("corecrt.h", "io.h", "basetsd.h", "windows.h", "stddef.h", "stdio.h"));
    if (of_sdk || str_in(name, LIST("crtdefs.h", "vcruntime.h", "cstddef", "cassert", "vector", "iostream",
                                    "yvals.h"))) {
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
        if (!remedy_isolated_torch(c)) c->finding.remedy = CUDA_TORCH_REMEDY;
    } else if (str_in(lower, LIST("m", "dl", "rt", "pthread", "stdc++"))) {
        c->finding.remedy = "Windows has no such library and needs none; leave it out there";
    } else if (needs_platform(&c->needs)->uses_msvc && !c->facts.elsewhere && library_is_known(lower)) {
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

// The newest toolset of Visual Studio's installer that is no newer than `limit`.
static const char *select_toolset(Arena *arena, int limit) {
    int toolset = limit >= 44   ? 44
                  : limit >= 39 ? 39
                  : limit >= 29 ? 29
                  : limit >= 16 ? 16
                  : limit >= 11 ? 11
                                : 0;
    return str_format(
        arena,
        "add toolset 14.%d (Visual Studio %d) in the Visual Studio Installer, and select it with "
        "`vcvarsall.bat x64 -vcvars_ver=14.%d`",
        toolset,
        toolset >= 30   ? 2022
        : toolset >= 20 ? 2019
        : toolset       ? 2017
                        : 2015,
        toolset);
}

bool remedy_msvc_toolset(Case *c) {
    Arena *arena = c->arena;
    // Without the release, the last year that the message names gives the lowest limit that it can have.
    int year = leading_number(c->match.captures[1], NULL), oldest = 0;
    int limit = year >= 2026 ? 59 : year == 2019 ? 29 : year == 2017 ? 16 : year && year < 2017 ? 0 : 39;
    if (release_find(c->facts.cuda)) release_msvc_range(c->facts.cuda, &oldest, &limit);
    const Release *newer = NULL;
    for (int newest = 0; (newer = release_after(newer));) {
        release_msvc_range(newer->version, &oldest, &newest);
        if (newest > limit && newest >= c->facts.msvc) break;
    }
    case_cause(c, "this CUDA toolkit accepts MSVC up to toolset 14.%d%s, and nvcc ran %s", limit,
               limit == 39 ? ", which is not every update of Visual Studio 2022" : "",
               c->facts.msvc ? str_format(arena, "14.%d", c->facts.msvc) : "another");
    return case_remedy(c, "%s; or install %s", select_toolset(arena, limit),
                       !newer ? "a newer toolkit"
                       : c->facts.msvc || limit >= 39
                           ? str_format(arena, "CUDA %s or newer", release_text(arena, newer->version))
                           : "a newer toolkit (today's Visual Studio 2022 needs CUDA 12.4)");
}

bool remedy_msvc_library(Case *c) {
    Version needed = version_of(c->match.captures[0]);
    int limit = needed.major >= 13 ? 44 : needed.major == 12 ? 39 : needed.major == 11 ? 29 : 16;
    return case_remedy(c, "install CUDA %s or newer; or %s", c->match.captures[0],
                       select_toolset(c->arena, limit));
}

bool remedy_dll(Case *c) {
    if (case_has_near(c, 0, 0, "paging file")) return false;
    if (remedy_jit_module(c)) return true;
    c->finding.module = module_being_imported(c);
    if (case_has_near(c, 0, 0, "Error loading \"~torch/lib/")) {
        c->finding.cause = "one of torch's own DLLs, or one that it needs, does not load";
        return case_remedy(
            c, "install the current Visual C++ Redistributable, and install torch again; torch 2.4.0 "
               "lacks an OpenMP DLL that 2.4.1 has");
    }
    if (*c->match.captures[0] &&
        case_has(c, str_format(c->arena, "Loading extension module %s", c->match.captures[0]))) {
        c->finding.code = ERR_NOT_BUILT;
        c->finding.cause =
            "torch's builder could not load the module that it was to build; the likely causes are, in "
            "order:\n"
            "1. an earlier build of it failed, as without cl.exe, and left no .pyd\n"
            "2. it was built with another major version of CUDA than torch, whose DLLs Python does not find";
        c->finding.module = NULL;
        return case_remedy(c, "`cuweld doctor` checks the tools; delete the module's folder in "
                              "torch_extensions, and run the program through `cuweld run`");
    }
    if (case_has_near(c, 0, 0, "procedure could not be found\nWinError 127")) {
        c->finding.code = ERR_ABI_MISMATCH;
        c->finding.cause =
            "a DLL lacks a function that the module uses, so the module was built for another version "
            "of it, as a rule of torch";
        return case_remedy(c, "install its build for the versions that " SHOW_TORCH
                              " prints, or build it from its "
                              "source with `cuweld install`");
    }
    c->finding.cause = "a DLL that the module needs was not found; the likely causes are, in order:\n"
                       "1. it was built for another CUDA or torch than the installed one\n"
                       "2. torch was not imported first\n"
                       "3. the DLL is only on PATH, which Python has not searched since 3.8";
    return case_remedy(
        c, "`cuweld inspect` on the module's .pyd names the DLL; then install a matching build, import "
           "torch first, or call os.add_dll_directory on the DLL's folder");
}
