// Messages from before any compiler runs: of the machine, the tools and Python's packaging.
#include "diagnose/explain/symptoms.h"

#include "exec/step_faults.h"

// clang-format off
const Symptom setup_symptoms[] = {
    // The machine
    {ERR_OUT_OF_MEMORY,
     OUT_OF_MEMORY_MESSAGES,
     "a compiler was killed or ran out of memory",
     "run fewer at once with `" SET_VARIABLE " MAX_JOBS=1`, or build for fewer architectures", NULL, NULL},
    {ERR_OUT_OF_MEMORY, "FAILED: [code=137]\nError 137\nKilled ninja: build stopped\nKilled [%/%] \nKilled error: command",
     "a compiler was killed, as the system does when memory runs out",
     "run fewer at once with `" SET_VARIABLE " MAX_JOBS=1`, or build for fewer architectures", NULL, NULL},
    {ERR_IO, FULL_DISK_MESSAGES, "a disk is full",
     "free some space, or set TMPDIR and CUWELD_CACHE_DIR to folders on a larger disk", NULL, NULL},
    {ERR_IO, STALE_FILE_MESSAGE,
     "another machine replaced a file in a shared build folder while this one was using it",
     "give each machine a build folder of its own (TORCH_EXTENSIONS_DIR), or build once before the others start",
     NULL, NULL},

    {ERR_IO, "Filename too long\nfilename or extension is too long\nWinError 206\nFilename longer than 260\n"
     "Cannot open compiler generated file: \"\": Invalid argument\nenable-long-paths",
     "a path or a command is past Windows's limit, which for paths is 260 characters",
     "build in a folder with a short name, with TMP set to another such; turn on LongPathsEnabled in the registry, "
     "and run `git config --global core.longpaths true`", NULL, NULL},
    {ERR_IO, "No such file or directory: \"%\"", "a path is past Windows's limit of 260 characters",
     "set TMP to a folder with a short name, or turn on LongPathsEnabled in the registry", remedy_long_path, NULL},
    {ERR_IO, "Invalid cross-device link", "the build renames a file from the temporary folder to another file system",
     "set TMPDIR to a folder on the same file system as pip's cache, or give pip --no-cache-dir", NULL, NULL},
    {ERR_IO, "file_baton.py~in wait\nbaton.wait()",
     "torch's builder waits for a file named lock, which a build that was killed has left behind",
     "if no other process is building it, delete lock from the extension's folder in ~/.cache/torch_extensions, "
     "or in TORCH_EXTENSIONS_DIR", NULL, "KeyboardInterrupt"},

    // Finding the tools
    {ERR_TOOLKIT_NOT_FOUND,
     "CUDA_HOME environment variable is not set\nnvcc: not found\nnvcc: command not found\n"
     "command not found: nvcc\nnvcc: No such file or directory\nNo such file or directory: \"~nvcc\"\n"
     "nvcc\" failed: No such file\nCommand \"nvcc\" not found\nnvcc\" is not recognized\nnvcc was not found\n"
     "No CMAKE_CUDA_COMPILER could be found\nFailed to find nvcc\nCould not find nvcc\n"
     "Could NOT find CUDA (\nCould NOT find CUDAToolkit\nCUDA_TOOLKIT_ROOT_DIR not found or specified\n"
     "Specify CUDA_TOOLKIT_ROOT_DIR\nCUDA_HOME does not exist\nnvcc binary could not be located\n"
     "Cannot find CUDA_HOME\nCUDA_HOME is not set\nname \"bare_metal_version\" is not defined\n"
     "nvcc\": No such file\nNo CUDA toolkit found\nnvcc not found\nNVCC not found\nCUDA_HOME is None\nCUDA_HOME not found\n"
     "Permission denied: \"nvcc\"\nnvcc: cannot execute\nCould not find compiler set in environment variable CUDACXX",
     "the build found no nvcc; CUDA's runtime libraries, which torch and conda's cudatoolkit bring, hold no compiler",
     NULL, remedy_toolkit, NULL},
    {ERR_TOOLKIT_NOT_FOUND,
     "unsupported operand type(s) for +: \"NoneType\" and \"str\"\nos.PathLike object, not NoneType",
     "torch found no CUDA toolkit, so the CUDA_HOME that setup.py uses is None", NULL, remedy_toolkit,
     "bin/nvcc\"\nbare_metal\njoin(CUDA_HOME"},
    {ERR_TORCH_CUDA_MISMATCH, "expected string or bytes-like object",
     "torch's builder could not read a CUDA version: the installed torch has no CUDA, or is 1.10.0 with a setuptools "
     "that its check does not suit", "if " SHOW_TORCH " ends in None, " CUDA_TORCH_REMEDY "; otherwise update torch", NULL,
     "_check_cuda_version"},
    {ERR_TOOLKIT_INCOMPLETE, "No CUDA toolset found",
     "CMake's Visual Studio generator needs the toolkit's Visual Studio integration, which is not installed",
     "copy the files of the toolkit's extras/visual_studio_integration/MSBuildExtensions to Visual Studio's "
     "MSBuild/Microsoft/VC/v*/BuildCustomizations; or use `-G Ninja` from the " DEVELOPER_PROMPT, NULL, NULL},
    {ERR_TOOLKIT_INCOMPLETE, "cicc: not found\ncicc: command not found\nptxas: not found\ncudafe++: not found",
     "nvcc does not find its other programs: it is a link or a copy outside its toolkit, or the toolkit lacks them",
     "put the bin folder of a whole toolkit first on PATH and set CUDA_HOME to that toolkit; `cuweld doctor --fix` "
     "installs one", NULL, NULL},
    {ERR_HOST_COMPILER_NOT_FOUND,
     "Command \"[\"where\", \"cl\"]\" returned non-zero\nCannot find compiler \"cl.exe\" in PATH\n"
     "Microsoft Visual C++ % or greater is required\nMicrosoft Visual C++ % is required\n"
     "Error checking compiler version for cl: [WinError 2]\nUnable to find vcvarsall.bat\n"
     "cl\" is not recognized\ncl.exe\" failed: None\ncl.exe\" failed: No such file\n"
     "Could not find MSVC\nCould not locate a supported Microsoft Visual C++",
     "Microsoft's C++ compiler, cl.exe, is not on PATH; on Windows nvcc accepts no other, and VS Code has none",
     "install Visual Studio's Build Tools with \"Desktop development with C++\", and build from its "
     DEVELOPER_PROMPT ", or, for a torch extension, through `cuweld run` from any prompt", NULL,
     // torch warns of it even where setuptools then finds the compiler.
     "!/cl.exe\" /c\n/cl.exe /c\n/cl.exe\" failed with\nerror C1\nerror C2\nerror LNK\n): error\nmismatches the version"},
    {ERR_HOST_COMPILER_NOT_FOUND, "error: [WinError 2]",
     "the build could not start a program: cl.exe, if this is not Visual Studio's prompt, or else the nvcc under CUDA_HOME",
     "build from the " DEVELOPER_PROMPT " of Visual Studio's Build Tools, and check that CUDA_HOME holds bin/nvcc.exe; "
     "`cuweld doctor` checks both", NULL, "running build_ext"},
    {ERR_HOST_COMPILER_UNUSABLE, "DISTUTILS_USE_SDK is not set",
     "in Visual Studio's prompt, torch's builder wants setuptools told not to set the compiler up again",
     "run `set DISTUTILS_USE_SDK=1`", NULL, NULL},
    {ERR_HOST_COMPILER_UNUSABLE,
     "asm operand type size(8) does not match type/size implied by constraint \"r\"\n"
     "first parameter of allocation function must be of type \"size_t\"\ncudafe++\" died with status 0xC0000005\n"
     "machine type \"x64\" conflicts with target machine type \"x86\nmachine type \"x86\" conflicts with target",
     "the usual cause is the 32-bit cl.exe, which Visual Studio's ordinary developer prompt puts on PATH",
     "build from the " DEVELOPER_PROMPT "; `cl` must say \"for x64\". If it does, the toolset is too new for this "
     "toolkit", NULL, NULL},
    {ERR_HOST_COMPILER_NOT_FOUND,
     "cannot execute \"cc1plus\"\nerror trying to exec \"cc1plus\"\nNo CMAKE_CXX_COMPILER could be found\n"
     "Command \"[\"which\", \"%++\"]\" returned non-zero\ng++\" failed: No such file\n++: not found\n"
     "Failed to preprocess host compiler properties\ngcc\" failed: No such file\ngcc: No such file or directory\n"
     "No such file or directory: \"g++\"\nNo such file or directory: \"c++\"\n++: command not found",
     "the build found no working C++ compiler; gcc needs the g++ package of its own version",
     NULL, remedy_other_host, NULL},
    {ERR_NINJA_NOT_FOUND, "No such file or directory: \"ninja\"\nNinja is required to load C++ extensions",
     "torch's builder runs ninja, which is not on this process's PATH", NULL, remedy_ninja, NULL},
    {ERR_BUILD_TOOL_VERSION, "CMake must be installed\nNo such file or directory: \"cmake\"\ncmake: command not found",
     "the build runs cmake, which is not on PATH", "run `pip install cmake`, with the environment active", NULL, NULL},
    {ERR_BUILD_TOOL_VERSION, "CMake % or higher is required", "the project needs CMake $1 or newer",
     "run `pip install --upgrade cmake`, with the environment active", NULL, NULL},
    {ERR_BUILD_TOOL_VERSION, "Compatibility with CMake < 3.5 has been removed",
     "CMake 4 refuses a project whose cmake_minimum_required is below 3.5",
     "run `" SET_VARIABLE " CMAKE_POLICY_VERSION_MINIMUM=3.5`; or use CMake 3", NULL, NULL},

    // Python's packaging
    {ERR_BUILD_TOOL_VERSION, "No module named \"pkg_resources\"", "setuptools 82 removed pkg_resources", "82",
     remedy_setuptools, NULL},
    {ERR_BUILD_TOOL_VERSION, "cannot import name \"packaging\" from \"pkg_resources\"",
     "setuptools 70 removed pkg_resources.packaging, which older torch imports", "70", remedy_setuptools, NULL},
    {ERR_BUILD_TOOL_VERSION, "distutils\" has no attribute \"version\"",
     "older torch expects distutils.version to be imported already, as it was before setuptools 59.6", "59.6",
     remedy_setuptools, NULL},
    {ERR_BUILD_TOOL_VERSION, "No module named \"distutils.msvccompiler\"\ndistutils\" has no attribute \"_msvccompiler\"",
     "newer setuptools has changed its distutils' modules for MSVC", "74", remedy_setuptools, NULL},
    {ERR_BUILD_TOOL_VERSION, "cannot import name \"%\" from \"distutils\ncannot import name \"%\" from \"setuptools",
     "the installed setuptools no longer has $1, which this project or this torch imports",
     "install a setuptools of the project's time, such as `pip install setuptools==59.5.0`, and build with "
     "--no-build-isolation", NULL, NULL},
    {ERR_BUILD_TOOL_VERSION, "No module named \"distutils\"\npkgutil\" has no attribute \"ImpImporter\"",
     "Python 3.12 removed distutils and pkgutil.ImpImporter, which old build tools and pinned old packages use",
     "run `pip install --upgrade setuptools`; or, if the project pins old packages, use Python 3.11", NULL, NULL},
    {ERR_BUILD_TOOL_VERSION, "unexpected keyword argument \"strip_trailing_zero\"",
     "setuptools 71 and later use the installed packaging, and that one is older than 22",
     "run `pip install --upgrade packaging`", NULL, NULL},
    {ERR_BUILD_TOOL_VERSION, "invalid command \"bdist_wheel\"", "this setuptools needs the wheel package",
     "run `pip install --upgrade setuptools wheel`", NULL, NULL},
    {ERR_SOURCE_NOT_FOUND,
     "is not installable. Neither \"setup.py\"\nis not installable. File \"setup.py\"\ndoes not appear to be a Python project\n"
     "does not contain a CMakeLists.txt file",
     "the folder has no build script; if it is a git submodule, it is empty",
     "run `git submodule update --init --recursive`, in a clone and not an archive; otherwise check the folder's name", NULL, NULL},
    {ERR_SOURCE_NOT_FOUND, "error: could not create \"%\": No such file or directory",
     "an in-place build copies its module to $1, and that folder is not below the current one",
     "build from the folder that holds the package, or make the missing folder; or install it without -e", NULL,
     "build_ext\nbuild/lib\n.so\n.pyd"},
    {ERR_SOURCE_NOT_FOUND, "setup script specifies an absolute path",
     "setup.py lists its sources by absolute paths, which setuptools refuses for a package's data",
     "make the paths relative to setup.py, and delete the .egg-info folder, which remembers them", NULL, NULL},
    {ERR_BUILD_TOOL_VERSION, "Multiple top-level packages discovered\nMultiple top-level modules discovered",
     "setuptools 61 and later look for packages themselves when setup.py names none, and refuse several",
     "give setup() `packages=[...]` or `py_modules=[]`", NULL, NULL},
    {ERR_IO, "$\"r\": command not found\n^M: bad interpreter",
     "the script has Windows's line ends", "convert it with dos2unix, and set git's core.autocrlf to input", NULL, NULL},
    {ERR_IO, "t create or remove files in install directory", "the Python's own folders are not writable for this user",
     "install into a virtual environment, and not with sudo, which runs another Python without CUDA_HOME", NULL, NULL},
    {ERR_BUILD_ISOLATION, "No module named \"%\"", "", NULL, remedy_build_requirement, NULL},
    {ERR_ARCH_NOT_GIVEN,
     "Cuda is not availab\nCUDA is not availab~ setup\nNo GPUs found. Please specify\nUnknown compute capability. Specify",
     "setup.py refuses to build unless torch sees a GPU and a toolkit",
     "with a GPU, check that " SHOW_TORCH " names a CUDA and that CUDA_HOME holds bin/nvcc; without one, as in "
     "`docker build`, run `cuweld install --arch 8.6 .` with the architecture of the GPU that will run it", NULL,
     "setup.py\nget_extensions\negg_info\nbuild_wheel"},
    {0},
};
// clang-format on
