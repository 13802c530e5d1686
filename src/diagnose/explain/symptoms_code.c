// Messages of compilers and linkers about a project's own code and flags.
#include "diagnose/explain/symptoms.h"

#define UNKNOWN_NAME_MESSAGES                                                                                \
    "error: \"%\" was not declared\nidentifier \"%\" is undefined\nundeclared identifier \"%\"\n"            \
    "error: \"%\" does not name a type\nunknown type name \"%\"\nhas no member named \"%\"\nhas no member "  \
    "\"%\"\n"                                                                                                \
    "no member named \"%\"\nerror: \"%\" is not a member of\nerror C3861: \"%\"\nerror C2065: \"%\"\n"       \
    "error C2039: \"%\"\nerror: \"%\" has not been declared\nerror: \"%\" in namespace\n"                    \
    "no arguments to \"%\" that depend on a template\nmust be a class or namespace name %::\n"               \
    "no storage class or type specifier %::\n"                                                               \
    "expected constructor, destructor, or type conversion before~ ~| %("

// clang-format off
const Symptom code_symptoms[] = {
    // Flags
    {ERR_BAD_FLAG, "D8021~invalid numeric argument \"%\"", "MSVC was given gcc's flag $1",
     "take it out of the build script for Windows, or build in WSL", NULL, NULL},
    {ERR_BAD_FLAG, "error: /Q%: No such file\nerror: /O%: No such file\nerror: /w%: No such file\nerror: /W%: No such file\n"
     "error: /std:%: No such file\nerror: /MD: No such file\nerror: /openmp: No such file\nerror: /EHsc: No such file",
     "gcc was given a flag of MSVC's", "take it out of the build script for Linux", NULL, NULL},
    {ERR_BAD_FLAG, "identifier \"Py%\" is undefined\nerror: \"Py%\" was not declared\nerror: \"Py%\" does not name a type",
     "the build asks for Python's limited API, and pybind11, which torch/extension.h includes, needs the whole of it",
     "turn py_limited_api off; or include torch/library.h and ATen's headers in place of torch/extension.h", NULL,
     "Py_LIMITED_API\npy_limited_api"},
    {ERR_BAD_FLAG, "A single input file is required for a non-link phase",
     "nvcc took a word of its command for a second source: a flag of MSVC's such as /O2, or part of a path with spaces",
     "pass the host compiler's flags with -Xcompiler, and move the project to a path without spaces", NULL, NULL},
    {ERR_BAD_FLAG, "nvcc fatal : redefinition of argument \"%\"", "this nvcc refuses to be given $1 twice",
     "take it out of the project's nvcc flags, since the builder passes it too", NULL, NULL},
    {ERR_BAD_FLAG, "nvcc fatal : Unknown option \"%\"", "this nvcc does not know $1",
     "pass a flag of the host compiler's with -Xcompiler; for one of nvcc's own, check with `nvcc --version` that the "
     "toolkit is as new as the project asks", NULL, NULL},

    // Missing files
    {ERR_HEADER_NOT_FOUND, "Could not find any cudnn.h matching version \"%\"", "", NULL, remedy_cudnn_version, NULL},
    {ERR_HEADER_NOT_FOUND, "Cannot find cudnn.h ~ %\nCould NOT find CUDNN", "", NULL, remedy_cudnn_layout, NULL},
    {ERR_HEADER_NOT_FOUND,
     "fatal error: %: No such file\nfatal error: \"%\" file not found\nCannot open include file: \"%\"\n"
     "cannot open source file \"%\"\n): fatal error C1083: ~\"%\": No such file",
     "$1 is not on the include path", NULL, remedy_header, NULL},
    {ERR_SOURCE_NOT_FOUND,
     "needed by~missing and no known rule to make it\nerror: ~.cpp: No such file\nerror: ~.cu: No such file\n"
     "error: ~.c: No such file\nCannot find source file",
     "a source that the build lists is not there: a git submodule is empty, or the archive or repository lacks it",
     "build from a clone, after `git submodule update --init --recursive` and `git pull`", NULL, NULL},
    {ERR_SOURCE_NOT_FOUND, ":1:1: error: expected unqualified-id before \".\" token\n(1): error C2059: ~\".\"",
     "the file is a symbolic link that was checked out or unpacked as a line of text",
     "clone again with `git clone -c core.symlinks=true`, or copy the file that it names in its place", NULL, NULL},
    {ERR_LIBRARY_NOT_FOUND,
     "LNK1104: ~\"%.lib\nLNK1181: ~\"%.lib\ncannot open file \"%.lib\"\ncannot open input file \"%.lib\"", "",
     "install $1.lib, or name its folder among the library folders", remedy_import_library, NULL},
    {ERR_HOST_COMPILER_UNUSABLE,
     "compiler_compat/ld: ~unable to initialize decompress status\ncompiler_compat/ld: ~file format not recognized\n"
     "compiler_compat/ld: ~unknown type [0x13]\ncompiler_compat/ld: cannot find /\n"
     "compiler_compat/ld: ~undefined reference to \"~@GLIBC",
     "conda's Python links with an ld of its own, in compiler_compat, which does not suit the system's compiler and libraries",
     "rename compiler_compat/ld in that environment, so that the system's is used", NULL, NULL},
    {ERR_COMPILE_FAILED, "error: ~.o: No such file or directory\ncannot find ~.o: No such file\nLNK1181: ~.obj\"",
     "the linker ran although a source was not compiled: an earlier error, or a torch whose cpp_extension.py was "
     "edited to run `ninja --version` in place of `ninja -v`",
     "undo that edit if it was made, build again, and give the first compiler error to `cuweld explain`", NULL,
     "!: fatal error: ~.h\n): error: \nnvcc fatal"},
    {ERR_LIBRARY_NOT_FOUND, "cannot find -l%\nunable to find library -l%\nlibrary not found for -l%",
     "the linker finds no lib$1.so on its search path", NULL, remedy_library, NULL},

    // The user's code
    {ERR_TORCH_API_REMOVED,
     "conversion function from \"~DeprecatedTypeProperties\"\ncannot convert \"~DeprecatedTypeProperties\" to\n"
     "no viable conversion from \"~DeprecatedTypeProperties\"",
     "since torch 2.6 the dispatch macros do not accept the result of Tensor.type()",
     "in AT_DISPATCH_..., replace `.type()` with `.scalar_type()`", remedy_aged_code, NULL},
    {ERR_TORCH_API_REMOVED, "torch.utils.ffi is deprecated\nNo module named \"torch.utils.ffi\"",
     "torch 1.0 removed torch.utils.ffi and the C interface that such extensions use",
     "port it to torch.utils.cpp_extension, or look for a branch or fork for torch 1.0 and later; as it is, it needs "
     "torch 0.4.1", NULL, NULL},
    {ERR_TORCH_API_REMOVED, "No module named \"torch._six\"\nfrom \"torch._six\"\ntorch._six\" has no attribute",
     "torch emptied torch._six from 1.9 on, and removed it in 2.0",
     "update the package that imports it, or use Python's own collections.abc, str, int and math.inf", NULL, NULL},
    {ERR_CUDA_API_REMOVED, "texture is not a template\ntexture\" does not name a type\nno template named \"texture\"",
     "CUDA 12 removed texture references", "port them to texture objects (cudaTextureObject_t); or use CUDA 11.8", NULL, NULL},
    {ERR_CUDA_API_REMOVED, "Instruction \"%\" without \".sync\" is not supported",
     "GPUs from sm_70 on have no $1 without a mask",
     "use the forms that end in _sync, such as `__shfl_down_sync(0xffffffff, ...)`", NULL, NULL},
    {ERR_CUDA_API_REMOVED, "function \"atomicAdd(double *, double)\" has already been defined",
     "CUDA has its own atomicAdd for double from sm_60 on, and the code defines another",
     "put that definition under `#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600`", NULL, NULL},
    {ERR_CUDA_API_REMOVED, "CUDA::nvToolsExt~not found\nFailed to find nvToolsExt\nlinks to: CUDA::nvToolsExt",
     "CUDA 12 has only the headers of NVTX 3, and the CMake files of older torch want the library nvToolsExt",
     "use a newer torch, or add NVTX from the installer of CUDA 11.8", NULL, NULL},
    // The code here is only that of the repeats; each name has its own.
    {ERR_TORCH_API_REMOVED, UNKNOWN_NAME_MESSAGES, "", NULL, remedy_unknown_name, NULL},
    {ERR_ARCH_LACKS_FEATURE,
     "no instance of overloaded function \"atomicAdd\" matches the argument list~ ~argument types are: (double *",
     "atomicAdd for double needs sm_60 or newer, and the build is for an older architecture too", "6.0", remedy_newer_arch, NULL},
    {ERR_ARCH_LACKS_FEATURE,
     "no instance of overloaded function \"atomicAdd\" matches the argument list~ ~argument types are: (__half *\n"
     "no instance of overloaded function \"atomicAdd\" matches the argument list~ ~argument types are: (half *\n"
     "no instance of overloaded function \"atomicAdd\" matches the argument list~ ~argument types are: (__half2 *",
     "atomicAdd for half types needs sm_70 or newer, and the build is for an older architecture too", "7.0", remedy_newer_arch, NULL},
    {ERR_COMPILE_FAILED,
     "no instance of overloaded function \"atomicAdd\" matches the argument list~ ~argument types are: (c10::",
     "CUDA's atomicAdd does not take torch's own types", "use `gpuAtomicAdd`, from <ATen/cuda/Atomic.cuh>", NULL, NULL},
    {ERR_COMPILE_FAILED, "no instance of function template \"THCCeilDiv\"",
     "on Windows long has 32 bits, so a literal such as 512L is not of a tensor size's type",
     "cast both arguments to `int64_t`", NULL, NULL},
    {ERR_HALF_OPERATORS_DISABLED,
     "no suitable conversion function from \"~__half~\" to\nno suitable conversion function from \"~__nv_bfloat16~\" to\n"
     "no suitable constructor exists to convert from ~ to \"__half\n"
     "no suitable constructor exists to convert from ~ to \"__nv_bfloat16\n"
     "operand types are: ~__half\noperand types are: ~half2\noperand types are: half \noperand types are: ~__nv_bfloat16",
     "torch's builder defines __CUDA_NO_HALF_CONVERSIONS__ and its like, which remove the conversions and operators "
     "of __half and __nv_bfloat16", NULL, remedy_half, NULL},
    {ERR_CUDA_IN_CXX_FILE,
     "error: \"threadIdx\" was not declared\nerror: \"blockIdx\" was not declared\n"
     "error: \"__global__\" does not name a type\nunknown type name \"__global__\"\n"
     "error: \"__syncthreads\" was not declared\nerror C2065: \"threadIdx\"\nerror C2065: \"blockIdx\"\n"
     "undeclared identifier \"threadIdx\"\nundeclared identifier \"blockIdx\"",
     "the host compiler was given device code, which only nvcc compiles", NULL, remedy_device_code, NULL},
    {ERR_CUDA_IN_CXX_FILE, "expected primary-expression before \"<\" token",
     "the host compiler was given a <<<...>>> launch, which only nvcc compiles", NULL, remedy_device_code, "<<<"},
    {ERR_ARCH_LACKS_FEATURE, "requires .target % or higher\nonly supported for % and up",
     "the code uses an instruction that needs $1 or newer", "$1", remedy_newer_arch, NULL},
    {ERR_ARCH_LACKS_FEATURE, "Instruction \"%~ not supported on .target \"%\"",
     "the code uses $1, which $2 does not have; some instructions exist only on one target such as sm_90a",
     "build that file only for the architectures that it was written for, with their letter: 9.0a, 10.0a or 12.0a", NULL, NULL},
    {ERR_ARCH_LACKS_FEATURE, "uses too much shared data", "a kernel declares more than 48 KiB of shared memory",
     "make its arrays smaller, or use dynamic shared memory with cudaFuncAttributeMaxDynamicSharedMemorySize", NULL, NULL},
    {ERR_DEVICE_LINK_NEEDED, "Unresolved extern function \"%\"",
     "device code calls $1, which is defined in another file or nowhere",
     "compile with -rdc=true and link the device code, or define the function in a header", NULL, NULL},
    {ERR_LINK_FAILED, "recompile with -fPIC", "an object or static library in the link is not position-independent",
     "build the one that the line names with -fPIC: `-Xcompiler -fPIC` for nvcc, CMAKE_POSITION_INDEPENDENT_CODE in CMake",
     NULL, NULL},
    {ERR_LINK_FAILED, "relocation truncated to fit", "the binary is past 2 GiB, as a rule from the code of many GPUs",
     "build for fewer architectures, with TORCH_CUDA_ARCH_LIST or CUDAARCHS", NULL, NULL},

    // Usual mistakes
    {ERR_COMPILE_FAILED,
     "::def(~<unresolved overloaded function type>\nno instance of function template \"pybind11::~::def\" matches\n"
     "no instance of overloaded function \"pybind11::~::def\" matches\nno matching member function for call to \"def\"\n"
     "C2672: \"pybind11::~::def\"",
     "the function given to def has overloads or is a template, so its name does not say which one is meant; torch's "
     "and CUDA's headers declare names such as add, max and exp too",
     "give it a name of its own, or choose one with `py::overload_cast<ARGUMENTS>(&f)` or `&f<float>`", NULL, NULL},
    {ERR_COMPILE_FAILED, UNKNOWN_NAME_MESSAGES, "", NULL, remedy_foreign_name, NULL},
    {0},
};
// clang-format on
