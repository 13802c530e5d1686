// The file names that a source may look up, found or not. Generous: comments and `#if 0` count too.
#pragma once

#include "base/text.h"

// Compilers look for these beside a header.
#define PRECOMPILED_SUFFIXES LIST(".gch", ".pch")

// Adds the names in #include and #import lines. False if a macro may hide one.
bool add_included_names(Arena *arena, Bytes text, Strs *names);
// Adds the names in __has_include. False if a macro hides one.
bool add_probed_names(Arena *arena, Bytes text, Strs *names);
// Whether it names __DATE__, __TIME__ or __TIMESTAMP__.
bool names_build_time(Bytes text);
// Whether it has the assembler or compiler read a file that no depfile will list.
bool reads_unlisted_files(Bytes text);
