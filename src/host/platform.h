// How the systems that cuweld builds for name things. Planning takes a Platform, so that one system can test
// the other's plans; code that looks at this machine takes THIS_PLATFORM.
#pragma once

#include "base/shell.h"

typedef struct {
    const char *name;
    ShellSyntax shell; // of a command line in one string
    const char *program_suffix;
    const char *const *assembly_suffixes; // of the sources that its C compiler assembles
    const char *const *link_suffixes;     // of the files that go to the linker as they are
} Platform;

extern const Platform LINUX_PLATFORM, WINDOWS_PLATFORM;
#define THIS_PLATFORM (ON_WINDOWS ? &WINDOWS_PLATFORM : &LINUX_PLATFORM)
