// The files that a Windows binary needs beside it. Elsewhere a run path does this work.
#pragma once

#include "driver/built.h"

// Puts beside the delivered binary its debug information, a DLL's import library, and the user's own DLLs
// that it needs: Python finds those there, and nowhere on PATH.
bool deliver_sidecar_dlls(Arena *arena, const Machine *machine, const Built *built, Error *error);
