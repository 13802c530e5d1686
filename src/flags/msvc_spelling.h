// The options of cl.exe and link.exe, and how they are spelled for gcc and the table of options.
#pragma once

#include "base/text.h"

// Microsoft's tools take an option after '/' or '-'.
static inline bool is_msvc_option(const char *word) { return *word == '/' || *word == '-'; }

// Those that gcc has no spelling for.
typedef enum { MSVC_RUNTIME, MSVC_STATIC_RUNTIME, MSVC_CHARSET, MSVC_OPTIMISE, MSVC_DEBUG_INFO } MsvcOption;
// The last use of the option, or NULL.
const char *msvc_flag(Strs words, MsvcOption option);

// For the flags that a project for several systems gives to gcc. "" drops one.
const char *cflag_in_msvc_spelling(const char *flag);
const char *standard_in_msvc_spelling(Arena *arena, const char *standard);
// Those options of cl.exe and link.exe that cuweld reads, as gcc spells them: /I, /D, /U, /std:, /LIBPATH:,
// x.lib.
const char *cflag_in_gcc_spelling(Arena *arena, const char *flag);
const char *ldflag_in_gcc_spelling(Arena *arena, const char *flag);

// For a project that gives cl.exe's options to gcc. They are told from paths by their spelling alone.
bool looks_like_msvc_option(const char *word);
// "" if gcc does that anyway or it changes no code, and NULL if gcc has nothing like it.
const char *msvc_option_for_gcc(Arena *arena, const char *word);
