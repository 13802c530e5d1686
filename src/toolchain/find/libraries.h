// TEMPORARY
#pragma once

#include "toolchain/choose/library_choice.h"
#include "toolchain/choose/survey.h"

typedef CudaLibrary Library;
typedef CudaLibraries Libraries;
