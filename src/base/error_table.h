// Every error that cuweld reports: X(constant, stable code, what it means, what usually helps).
// Codes are never renamed. `make docs` writes docs/errors.md from this table.
#pragma once

// clang-format off
#define ERROR_TABLE(X) \
    X(USAGE, "usage", "An argument or option is wrong.", \
      "See `cuweld COMMAND --help`.") \
    X(INTERRUPTED, "interrupted", "The build was stopped before it finished.", \
      "Run it again; finished steps are cached.") \
    X(IO, "io", "A file or folder could not be read or written.", \
      "Check the path, its permissions and the free space.") \
    X(UNSUPPORTED, "unsupported", "cuweld cannot do what was asked.", \
      "The message names what is supported.") \
    X(SOURCE_NOT_FOUND, "source-not-found", "A source file does not exist or cannot be read.", \
      "Check the path; a relative one starts from the current folder.") \
    X(SOURCE_UNKNOWN_TYPE, "source-unknown-type", "A source file is not CUDA, C++ or C.", \
      "Give .cu, .cpp or .c files, and name the folders of headers with -I.") \
    X(NO_BINDING, "no-binding", "The sources define no Python module and no bare kernel.", \
      "Add PYBIND11_MODULE, NB_MODULE or a PyInit_ function, or build with --kind shared.") \
    X(MODULE_NAME, "module-name", "The module's name cannot be used with these sources.", \
      "Use an identifier, or leave the name out to get the one in the sources.") \
    X(PROJECT_INVALID, "project-invalid", "A project's pyproject.toml cannot be read, or has a wrong key or value.", \
      "The message names the key; docs/reference/projects.md lists them all.") \
    X(CACHE_UNUSABLE, "cache-unusable", "The cache folder cannot be created or written.", \
      "Set CUWELD_CACHE_DIR to a folder that you can write to.") \
    X(CACHE_UNTRUSTED, "cache-untrusted", "Other users can write to the cache folder.", \
      "Use a folder of your own, or set CUWELD_CACHE_SHARED=1 to trust them.") \
    X(RECORDING_UNUSABLE, "recording-unusable", "A recording is missing, unreadable, damaged or of a later format.", \
      "Check CUWELD_PREBUILT and the folder's permissions, or record it again.") \
    X(NOT_RECORDED, "not-recorded", "The recording does not have this build, and it cannot be built here.", \
      "The message says what differs. Record it again with `cuweld run --record`.") \
    X(TOO_LARGE, "too-large", "The sources are past a limit on their size, number or depth of includes.", \
      "Split the build, or link the data or some of the code as a library.") \
    X(TOOLKIT_NOT_FOUND, "toolkit-not-found", "No CUDA toolkit with nvcc was found.", \
      "Set CUDA_HOME to the folder that holds bin/nvcc, or run `cuweld doctor --fix`.") \
    X(HOST_COMPILER_NOT_FOUND, "host-compiler-not-found", "No C++ compiler was found.", \
      "Install g++, or run `cuweld doctor --fix`.") \
    X(WINDOWS_SDK_NOT_FOUND, "windows-sdk-not-found", "MSVC is installed without the Windows SDK, which holds its C library.", \
      "In the Visual Studio Installer, add the component Windows 11 SDK (Microsoft.VisualStudio.Component.Windows11SDK.22621).") \
    X(TOOLKIT_INCOMPLETE, "toolkit-incomplete", "The CUDA toolkit lacks a part that a build needs, or its nvcc does not run.", \
      "Install the missing part, or a whole toolkit with `cuweld toolchain install`.") \
    X(TOOLKIT_MIXED, "toolkit-mixed", "The CUDA toolkit's parts come from different releases.", \
      "Install nvcc, nvvm, crt and the runtime at one version, as `cuweld toolchain install` does.") \
    X(HOST_COMPILER_UNUSABLE, "host-compiler-unusable", "The program named is not a working gcc, clang or MSVC for C++.", \
      "Install its C++ part (g++ for gcc), or name another with --host-compiler.") \
    X(HOST_COMPILER_TOO_NEW, "host-compiler-too-new", "The C++ compiler is newer than the CUDA toolkit accepts.", \
      "Use an older compiler or a newer toolkit; -allow-unsupported-compiler seldom helps.") \
    X(HOST_COMPILER_TOO_OLD, "host-compiler-too-old", "The C++ compiler is older than the toolkit or framework needs.", \
      "Use a newer compiler; `cuweld doctor --fix` installs one.") \
    X(HOST_HEADERS_CLASH, "host-headers-clash", "nvcc cannot parse the compiler's C++ library, whatever the versions say.", \
      "Use an older gcc or a newer toolkit. For clang, the gcc whose library it uses counts.") \
    X(GLIBC_CLASH, "glibc-clash", "The C library declares math functions differently from the CUDA toolkit.", \
      "Use a newer toolkit, or conda-forge's gcc, which brings older C headers.") \
    X(CLANG_CUDA_UNSUPPORTED, "clang-cuda-unsupported", "This clang cannot compile CUDA with this toolkit.", \
      "Compile with nvcc, or use a clang that is newer than the toolkit.") \
    X(ARCH_INVALID, "arch-invalid", "A value in a list of GPU architectures cannot be read.", \
      "Write compute capabilities like 8.6, sm_86 or 8.6+PTX.") \
    X(ARCH_TOO_NEW, "arch-too-new", "A GPU architecture is newer than the CUDA toolkit.", \
      "Use a newer toolkit, or build PTX for the newest architecture that this one knows.") \
    X(ARCH_TOO_OLD, "arch-too-old", "The CUDA toolkit no longer supports a GPU architecture.", \
      "Take the architecture out of the list, or use an older toolkit.") \
    X(DRIVER_TOO_OLD, "driver-too-old", "The NVIDIA driver is missing, or older than the CUDA toolkit needs.", \
      "Update the driver, or build with a toolkit of the major version that it knows.") \
    X(TORCH_CUDA_MISMATCH, "torch-cuda-mismatch", "The CUDA toolkit is not the major version that torch was built with.", \
      "Use a toolkit of torch's major version, or a torch built for the toolkit's.") \
    X(CXX_STANDARD, "cxx-standard", "The C++ standard is lower than the headers need, or higher than a compiler knows.", \
      "Remove the -std flag or change it, for both the host compiler and nvcc.") \
    X(PYTHON_HEADERS_MISSING, "python-headers-missing", "The interpreter's development headers are not installed.", \
      "Install the system's python3-dev or python3-devel package.") \
    X(PYTHON_NOT_FOUND, "python-not-found", "No Python interpreter was found.", \
      "Name one with --python.") \
    X(PACKAGE_NOT_FOUND, "package-not-found", "A Python package that the sources include is not installed.", \
      "Install it with pip, into the interpreter that the message names.") \
    X(LIBRARY_NOT_FOUND, "library-not-found", "A library to link was not found.", \
      "Install it, or name its folder with -L.") \
    X(TOOL_FAILED, "tool-failed", "A compiler or other program could not be started, or was killed.", \
      "Check that it runs by itself. If memory ran out, lower MAX_JOBS.") \
    X(COMPILE_FAILED, "compile-failed", "The compiler rejected a source file.", \
      "The compiler's first error has the file and line.") \
    X(LINK_FAILED, "link-failed", "The linker failed.", \
      "The linker's text names the symbol or file.") \
    X(DUPLICATE_UNIT, "duplicate-unit", "One source file would be linked twice.", \
      "List the file once, or stop including it.") \
    X(OUTPUT_IS_INPUT, "output-is-input", "The build would write over a file that it reads.", \
      "Give the output another name or folder.") \
    X(SOURCE_CHANGED, "source-changed", "A source file kept changing while it was being compiled.", \
      "Build again when nothing is writing to it.") \
    X(IMPORT_FAILED, "import-failed", "The module was built but Python could not load it.", \
      "The loader's text names the symbol or library.") \
    X(RESTART_NEEDED, "restart-needed", "The new code registers a class or op that this process already has.", \
      "Restart Python; the build is cached.") \
    X(BINARY_UNREADABLE, "binary-unreadable", "A library or program is damaged, or in a format that cuweld does not read.", \
      "Check that it is the right file, and that it was copied whole.") \
    X(PROGRAMS_DIFFER, "programs-differ", "The builds with and without the speed-ups differ.", \
      "Set CUWELD_PLAIN=1, and report it as a fault of cuweld.") \
    X(INSTALL_FAILED, "install-failed", "A toolchain could not be downloaded or installed.", \
      "Check the network and the free space, and run it again.") \
    X(INSTALLER_FAILED, "installer-failed", "pip or uv could not find, build or install a package.", \
      "The error has its first complaint, and names the whole log.") \
    X(CONFIG_INVALID, "config-invalid", "A saved answer, or the name of a feature or preset, cannot be used.", \
      "Correct cuweld.conf, or delete it and run `cuweld configure`.") \
    X(FEATURE_CONFLICT, "feature-conflict", "A feature needs one that is off, or excludes one that is on.", \
      "Change one of the two with --with or --without.") \
    X(TENSORFLOW_CUDA_MISMATCH, "tensorflow-cuda-mismatch", "This TensorFlow release cannot be built with this CUDA toolkit.", \
      "Use a toolkit that the release was made for, or build it without CUDA.") \
    X(STATIC_TLS, "static-tls", "A library such as jemalloc can only be loaded when a process starts.", \
      "Start Python with LD_PRELOAD set to that library.") \
    X(HEADER_NOT_FOUND, "header-not-found", "An included header was not found.", \
      "Install the package that has it, or name its folder with -I.") \
    X(ARCH_NOT_GIVEN, "arch-not-given", "A build tool saw no GPU and was given no architecture.", \
      "Set TORCH_CUDA_ARCH_LIST or CUDAARCHS.") \
    X(ARCH_LACKS_FEATURE, "arch-lacks-feature", "The code uses an instruction that a target architecture lacks.", \
      "Build only for architectures that have it.") \
    X(NINJA_NOT_FOUND, "ninja-not-found", "torch's builder cannot find ninja on PATH.", \
      "Install ninja, and put the environment's bin folder on PATH.") \
    X(CUDA_IN_CXX_FILE, "cuda-in-cxx-file", "CUDA code was given to the host compiler.", \
      "Move kernels and their launches to a .cu file.") \
    X(HALF_OPERATORS_DISABLED, "half-operators-disabled", "torch's default flags turn off the conversions and operators of half types.", \
      "Use intrinsics such as __half2float, or undefine the macros with -U.") \
    X(TORCH_API_REMOVED, "torch-api-removed", "The code uses a header, macro or function that torch has removed.", \
      "Use its replacement, which the hint names.") \
    X(CUDA_API_REMOVED, "cuda-api-removed", "The code uses something that CUDA, CUB or Thrust has removed.", \
      "Port it as the hint says, or build with an older toolkit.") \
    X(DEVICE_LINK_NEEDED, "device-link-needed", "Device code calls a function of another file.", \
      "Build with -rdc=true, or define the function in a header.") \
    X(UNDEFINED_SYMBOL, "undefined-symbol", "A function or variable is used but defined nowhere.", \
      "Add the source or library that defines it.") \
    X(ABI_MISMATCH, "abi-mismatch", "A binary was built for another version or C++ ABI of its framework.", \
      "Rebuild it against the installed framework.") \
    X(RUNTIME_LIBRARY_MISSING, "runtime-library-missing", "A shared library that a binary needs is not found when it is loaded.", \
      "Install that library, or rebuild against the one that is installed.") \
    X(RUNTIME_LIBRARY_TOO_OLD, "runtime-library-too-old", "The libstdc++ or glibc that was loaded is older than a binary needs.", \
      "Update the library, or build the binary on this system.") \
    X(NO_KERNEL_IMAGE, "no-kernel-image", "A binary holds no code that this GPU can run.", \
      "Rebuild it for the GPU's architecture.") \
    X(PTX_TOO_NEW, "ptx-too-new", "The driver cannot compile PTX from a newer toolkit.", \
      "Build a cubin for the GPU, or update the driver.") \
    X(BUILD_ISOLATION, "build-isolation", "pip's isolated build cannot see the installed torch.", \
      "Install with --no-build-isolation.") \
    X(BUILD_TOOL_VERSION, "build-tool-version", "A project cannot be built with this version of setuptools, CMake or another build tool.", \
      "Install the version that the hint names.") \
    X(BAD_FLAG, "bad-flag", "A compiler was given a flag that it does not know, or two that conflict.", \
      "Correct the flag in the project's build script.") \
    X(TOOLKIT_TOO_OLD, "toolkit-too-old", "The code needs a newer CUDA toolkit than the build found.", \
      "Set CUDA_HOME and PATH to a newer toolkit; `nvcc --version` shows which one is in use.") \
    X(LIBRARY_HEADER_CLASH, "library-header-clash", "A header of torch or CUDA does not compile with this version of the compiler.", \
      "Change the version of one of the two, as the hint says.") \
    X(NOT_BUILT, "not-built", "A package's compiled module was never built, or is not where Python looks.", \
      "`cuweld doctor PACKAGE` says which, and gives the command that builds it.") \
    X(PACKAGE_HIDDEN, "package-hidden", "A source folder hides the installed package of the same name, which has the compiled module.", \
      "Start Python from another folder, or install the sources in place with `cuweld install -e .`.") \
    X(WHEEL_UNSUPPORTED, "wheel-unsupported", "A wheel is for another Python or platform.", \
      "Use a wheel with matching tags, or build from source.") \
    X(NO_GPU, "no-gpu", "A kernel was launched, and this process sees no GPU.", \
      "Check `nvidia-smi`, or run it on the CPU with device=\"cpu\" or CUWELD_DEVICE=cpu.") \
    X(BAD_ARGUMENT, "bad-argument", "An argument does not suit a kernel's or host function's parameter.", \
      "The message names the parameter and what it takes.") \
    X(BAD_LAUNCH, "bad-launch", "A launch's grid, block, shared memory, stream or cluster cannot be used.", \
      "Write kernel[grid, block] or kernel[grid, block, shared_bytes, stream, cluster].") \
    X(FUNCTION_FAILED, "function-failed", "A host function threw a C++ exception, or a cell's program failed.", \
      "The message has the exception's text, or the exit status.") \
    X(CPU_UNSUPPORTED, "cpu-unsupported", "A kernel uses something that only a GPU has.", \
      "Put that code under #ifndef CUWELD_CPU, or run it on a GPU.") \
    X(KERNEL_FAILED, "kernel-failed", "A kernel could not be launched, or failed while it ran.", \
      "CUDA's message names the cause; `nvidia-smi` shows whether the GPU is usable.") \
    X(OUT_OF_MEMORY, "out-of-memory", "A compiler ran out of memory.", \
      "Lower MAX_JOBS, or build for fewer architectures.")
// clang-format on
