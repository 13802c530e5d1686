// A program as a NAME.kernels file, from which it runs with neither its sources nor a compiler.
//
// Wheels and recordings hold these, so every later release must read them: a change to what is written here,
// to a type's description or to the symbols of a library's glue takes a new version in binary/kernel_file.c.
#pragma once

#include "kernels/program.h"

// `library_name` is that of the program's library, if it has one, which must lie beside the file.
Bytes program_save(Arena *arena, const Program *program, const char *library_name);
bool program_unpack(Arena *arena, Bytes file, const char *path, Program *program, Error *error);
bool program_restore(Arena *arena, const char *path, Program *program, Error *error);
