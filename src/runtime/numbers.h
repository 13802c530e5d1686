// Floating-point numbers of 2, 4 and 8 bytes.
#pragma once

#include "kernels/types.h"

// Rounds to the nearest, ties to even. False if a finite value would become infinite.
bool real_store(double value, TypeKind kind, size_t size, void *place);
double real_load(TypeKind kind, size_t size, const void *place);
