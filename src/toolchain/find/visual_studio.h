// Where Visual Studio, its MSVC toolsets and the Windows SDK are. It needs no developer prompt, and runs
// nothing.
#pragma once

#include "host/machine.h"

// The folders of Visual Studio and its Build Tools, with or without C++.
Strs visual_studio_roots(Arena *arena, const Machine *machine);
// The cl.exe for x64 of every toolset in them, newest first.
Strs visual_studio_compilers(Arena *arena, Strs roots);
// That of the developer prompt that this process runs in, even a prompt for x86; or NULL.
const char *visual_studio_active_compiler(Arena *arena, const Machine *machine);
// The one that someone means by a Visual Studio, a toolset or one of their folders; or NULL.
const char *visual_studio_compiler_in(Arena *arena, const char *folder);
// VC/Tools/MSVC/14.NN.NNNNN above a cl.exe.
const char *toolset_folder(Arena *arena, const char *cl);

// The folders that may hold Windows SDKs, in order of preference.
Strs windows_kits(Arena *arena, const Machine *machine);
// The version of the Visual C++ redistributable, or NULL if it is not installed.
const char *visual_cxx_redistributable(Arena *arena, const Machine *machine);
