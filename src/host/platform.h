// How the systems that cuweld builds for name things. Choosing, planning and remedies take a Platform, so
// that one system can test the other's; code that looks at this machine takes THIS_PLATFORM.
#pragma once

#include "base/shell.h"

typedef struct {
    const char *name;
    ShellSyntax shell; // of a command line in one string
    const char *program_suffix;
    const char *const *assembly_suffixes; // of the sources that its C compiler assembles
    const char *const *link_suffixes;     // of the files that go to the linker as they are
    bool uses_msvc;                       // and no other compiler, in place of gcc or clang and libstdc++
    const char *library_prefix, *link_library_suffix, *shared_library_suffix;

    const char *home_variable, *data_variable;         // name a user's folders
    const char *headers_variable, *libraries_variable; // add to the compiler's and the linker's search
    char quote, variable_sign;                         // of its shell

    const char *python_command;             // as a hint writes it
    const char *const *python_programs;     // on PATH
    const char *const *environment_pythons; // below an environment's prefix; the first is a virtual one's
    const char *programs_folder;            // likewise
    const char *prefix_from_packages;       // the way up from site-packages
    const char *module_tag_prefix;          // of a module's suffix, before the version's digits

    const char *conda_nvcc;             // below an environment's prefix
    const char *conda_records;          // from the root of the toolkit there
    const char *const *toolkit_folders; // where installers put toolkits, as patterns below the system's root
    const char *cuda_runtime;           // the library to link, for messages
    const char *cuda_runtime_pattern;   // finds the shared one below a toolkit's root
    int oldest_installable_cuda;        // by `cuweld toolchain install`
} Platform;

extern const Platform LINUX_PLATFORM, WINDOWS_PLATFORM;
#define THIS_PLATFORM (ON_WINDOWS ? &WINDOWS_PLATFORM : &LINUX_PLATFORM)
