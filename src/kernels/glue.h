// The C++ around a user's source that describes its entries and reaches them.
#pragma once

#include "kernels/program.h"

#define GLUE_TYPE_SYMBOL "cuweld_type_%zu"
// int (void **arguments, void *result, char *message): see guarded_call_ in headers/call.cuh.
#define GLUE_CALL_SYMBOL "cuweld_call_%zu"
// int (void **found): a handler, or a kernel's CUfunction or a variable's address in the current context. On
// the CPU, a kernel is a void (void **arguments).
#define GLUE_FIND_SYMBOL "cuweld_find_%zu"
// const char *(void): a kernel's mangled name. Only in a library for a GPU.
#define GLUE_NAME_SYMBOL "cuweld_name_%zu"
// A name expression for NVRTC.
#define GLUE_ADDRESS_MACRO "cuweld_address_%zu"

enum { GLUE_MESSAGE_SIZE = 1024 };

typedef struct {
    const char *text;
    Strs member_names;
} Glue;

// `path` is the file to include: the source, or a copy of it.
bool glue_write(Arena *arena, const Program *program, size_t source, const char *path, Glue *glue,
                Error *error);
// Reads the types of that source's entries from the symbols of the cubin or library that was built from it.
bool glue_read_types(Arena *arena, Program *program, size_t source, const Glue *glue, Bytes binary,
                     Error *error);
