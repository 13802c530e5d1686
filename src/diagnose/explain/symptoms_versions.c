// Messages that mean that two of the toolkit, compiler, C library, torch and GPU do not fit together.
#include "diagnose/explain/symptoms.h"

// clang-format off
const Symptom version_symptoms[] = {
    {ERR_TORCH_CUDA_MISMATCH,
     // Some releases of torch raise the format and its values as a tuple.
     "use the same CUDA versions.~, \"%\", \"%\")\n"
     "The detected CUDA version (%) mismatches the version that was used to compile~ ~PyTorch (%)\n"
     "The detected CUDA version (%) mismatches\n"
     "Installed CUDA version % does not match the version torch was compiled with %",
     "the build found the nvcc of CUDA $1, and torch was built with another major version",
     NULL, remedy_torch_cuda, "!accepting this combination"},
    {ERR_TORCH_CUDA_MISMATCH, "does not match the version used to compile Pytorch binaries.~ Cuda %",
     "this project's setup.py wants the nvcc of exactly the release that torch was built with, CUDA $1",
     "install CUDA $1 and set CUDA_HOME to it, or a torch built for your nvcc; if only the minor versions differ, "
     "taking that check out of setup.py is safe", NULL, NULL},
    {ERR_TOOLKIT_TOO_OLD,
     "only supported on CUDA % and above\nCUDA % or higher is required\nrequires CUDA % or\nneeds CUDA % or\n"
     "PyTorch requires CUDA % ",
     "the project needs CUDA $1 or newer, and the nvcc that it found is older", NULL, remedy_newer_toolkit, NULL},
    {ERR_TOOLKIT_TOO_OLD, "Unknown option \"~generate-dependencies-with-compile",
     "torch's builder passes a flag that this nvcc is too old for", NULL, remedy_newer_toolkit, NULL},
    {ERR_HOST_COMPILER_TOO_NEW,
     "gcc versions later than % are not supported\nunsupported GNU version! gcc % and up are not supported",
     "the gcc that nvcc ran is newer than its toolkit accepts", NULL, remedy_gcc_limit, NULL},
    {ERR_HOST_COMPILER_TOO_NEW, "unsupported clang version! clang version must be less than %",
     "the clang that nvcc ran is newer than its toolkit accepts", NULL, remedy_clang_limit, NULL},
    {ERR_HOST_COMPILER_TOO_NEW, "is greater than the maximum required version by CUDA",
     "by torch's own table, the C++ compiler is newer than the CUDA toolkit accepts", NULL, remedy_other_host, NULL},
    {ERR_HOST_COMPILER_TOO_NEW, "STL1002: Unexpected compiler version, expected CUDA % or newer",
     "this version of Microsoft's C++ library needs CUDA $1 or newer; -allow-unsupported-compiler does not lift that",
     NULL, remedy_msvc_library, NULL},
    {ERR_HOST_COMPILER_TOO_NEW,
     "unsupported Microsoft Visual Studio version! Only the versions between % and %\n"
     "unsupported Microsoft Visual Studio version\nHost compiler targets unsupported OS",
     "", NULL, remedy_msvc_toolset, NULL},
    {ERR_HOST_COMPILER_TOO_OLD,
     "with a too old version of GCC\nis less than the minimum required version by CUDA\n"
     "Your compiler (~ may be ABI-incompatible",
     "the C++ compiler is older than torch or the toolkit needs", NULL, remedy_other_host, NULL},
    {ERR_GLIBC_CLASH, "exception specification is incompatible with that of previous function \"%\"",
     "this glibc declares $1 as noexcept and the toolkit's header does not; another gcc of the same system does not help",
     NULL, remedy_glibc, "mathcalls\nmath_functions"},
    {ERR_HOST_HEADERS_CLASH, "std_function.h~parameter packs not expanded with",
     "nvcc 11.5 and older mistranslate <functional> of gcc 11.2 and later, although they accept that gcc",
     NULL, remedy_other_host, NULL},
    {ERR_HOST_HEADERS_CLASH,
     "/stdlib.h~identifier \"_Float32\" is undefined\nc++config.h~user-defined literal operator not found\n"
     "/type_traits~type name is not allowed\n/tuple~type name is not allowed\n"
     "/type_traits~identifier \"char8_t\" is undefined\n/type_traits~identifier \"__%\" is undefined\n"
     "floatn.h~invalid argument to attribute \"__mode__\"\nfloatn.h~identifier \"__float128\"\n"
     "floatn-common.h~invalid combination of type specifiers\nidentifier \"_Float128\" is undefined\n"
     "intrin.h~identifier \"__builtin_ia32_%\" is undefined\nintrin.h~argument of type~is incompatible\n"
     "attribute \"__malloc__\" does not take arguments\n/type_traits~identifier \"__is_%\" is undefined\n"
     "/tuple~mismatched argument pack lengths\n/chrono~internal compiler error\nshared_ptr_base.h~more than one instance of overloaded function \"std::__to_address\n"
     "bits/utility.h~missing initializer for constexpr variable\n"
     "bits/stl_iterator.h~member access into incomplete type \"const __normal_iterator",
     "nvcc cannot parse the standard headers of a compiler that is newer than its toolkit",
     NULL, remedy_other_host, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "basic_string.tcc~cannot call member function~_M_set_sharable",
     "nvcc 10.1.105 mistranslates <string>", "use CUDA 10.1 update 2 (10.1.243) or newer", NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "impl/boxing.h~expected primary-expression before \">\" token",
     "nvcc 12.4 and later mistranslate ATen/core/boxing/impl/boxing.h of torch 2.2 and older",
     "use a newer torch, 2.3 or later; or use CUDA 12.3 or older", NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "pybind11/~cast.h~expected template-name before",
     "the nvcc of CUDA 12 mistranslates the cast.h of pybind11 before 2.11 for gcc 12 and later",
     "use gcc 11; or use a newer pybind11, which for a torch extension means torch 2.2 or later", NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "cast.h~too few arguments for template template parameter",
     "with MSVC, the nvcc of CUDA 11.6 and 11.7 cannot compile the cast.h of pybind11 before 2.10, as in torch 1.12",
     "use torch 1.13 or later; or keep torch/extension.h out of the .cu files, which need only torch/types.h", NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "compiled_autograd.h~C2872",
     "with MSVC, nvcc cannot compile compiled_autograd.h, which this torch's torch/extension.h includes",
     "keep torch/extension.h out of the .cu files, which need only torch/types.h; or use another torch, such as 2.8",
     NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH,
     "torch/~member \"torch::jit::~may not be initialized\ntorch/~a member with an in-class initializer must be const\n"
     "pybind11/cast.h~explicit type is missing",
     "with MSVC, nvcc cannot compile the headers that torch/extension.h includes in torch 1.4 to 1.7",
     "keep torch/extension.h out of the .cu files, which need only ATen/ATen.h; or use torch 1.8 or later", NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "dispatch_segmented_sort.cuh~invalid combination of type specifiers",
     "the CUB that comes with CUDA 11.6 to 12.0 names a variable small, which Windows's headers define as char",
     "use a newer toolkit, or put a newer CUB first on the include path; or add `#undef small` after windows.h",
     NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "invalid combination of type specifiers~ ~bool char\ninvalid combination of type specifiers~ ~int char",
     "a header names a variable small, which Windows's rpcndr.h defines as char",
     "define WIN32_LEAN_AND_MEAN for the build, or add `#undef small` after windows.h", NULL, NULL},
    {ERR_LIBRARY_HEADER_CLASH, "version of CUB in your include path is not compatible with this release of Thrust",
     "the build names a CUB of its own, and CUDA 11 and later bring theirs",
     "take that CUB off the include path: unset CUB_HOME, or remove conda's nvidiacub", NULL, NULL},
    {ERR_TOOLKIT_MIXED,
     "Unsupported .version\nCUDA compiler and CUDA toolkit headers are incompatible\n"
     "__cudaLaunch\" was not declared\nmacro \"__cudaLaunch\" ~arguments",
     "nvcc, ptxas, cicc and the headers are not all from one CUDA release; pip's nvcc wheel does not pin the others",
     NULL, remedy_mixed_wheels, NULL},
    {ERR_ARCH_TOO_NEW,
     "Unsupported gpu architecture \"%\"\nValue \"%\" is not defined for option \"gpu-\n"
     "Unknown CUDA arch (%)\nUnknown CUDA Architecture Name %\nunsupported CUDA gpu architecture: %",
     "", NULL, remedy_unknown_arch, NULL},
    {ERR_ARCH_NOT_GIVEN, "IndexError: list index out of range",
     "torch saw no GPU, as in `docker build`, and TORCH_CUDA_ARCH_LIST is not set, so its list of architectures is empty",
     NULL, remedy_empty_arch_list, NULL},
    {ERR_ARCH_NOT_GIVEN,
     "CUDA_ARCHITECTURES is set to \"native\", but no~GPU was detected\nCUDA_ARCHITECTURES is empty for target\n"
     "CMAKE_CUDA_ARCHITECTURES must be non-empty\nFailed to detect a default CUDA architecture",
     "CMake has no GPU architecture to build for", NULL, remedy_name_arch, NULL},
    {ERR_CXX_STANDARD, "C++% or later compatible compiler is required\nYou need C++% to compile\n"
     "requires at least C++%. Define\nrequires compiler and library support for the ISO C++ 20%\nC++ versions less than C++% are not supported",
     "the headers need C++$1, and the build passes a lower -std", NULL, remedy_standard, NULL},
    {ERR_CXX_STANDARD, "Value \"c++%\" is not defined for option \"std\"\nunrecognized command~option \"-std=c++%\"",
     "the compiler is too old to know C++$1", NULL, remedy_unknown_standard, NULL},
    {0},
};
// clang-format on
