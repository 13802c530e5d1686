#include "host/platform.h"

const Platform LINUX_PLATFORM = {
    .name = "Linux",
    .shell = SHELL_POSIX,
    .program_suffix = "",
    .assembly_suffixes = LIST(".s", ".S"),
    .link_suffixes = LIST(".o", ".a", ".so"),
    .library_prefix = "lib",
    .link_library_suffix = ".so",
    .shared_library_suffix = ".so",

    .home_variable = "HOME",
    .data_variable = "XDG_DATA_HOME",
    .headers_variable = "CPATH",
    .libraries_variable = "LIBRARY_PATH",
    .quote = '\'',
    .variable_sign = '$',

    .python_command = "python3",
    .python_programs = LIST("python3", "python"),
    .environment_pythons = LIST("bin/python", "bin/python3"),
    .programs_folder = "bin",
    .prefix_from_packages = "../../..",
    .module_tag_prefix = ".cpython-",

    .conda_nvcc = "bin/nvcc",
    .conda_records = "conda-meta",
    .toolkit_folders = LIST("usr/local/cuda", "usr/local/cuda-*", "opt/cuda", "opt/cuda-*", "opt/cuda/*",
                            "usr/lib/nvidia-cuda-toolkit", "opt/nvidia/hpc_sdk/Linux_*/*/cuda/*"),
    .cuda_runtime = "libcudart",
    .cuda_runtime_pattern = "lib*/libcudart*",
    .oldest_installable_cuda = 12,
};

const Platform WINDOWS_PLATFORM = {
    .name = "Windows",
    .shell = SHELL_WINDOWS,
    .program_suffix = ".exe",
    .assembly_suffixes = LIST(NULL),
    .link_suffixes = LIST(".o", ".a", ".so", ".obj", ".lib", ".res"),
    .uses_msvc = true,
    .library_prefix = "",
    .link_library_suffix = ".lib",
    .shared_library_suffix = ".dll",

    .home_variable = "USERPROFILE",
    .data_variable = "LOCALAPPDATA",
    .headers_variable = "INCLUDE",
    .libraries_variable = "LIB",
    .quote = '"',
    .variable_sign = '%',

    .python_command = "python",
    .python_programs = LIST("python.exe", "py.exe"),
    .environment_pythons = LIST("Scripts/python.exe", "python.exe"),
    .programs_folder = "Scripts",
    .prefix_from_packages = "../..",
    .module_tag_prefix = ".cp",

    .conda_nvcc = "Library/bin/nvcc.exe",
    .conda_records = "../conda-meta",
    .toolkit_folders = LIST(NULL), // its installer is asked instead
    .cuda_runtime = "cudart.lib",
    .cuda_runtime_pattern = "bin/cudart*",
    .oldest_installable_cuda = 13,
};
