#include "diagnose/explain/symptoms.h"

#include "exec/step_faults.h"

// clang-format off
const Symptom symptoms[] = {
    // The machine
    {ERR_OUT_OF_MEMORY,
     OUT_OF_MEMORY_MESSAGES,
     "a compiler was killed or ran out of memory",
     "run fewer at once with `" SET_VARIABLE " MAX_JOBS=1`, or build for fewer architectures", NULL, NULL},
    {ERR_IO, FULL_DISK_MESSAGES, "a disk is full",
     "free some space, or set TMPDIR and CUWELD_CACHE_DIR to folders on a larger disk", NULL, NULL},
    {ERR_IO, STALE_FILE_MESSAGE,
     "another machine replaced a file in a shared build folder while this one was using it",
     "give each machine a build folder of its own (TORCH_EXTENSIONS_DIR), or build once before the others start",
     NULL, NULL},

    // Finding the tools
    {ERR_TOOLKIT_NOT_FOUND,
     "CUDA_HOME environment variable is not set\nnvcc: not found\nnvcc: command not found\n"
     "command not found: nvcc\nnvcc: No such file or directory\nNo such file or directory: \"~nvcc\"\n"
     "nvcc\" failed: No such file\nCommand \"nvcc\" not found\nnvcc\" is not recognized\nnvcc was not found\n"
     "No CMAKE_CUDA_COMPILER could be found\nFailed to find nvcc\nCould not find nvcc\n"
     "Could NOT find CUDA (\nCould NOT find CUDAToolkit\nCUDA_TOOLKIT_ROOT_DIR not found or specified\n"
     "Specify CUDA_TOOLKIT_ROOT_DIR",
     "the build found no nvcc; CUDA's runtime libraries, which torch and conda's cudatoolkit bring, hold no compiler",
     NULL, remedy_toolkit, NULL},
    {ERR_HOST_COMPILER_NOT_FOUND,
     "Command \"[\"where\", \"cl\"]\" returned non-zero\nCannot find compiler \"cl.exe\" in PATH\n"
     "Microsoft Visual C++ % or greater is required",
     "Microsoft's C++ compiler, cl.exe, is not on PATH; on Windows nvcc accepts no other, and VS Code has none",
     "install Visual Studio's Build Tools with \"Desktop development with C++\", and build from its "
     "\"x64 Native Tools Command Prompt\", or, for a torch extension, through `cuweld run` from any prompt", NULL, NULL},
    {ERR_HOST_COMPILER_NOT_FOUND,
     "cannot execute \"cc1plus\"\nerror trying to exec \"cc1plus\"\nNo CMAKE_CXX_COMPILER could be found\n"
     "Command \"[\"which\", \"%++\"]\" returned non-zero\ng++\" failed: No such file\n++: not found\n"
     "Failed to preprocess host compiler properties",
     "the build found no working C++ compiler; gcc needs the g++ package of its own version",
     NULL, remedy_other_host, NULL},
    {ERR_NINJA_NOT_FOUND, "No such file or directory: \"ninja\"\nNinja is required to load C++ extensions",
     "torch's builder runs ninja, which is not on this process's PATH", NULL, remedy_ninja, NULL},
    {ERR_BUILD_ISOLATION, "No module named \"torch\"",
     "setup.py imports torch, and pip builds in a fresh environment that cannot see the installed one",
     "install torch first, then run `pip install --no-build-isolation` on the project", NULL,
     "pip-build-env\nGetting requirements to build\nget_requires_for_build\nbuild_wheel\nbuild isolation"},
    {ERR_PACKAGE_NOT_FOUND, "No module named \"torch\"", "this interpreter cannot see torch",
     "install it; if it is installed and this came from pip, add --no-build-isolation, since pip builds in a "
     "fresh environment", NULL, NULL},

    // Versions that do not fit
    {ERR_TORCH_CUDA_MISMATCH,
     // Some releases of torch raise the format and its values as a tuple.
     "use the same CUDA versions.~, \"%\", \"%\")\n"
     "The detected CUDA version (%) mismatches the version that was used to compile~ ~PyTorch (%)\n"
     "The detected CUDA version (%) mismatches",
     "the build found the nvcc of CUDA $1, and torch was built with another major version",
     NULL, remedy_torch_cuda, NULL},
    {ERR_HOST_COMPILER_TOO_NEW,
     "gcc versions later than % are not supported\nunsupported GNU version! gcc % and up are not supported",
     "the gcc that nvcc ran is newer than its toolkit accepts", NULL, remedy_gcc_limit, NULL},
    {ERR_HOST_COMPILER_TOO_NEW, "unsupported clang version! clang version must be less than %",
     "the clang that nvcc ran is newer than its toolkit accepts", NULL, remedy_clang_limit, NULL},
    {ERR_HOST_COMPILER_TOO_NEW, "is greater than the maximum required version by CUDA",
     "by torch's own table, the C++ compiler is newer than the CUDA toolkit accepts", NULL, remedy_other_host, NULL},
    {ERR_HOST_COMPILER_TOO_NEW, "STL1002: Unexpected compiler version, expected CUDA % or newer",
     "this version of Microsoft's C++ library needs CUDA $1 or newer; -allow-unsupported-compiler does not lift that",
     "install CUDA $1 or newer, or select an older MSVC toolset with `vcvarsall.bat x64 -vcvars_ver=14.39`", NULL, NULL},
    {ERR_HOST_COMPILER_TOO_NEW, "unsupported Microsoft Visual Studio version",
     "the MSVC toolset is outside the toolkit's range, even if the message names its year: CUDA up to 12.3 stops "
     "at toolset 14.39, and CUDA up to 13.1 at 14.4x",
     "install CUDA 12.4 or newer (13.2 for toolset 14.5x), or add toolset 14.39 in the Visual Studio Installer and "
     "select it with `vcvarsall.bat x64 -vcvars_ver=14.39`", NULL, NULL},
    {ERR_HOST_COMPILER_TOO_OLD,
     "with a too old version of GCC\nis less than the minimum required version by CUDA",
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
     "bits/utility.h~missing initializer for constexpr variable\n"
     "bits/stl_iterator.h~member access into incomplete type \"const __normal_iterator",
     "nvcc cannot parse the standard headers of a compiler that is newer than its toolkit",
     NULL, remedy_other_host, NULL},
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
     "CMAKE_CUDA_ARCHITECTURES must be non-empty",
     "CMake has no GPU architecture to build for", NULL, remedy_name_arch, NULL},
    {ERR_CXX_STANDARD, "C++% or later compatible compiler is required\nYou need C++% to compile\n"
     "requires at least C++%. Define\nC++ versions less than C++% are not supported",
     "the headers need C++$1, and the build passes a lower -std", NULL, remedy_standard, NULL},
    {ERR_CXX_STANDARD, "Value \"c++%\" is not defined for option \"std\"\nunrecognized command~option \"-std=c++%\"",
     "the compiler is too old to know C++$1", "use a newer compiler and toolkit, or lower -std if the code allows", NULL, NULL},

    // Missing files
    {ERR_HEADER_NOT_FOUND, "Could not find any cudnn.h matching version \"%\"", "", NULL, remedy_cudnn_version, NULL},
    {ERR_HEADER_NOT_FOUND, "Cannot find cudnn.h ~ %\nCould NOT find CUDNN", "", NULL, remedy_cudnn_layout, NULL},
    {ERR_HEADER_NOT_FOUND,
     "fatal error: %: No such file\nfatal error: \"%\" file not found\nCannot open include file: \"%\"\n"
     "cannot open source file \"%\"\n): fatal error C1083: ~\"%\": No such file",
     "$1 is not on the include path", NULL, remedy_header, NULL},
    {ERR_LIBRARY_NOT_FOUND,
     "LNK1104: ~\"%.lib\nLNK1181: ~\"%.lib\ncannot open file \"%.lib\"\ncannot open input file \"%.lib\"", "",
     "install $1.lib, or name its folder among the library folders", remedy_import_library, NULL},
    {ERR_LIBRARY_NOT_FOUND, "cannot find -l%\nunable to find library -l%\nlibrary not found for -l%",
     "the linker finds no lib$1.so on its search path", NULL, remedy_library, NULL},

    // The user's code
    {ERR_TORCH_API_REMOVED,
     "conversion function from \"~DeprecatedTypeProperties\"\ncannot convert \"~DeprecatedTypeProperties\" to\n"
     "no viable conversion from \"~DeprecatedTypeProperties\"",
     "since torch 2.6 the dispatch macros do not accept the result of Tensor.type()",
     "in AT_DISPATCH_..., replace `.type()` with `.scalar_type()`", NULL, NULL},
    {ERR_TORCH_API_REMOVED,
     "error: \"%\" was not declared\nidentifier \"%\" is undefined\nundeclared identifier \"%\"\n"
     "error: \"%\" does not name a type\nunknown type name \"%\"\nhas no member named \"%\"\nhas no member \"%\"\n"
     "no member named \"%\"\nerror: \"%\" is not a member of\nerror C3861: \"%\"\n"
     "no arguments to \"%\" that depend on a template",
     "", NULL, remedy_removed_name, NULL},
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
     "undeclared identifier \"threadIdx\"\nundeclared identifier \"blockIdx\"",
     "the host compiler was given device code, which only nvcc compiles",
     "move the kernel to a .cu file, or rename this file to end in .cu", NULL, NULL},
    {ERR_CUDA_IN_CXX_FILE, "expected primary-expression before \"<\" token",
     "the host compiler was given a <<<...>>> launch, which only nvcc compiles",
     "move the launch to a .cu file, or rename this file to end in .cu", NULL, "<<<"},
    {ERR_ARCH_LACKS_FEATURE, "requires .target % or higher", "the code uses an instruction that needs $1 or newer",
     NULL, remedy_newer_arch, NULL},
    {ERR_DEVICE_LINK_NEEDED, "Unresolved extern function \"%\"",
     "device code calls $1, which is defined in another file or nowhere",
     "compile with -rdc=true and link the device code, or define the function in a header", NULL, NULL},

    // Linking, loading and running
    {ERR_DEVICE_LINK_NEEDED,
     "undefined symbol: __cudaRegisterLinkedBinary\nundefined reference to \"__cudaRegisterLinkedBinary\n"
     "error LNK20~__cudaRegisterLinkedBinary",
     "objects were compiled with -rdc=true, but their device code was never linked",
     "add the `nvcc -dlink` step: dlink=True in a CUDAExtension, CUDA_RESOLVE_DEVICE_SYMBOLS in CMake", NULL, NULL},
    {ERR_UNDEFINED_SYMBOL, "undefined symbol: %\nundefined reference to \"%", "$1 is used but defined nowhere",
     NULL, remedy_undefined_symbol, NULL},
    {ERR_UNDEFINED_SYMBOL, "error LNK20~data_ptr<long>\nerror LNK20~::data<long>",
     "on Windows long has 32 bits, and torch has no tensor of it", "replace `long` with `int64_t`", NULL, NULL},
    {ERR_UNDEFINED_SYMBOL, "error LNK2019:\nerror LNK2001:", "the symbol in that line is used but defined nowhere",
     "add the source file or library that defines it, and check that its declaration matches; a DLL offers only "
     "what it marks __declspec(dllexport)", remedy_msvc_symbol, NULL},
    {ERR_RUNTIME_LIBRARY_TOO_OLD, "version \"GLIBCXX_%\" not found\nversion \"CXXABI_%\" not found",
     "the libstdc++ that this process loaded, often a conda environment's, lacks version $1 of the compiler's symbols",
     "update it, in conda with `conda install -c conda-forge libstdcxx-ng`, or rebuild with an older compiler", NULL, NULL},
    {ERR_RUNTIME_LIBRARY_TOO_OLD, "version \"GLIBC_%\" not found",
     "the binary was built on a system with glibc $1 or newer, and this one's is older",
     "build it from source here, with `pip install --no-binary`, or use a wheel with an older manylinux tag", NULL, NULL},
    {ERR_RUNTIME_LIBRARY_MISSING, "lib%: cannot open shared object file", "the loader cannot find lib$1",
     NULL, remedy_shared_library, NULL},
    {ERR_STATIC_TLS, "lib%: cannot allocate memory in static TLS block",
     "", NULL, remedy_preload, NULL},
    {ERR_RUNTIME_LIBRARY_MISSING, "DLL load failed",
     "a DLL that the module needs was not found; since Python 3.8, PATH is not searched for them",
     "before the import, call os.add_dll_directory on the toolkit's bin folder, and import torch first if the module "
     "uses it; `cuweld inspect` on the .pyd names the DLL",
     NULL, NULL},
    {ERR_DRIVER_TOO_OLD,
     "CUDA driver version is insufficient for CUDA runtime version\nThe NVIDIA driver on your system is too old\n"
     "Found no NVIDIA driver on your system",
     "the NVIDIA driver is missing, or older than the program's CUDA runtime", NULL, remedy_driver, NULL},
    {ERR_PTX_TOO_NEW, "PTX was compiled with an unsupported toolchain",
     "the binary has only PTX for this GPU, from a toolkit that is newer than the driver", NULL, remedy_rebuild_for_gpu, NULL},
    {ERR_NO_KERNEL_IMAGE, "no kernel image is available for execution",
     "the binary was not built for this GPU's architecture", NULL, remedy_rebuild_for_gpu, NULL},
    {ERR_NO_KERNEL_IMAGE, "Not compiled with GPU\nNot compiled with gpu\nNot compiled with CUDA",
     "setup.py saw no GPU or no toolkit when it ran, and left the CUDA sources out",
     "run `" SET_VARIABLE " FORCE_CUDA=1`, set TORCH_CUDA_ARCH_LIST, and reinstall with "
     "`pip install --no-cache-dir --force-reinstall`",
     NULL, NULL},
    {ERR_WHEEL_UNSUPPORTED, ".whl is not a supported wheel on this platform",
     "the Python, ABI or platform tag in the wheel's name does not fit this interpreter; CUDA has no part in it",
     "`pip debug --verbose` lists the tags that fit; get such a wheel, or build from source", NULL, NULL},
    {ERR_IO, "UnicodeDecodeError: \"cp%\" codec\nUnicodeDecodeError: \"gbk\" codec",
     "Python read a UTF-8 file in the system's legacy encoding",
     "set PYTHONUTF8=1, or pass encoding=\"utf-8\" to open()", NULL, NULL},
};
// clang-format on

const size_t symptom_count = COUNT_OF(symptoms);
