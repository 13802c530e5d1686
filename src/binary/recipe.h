// A recipe: what a lazy unit holds in place of device code, from which each kernel is compiled at its first
// use. Any input is safe to read.
#pragma once

#include "base/error.h"
#include "base/hash.h"

#define RECIPE_SECTION ".cuweld_recipes" // each recipe follows its size
// Its commands name their files so.
#define RECIPE_TEXT "device.ii"
#define RECIPE_MODULE_ID "unit.module_id"
#define RECIPE_PTX "unit.ptx"
#define RECIPE_CUBIN "unit.cubin"

enum { RECIPE_VERSION = 1 };

// What the stock preprocessor made of the unit for one virtual architecture.
typedef struct {
    Strs cicc;
    VEC(Digest) chunks; // lazy/chunked_text.h
} RecipeText;

// One that the stock build would have held.
typedef struct {
    int arch;
    char suffix;
    size_t text;
    Strs ptxas;       // empty for PTX
    const char *flag; // by which fatbinary takes it, up to the file's name
} RecipeImage;

typedef struct {
    const char *name;  // mangled
    uint32_t selector; // source/narrow/kernel_bodies.h
} RecipeKernel;

typedef VEC(RecipeKernel) RecipeKernels;

typedef struct {
    const char *unit, *module_id;
    const char *cuda;         // the toolkit's version
    int release;              // the same, 124 for 12.4
    Strs tools;               // the paths that its compilers had
    VEC(Digest) tool_digests; // of their content
    const char *cwd;
    Strs library_dirs; // for narrowing: each a folder, and after line breaks its headers
    Strs fatbinary;    // without images and outputs
    VEC(RecipeText) texts;
    VEC(RecipeImage) images;
    RecipeKernels kernels;
} Recipe;

void recipe_write(Buf *out, const Recipe *recipe);
// The result points into the bytes. `what` names them in the error.
bool recipe_read(Arena *arena, Bytes bytes, const char *what, Recipe *recipe, Error *error);
