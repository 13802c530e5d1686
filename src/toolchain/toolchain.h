// What a build needs, and the tools that serve it. find/ learns the facts, choose/ decides, install/ adds.
#pragma once

#include "host/objection.h"
#include "host/platform.h"
#include "host/version.h"
#include "toolchain/arch.h"
#include "toolchain/saved.h"

typedef struct {
    const char *nvcc; // with links resolved
    const char *root;
    Version version;
    Strs include_dirs; // what a host compiler needs to find the toolkit's headers, CCCL too
    Strs library_dirs; // without the stubs
    Digest identity;   // changes when any of its programs does
    Strs programs;     // those files

    const char *layout;     // "installer", "distribution", "conda", "wheels" or "hpc-sdk"
    int max_gcc, max_clang; // major versions; 0 if unknown
    int min_msvc, max_msvc; // toolsets, 39 for 14.39; both 0 if unknown
    int max_standard;       // 20 for C++20
    Archs archs;            // all that it compiles for, in rising order
    Objection defect;       // if set, the other facts may be missing
    const char *doubt;      // why it may fail although nothing is missing, or NULL
} Toolkit;

typedef enum { COMPILER_GCC, COMPILER_CLANG, COMPILER_MSVC } CompilerFamily;

typedef struct {
    const char *cxx, *cc; // absolute
    CompilerFamily family;
    Version version;
    Strs include_dirs; // its built-in search list for C++, in order
    Strs library_dirs; // its built-in search list
    Digest identity;   // changes when the driver, its compiler proper, assembler or linker does
    Strs programs;     // those files, but for `cc`
    bool is_wrapper;   // it only runs the real driver

    int libstdcxx; // the gcc release that its C++ library is from; 0 for another library
    Version glibc;
    // MSVC's: its version is its toolset's, and its search lists are those of msvc_environment.
    Strs program_dirs;
    const char *sdk;
    Version min_cuda; // the oldest that its C++ library accepts
    Objection defect; // if set, the other facts may be missing
} HostCompiler;

typedef struct {
    const char *executable;
    Version version;
    Strs include_dirs;
    Strs search_path;
    const char *module_suffix; // ".cpython-312-x86_64-linux-gnu.so"
    const char *prefix, *base_prefix;
    bool has_headers;
} Python;

typedef enum { BINDING_NONE, BINDING_C_API, BINDING_PYBIND11, BINDING_NANOBIND } BindingKind;

typedef struct {
    Strs include_dirs;
    Strs sources; // of the binding library itself, to be compiled in
} Binding;

typedef struct {
    const char *root, *library_dir;
    Strs include_dirs;
    Version version;
    Version cuda;   // all zero for a build without CUDA
    int standard;   // the -std=c++NN that its own builder passes
    Strs abi_flags; // the -D flags that its own builder passes, if any
    bool cxx11_abi;
} Torch;

typedef struct {
    // The user's choices as typed, or NULL. The environment is read from the Machine.
    const char *cuda, *cudnn, *host_compiler, *python, *arch, *compiler;
    Strs python_search_path; // the caller's sys.path; if empty, the interpreter is asked
    Preferences preferences; // filled in with the saved answers, unless `only_preferences`
    bool only_preferences;   // the caller has weighed the variables, so they choose nothing

    bool uses_cuda;         // the toolkit's headers or libraries
    bool compiles_cuda;     // nvcc runs
    bool arch_in_flags;     // the user's flags name the architectures, so none is chosen
    bool uses_python;       // Python's headers
    bool uses_torch;        // then pybind11 is torch's copy
    bool uses_xla;          // jaxlib's headers, which count among the binding's
    bool uses_tensorflow;   // then a toolkit of its major version comes first
    bool torch_conventions; // as torch's builder: CC is nvcc's host compiler, aged architectures are dropped
    BindingKind binding;
    Strs libraries;           // "cublas", "cudnn": those that cuweld knows may add include folders
    Strs cuda_flags;          // the user's, read for -ccbin and -allow-unsupported-compiler
    bool confirm;             // test-compile even a pair that the toolkit says it supports
    const Platform *platform; // that choices and remedies are for; NULL for this one
} Needs;

static inline const Platform *needs_platform(const Needs *needs) {
    return needs->platform ? needs->platform : THIS_PLATFORM;
}

// A part that is not needed is NULL.
typedef struct {
    const Platform *platform; // that it builds for
    const Toolkit *toolkit;
    const HostCompiler *host;      // compiles C and C++, and links
    const HostCompiler *cuda_host; // nvcc's -ccbin; usually the same
    const char *cuda_clang;        // set when clang++ compiles CUDA in place of nvcc
    Strs cuda_flags;               // what this pair needs on each CUDA compile
    const Python *python;
    const Torch *torch;
    Binding binding;
    Archs archs;
    Strs library_include_dirs; // of needed libraries that lie outside the toolkit; for -I, before its own
    Strs library_dirs;         // likewise
    Strs library_files;        // those libraries, which toolchain_library_file prefers
    Strs notes;                // for the user, when a build runs: "no GPU found, building for ..."
} Toolchain;

// Where other tools expect to find its bin and include.
const char *toolkit_home(const Toolkit *toolkit);

// The file to link for a library such as "cudart", "cublas" or "cudart_static", in the toolkit or the
// toolchain's library folders, even where only libNAME.so.N exists. NULL if it is not there.
const char *toolchain_library_file(Arena *arena, const Toolchain *toolchain, const char *name);
// The file to link in that folder, or NULL.
const char *library_in_folder(Arena *arena, const char *folder, const char *name);
// The newest major version of that gcc or clang that the toolkit accepts; 0 if unknown, and for MSVC.
int toolkit_limit_for(const Toolkit *toolkit, const HostCompiler *compiler);
