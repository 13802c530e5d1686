// Which copy of a CUDA library a build uses, and what to do when there is none.
#pragma once

#include "toolchain/choose/discovery.h"
#include "toolchain/find/cuda_libraries.h"

// The user's choice for it, by folder or version; all zero if they made none.
Pin library_choice(Discovery *discovery, const char *name);
// Every installed copy, in order of preference. `toolkit` may be NULL.
CudaLibraries libraries_find(Discovery *discovery, const Toolkit *toolkit, const char *name);
// Why that copy cannot be used with the toolkit and the user's choices, or NULL.
const char *library_objection(Discovery *discovery, const Toolkit *toolkit, const CudaLibrary *library);
// The first copy without an objection, or NULL.
const CudaLibrary *library_choose(Discovery *discovery, const Toolkit *toolkit, const char *name);
Strs libraries_missing_for_torch(Discovery *discovery, const Toolkit *toolkit);
// The folder to search for its headers, which holds no other toolkit's.
const char *library_headers_folder(Discovery *discovery, const Toolkit *toolkit, const CudaLibrary *library);
// Adds the folders and files of the libraries that the build needs.
bool libraries_add(Discovery *discovery, Toolchain *toolchain, Error *error);

// What installs it for that toolkit, or NULL for a library that cuweld does not know.
const char *missing_library_remedy(const Discovery *discovery, const Toolkit *toolkit, const char *name);
