// Compiles one kernel of a lazy unit. The ways to it are tried in turn: alone from the narrowed text, alone
// from the stock text, and with all the others as the stock build would.
#pragma once

#include "binary/recipe.h"
#include "host/machine.h"
#include "lazy/chunked_text.h"

typedef enum {
    CODE_READY,      // `content` is a fatbin with one image
    CODE_WITH_WHOLE, // the kernel cannot be a module of its own
    CODE_FAILED      // `content` is what the compiler said
} CodeState;

typedef struct {
    CodeState state;
    Bytes content;
} CompiledCode;

typedef struct {
    const Recipe *recipe;
    TextChunks chunks;
    const RecipeImage *image;
    const RecipeKernel *kernel; // NULL for all of them
} KernelOrder;

// False only for a fault that may pass, such as a missing compiler or a full disk.
bool kernel_compile(Arena *arena, const Machine *machine, const KernelOrder *order, CompiledCode *code,
                    Error *error);
