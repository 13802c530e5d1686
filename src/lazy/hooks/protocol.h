// What the hooks in a lazy binary and cuweld agree on.
#pragma once

#include <stdint.h>

// It reads a unit's recipe, after its size, and then the unit's chunks from standard input. Its operands are
// a kernel's name and the compute capabilities of the GPUs.
#define KERNEL_COMMAND "compile-kernel"
// The copy of the cuweld executable, which runs that command.
#define PROGRAM_SYMBOL "cuweld_lazy_program"

enum { LAZY_UNIT_MAGIC = 0x797a616c }; // where a fatbin's wrapper has its own

typedef struct {
    int64_t offset; // from this field
    uint64_t size;
} LazyPiece;

// Stands for the wrapper. Its pieces, one after another, are the command's input.
typedef struct {
    uint32_t magic, piece_count;
    LazyPiece pieces[];
} LazyUnit;

// On the command's standard output, before a fatbin.
typedef struct {
    uint64_t size;
    uint64_t is_whole; // it has all of the unit's kernels, which must then come from this one module
} LazyReply;
