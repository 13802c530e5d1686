// The sources of the objects that make a binary lazy.
#pragma once

#include "binary/recipe.h"

// The assembler reads these files.
#define EMBEDDED_RECIPE_NAME "recipe"
#define EMBEDDED_PROGRAM_NAME "program"

typedef struct {
    const char *name;
    Bytes content; // lazy/chunked_text.h
} ChunkFile;

typedef struct {
    Bytes source; // C++
    Bytes recipe;
} Embedding;

// Defines `symbol` as a LazyUnit (lazy/hooks/protocol.h). There is one file for each of the recipe's texts.
Embedding embed_recipe(Arena *arena, Recipe recipe, const ChunkFile *texts, const char *symbol);
// C, with the copy of the cuweld executable.
const char *hooks_source(Arena *arena);
