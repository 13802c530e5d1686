// TEMPORARY
#pragma once

#include "toolchain/choose/library_choice.h"

typedef CudaLibrary Library;
typedef CudaLibraries Libraries;
