// GPU architectures: their names, their flags and what they run on.
#pragma once

#include "base/error.h"

typedef struct {
    int number;  // 90 for sm_90
    char suffix; // 'a', 'f' or 0
    bool cubin, ptx;
} Arch;

typedef VEC(Arch) Archs;

// One architecture as written in any tool's style: 8.6, 86, sm_86, compute_86, 8.6+PTX, 9.0a, 86-real.
bool arch_read(const char *word, Arch *arch);
// Keeps the list in rising order, with one item for each target.
void archs_add(Arena *arena, Archs *archs, Arch arch);
// Whether the list has that number and suffix, in either form.
bool archs_contain(Archs archs, Arch arch);

// `gpu` is a compute capability such as 86.
bool arch_cubin_runs_on(Arch arch, int gpu);
bool arch_ptx_runs_on(Arch arch, int gpu);
bool arch_is_tegra(int number);
// Whose PTX comes nearest to serving the GPUs that a dropped architecture's did; 0 if there is none.
int archs_next_after(Archs known, int number);

const char *arch_name(Arena *arena, Arch arch);    // "sm_90a", or "compute_90" for PTX alone
Strs archs_names(Arena *arena, Archs archs);       // of each
const char *archs_text(Arena *arena, Archs archs); // "sm_80, sm_90+PTX"
const char *archs_torch_list(Arena *arena, Archs archs, const char *separator); // "8.0;9.0+PTX"
Strs arch_nvcc_flags(Arena *arena, Archs archs);  // "-gencode=arch=compute_90,code=sm_90", ...
Strs arch_clang_flags(Arena *arena, Archs archs); // "--cuda-gpu-arch=sm_90", ...
// For a hint: sets the variables that torch's builder and CMake read.
const char *archs_set_command(Arena *arena, Archs archs);

// A list as the user gave it. Some of its words mean nothing until the toolkit and the GPU are known.
typedef struct {
    const char *name; // "Ampere"
    Archs members;    // those that the toolkit lacks are left out, if any remain
} ArchFamily;

typedef struct {
    const char *origin; // "--arch" or a variable's name; NULL if no list was given
    Archs exact;
    VEC(ArchFamily) families;
    bool native, all, all_major;
} ArchRequest;

bool arch_request_read(Arena *arena, const char *text, const char *origin, ArchRequest *request,
                       Error *error);
