#include "host/platform.h"

const Platform LINUX_PLATFORM = {
    .name = "Linux",
    .shell = SHELL_POSIX,
    .program_suffix = "",
    .assembly_suffixes = LIST(".s", ".S"),
    .link_suffixes = LIST(".o", ".a", ".so"),
};

const Platform WINDOWS_PLATFORM = {
    .name = "Windows",
    .shell = SHELL_WINDOWS,
    .program_suffix = ".exe",
    .assembly_suffixes = LIST(NULL),
    .link_suffixes = LIST(".o", ".a", ".so", ".obj", ".lib", ".res"),
};
