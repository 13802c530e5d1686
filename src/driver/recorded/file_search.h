// Finds the user's files behind a load that was just built.
//
// Every name that looks included counts, whatever #if is around it, and so does all that the compilers read.
#pragma once

#include "driver/recorded/user_files.h"

typedef struct {
    Strs read;        // what the compilers and the linker read, as far as they tell
    Strs tool_dirs;   // that hold the tools' own headers
    Strs unread_dirs; // those of them whose headers a compiler reads without telling
    Strs libraries;   // the file names that the linker looks for
    const char *root; // of the sources, or NULL
    bool compiles_cuda;
} BuildTraces;

// False, with the reason, if they cannot all be known.
bool find_user_files(Arena *arena, const Load *load, const BuildTraces *traces, UserFiles *files,
                     const char **reason);
