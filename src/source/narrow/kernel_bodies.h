// The kernels' bodies in the text that cicc reads, so that some of them can be compiled without the others.
#pragma once

#include "base/hash.h"
#include "source/narrow/kernel_ties.h"

// What a kernel that is left out has for a body. It is no instruction, so ptxas would refuse it.
// The kernel's selector follows: a hash of its signature, by which a condition can pick one instance of a
// template.
#define STAND_IN_MARK "cuweld_stand_in"
#define NO_SELECTOR UINT32_MAX

typedef struct {
    size_t begin, end; // just inside its braces
    Digest digest;     // whatever lines it stands on
} KernelBody;

typedef struct {
    Bytes text;
    VEC(KernelBody) bodies;
    Digest rest;      // of all else, likewise
    bool reads_lines; // the code may depend on them after all
    bool asserts;     // a kernel does, and so has a string of its own
    // One kernel's code could depend on whether another is compiled with it. That is so where they share a
    // variable that the optimiser sees all uses of.
    bool hides_state;
    KernelTies ties;
} KernelBodies;

// False if the text is not understood.
bool kernel_bodies_find(Arena *arena, Bytes text, LibraryDirs libraries, const char *cwd,
                        KernelBodies *found);

// The text with stand-ins for all but about one in `count` of the kernels and of their instances.
Bytes kernel_bodies_shard(Arena *arena, const KernelBodies *found, int index, int count);
// The same for all but the bodies that are marked.
Bytes kernel_bodies_select(Arena *arena, const KernelBodies *found, const bool *wanted);
// The same for all but the kernel with that selector, and any that happen to share it.
Bytes kernel_bodies_single(Arena *arena, const KernelBodies *found, uint32_t selector);
