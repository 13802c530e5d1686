// The options of cl.exe and link.exe, in the spelling that the table of options knows.
#pragma once

#include "host/platform.h"

static inline bool has_msvc_spelling(const Platform *platform) { return platform == &WINDOWS_PLATFORM; }

// Microsoft's tools take an option after '/' or '-'.
static inline bool is_msvc_option(const char *word) { return *word == '/' || *word == '-'; }
// Those options of cl.exe and link.exe that cuweld reads, as gcc spells them: /I, /D, /U, /std:, /LIBPATH:,
// x.lib.
const char *cflag_in_gcc_spelling(Arena *arena, const char *flag);
const char *ldflag_in_gcc_spelling(Arena *arena, const char *flag);
