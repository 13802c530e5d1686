// Numbers in memory, of the types that parameters have.
#pragma once

#include "kernels/types.h"

// Rounds to the nearest, ties to even. False if a finite value would become infinite.
bool real_store(double value, TypeKind kind, size_t size, void *place);
double real_load(TypeKind kind, size_t size, const void *place);

enum { LARGEST_NUMBER = 16 };

// False if the value does not fit. A float never becomes an integer, nor a complex number a float.
bool number_convert(const Type *from, const char *value, const Type *to, char *place);
