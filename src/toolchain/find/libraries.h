// TEMPORARY
#pragma once

#include "toolchain/find/cuda_libraries.h"

typedef CudaLibrary Library;
typedef CudaLibraries Libraries;
