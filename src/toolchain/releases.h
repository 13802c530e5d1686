// What is known of CUDA's releases: for toolkits whose own files do not say, and for those not installed.
#pragma once

#include "host/version.h"
#include "toolchain/arch.h"

typedef struct {
    Version version;
    int max_gcc, max_clang;
    int lowest_arch, highest_arch;
    int driver; // the driver series that came with it
} Release;

// Numbers from here on are taken for GPUs that this table has not heard of, not for mistakes.
enum { FUTURE_ARCH = 130 };

// NULL for a release that is not in the table.
const Release *release_find(Version version);
// In rising order; NULL comes before the first and after the last.
const Release *release_after(const Release *release);
// The MSVC toolsets that a release accepts, 39 for 14.39.
void release_msvc_range(Version version, int *min_msvc, int *max_msvc);
// The oldest release that the C++ library of that toolset accepts; all zero for any.
Version release_oldest_for_msvc_library(int toolset);
// The first release that accepts it, or NULL.
const Release *release_first_for_gcc(int major);
const Release *release_first_for_clang(int major);
const Release *release_first_for_arch(Arch arch);
// The last release that compiles for it, or NULL.
const Release *release_last_for_arch(Arch arch);
// Whether the newest release no longer compiles for it.
bool arch_was_dropped(Arch arch);
Archs release_archs(Arena *arena, const Release *release);
// The oldest driver series that runs programs of that major version, or 0 if unknown.
int release_lowest_driver(int major);

// From this release on, glibc's math functions clash with those of toolkits up to 13.1.
#define CLASHING_GLIBC ((Version){2, 41, 0})
