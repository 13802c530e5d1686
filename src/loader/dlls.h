// The DLLs that a Windows binary needs, and where they are. Nothing is loaded.
#pragma once

#include "base/map.h"
#include "binary/contents.h"

typedef struct {
    const char *name;
    const char *path;      // NULL if it is not found
    const char *needed_by; // a path
    bool delayed;          // it is loaded at its first use, so it may be missing
} Dll;

typedef struct {
    Arena *arena;
    // Searched in this order, after the folder of the binary that needs it. System32 lies between the two.
    Strs folders, last_resorts;
    bool skips_loaded; // those that this process has already

    VEC(Dll) dlls; // each after those that it needs; without Windows' and Python's own
    Map seen;
} DllSearch;

void dll_search_add(DllSearch *search, const char *binary);
// Every folder in which a DLL was looked for, but for the last resorts.
Strs dll_search_places(const DllSearch *search, const Dll *dll);

// Where the DLLs of the import libraries in these folders may be: beside them, or in bin beside lib.
Strs dll_folders_for(Arena *arena, Strs library_dirs);
// Those that every Python on Windows has at hand.
bool is_system_dll(Arena *arena, const char *name);
// False for Windows' and Python's own. The Visual C++ redistributable and the driver are neither.
bool dll_may_be_absent(Arena *arena, const char *name);
// How to get a DLL that is not found.
const char *dll_remedy(Arena *arena, const char *name);
