// What a library or program needs and holds, whatever its format. Nothing in it is run.
#pragma once

#include "binary/dynamic.h"
#include "binary/fatbin.h"

typedef enum { CXX_ABI_UNSEEN, CXX_ABI_OLD, CXX_ABI_11 } CxxAbi;

typedef struct {
    bool for_windows, is_library;
    bool only_kernels; // a file of bare kernels, which serves every system
    const char *cpu;   // as in a target triple
    const char *soname, *run_path;
    Strs needed;
    size_t needed_at_once; // PE only: the rest are loaded at their first use
    VersionNeeds versions_needed;
    Strs imports;          // the symbols that it cannot do without
    Strs import_libraries; // PE only: the DLL of each
    Strs modules;          // what follows PyInit_
    CxxAbi cxx_abi;
    FatbinImages images;      // without their content
    int cuda;                 // the release that compiled its device code, 124 for 12.4; 0 if unknown
    size_t lazy_kernels;      // which are compiled at their first use
    const char *lazy_toolkit; // the version that they need, or NULL
} Contents;

// The result points into neither the file nor the bytes.
bool contents_of_file(Arena *arena, const char *path, const char *what, Contents *contents, Error *error);
bool contents_of_bytes(Arena *arena, Bytes file, const char *what, Contents *contents, Error *error);
// Of a PE file, only its processor and the DLLs that it needs; and only its exports.
bool contents_of_dll(Arena *arena, const char *path, Contents *contents);
Strs dll_exports(Arena *arena, const char *path);

const char *cxx_abi_name(CxxAbi abi); // NULL for CXX_ABI_UNSEEN
// Whether a mangled name has std::string or std::list in it, and then of which ABI.
CxxAbi symbol_cxx_abi(const char *symbol);
