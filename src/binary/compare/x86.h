// Finds the length of an x86-64 instruction and the address that it refers to. It is no disassembler.
#pragma once

#include "base/text.h"

typedef enum {
    X86_PLAIN,
    X86_PADDING, // a no-op
    X86_CALL,
    X86_JUMP,    // its condition is in `condition`
    X86_ADDRESS, // lea of an address relative to the instruction
    X86_MEMORY   // reads or writes such an address
} X86Kind;

typedef struct {
    X86Kind kind;
    size_t size;
    // For the kinds that refer to an address: where in the instruction its distance from the end is.
    size_t distance_at, distance_size;
    int64_t distance;
    // The size of the numbers that the program chose: a displacement and an immediate. They end the
    // instruction. Those that lay out the stack frame are the compiler's choice, and not among them.
    size_t numbers_size;
    bool calls;          // directly or not
    unsigned condition;  // 0 for a jump that is always taken
    size_t least_access; // X86_MEMORY touches at least this many bytes
} X86Instruction;

// False if the code ends within the instruction.
bool x86_decode(Bytes code, X86Instruction *instruction);
