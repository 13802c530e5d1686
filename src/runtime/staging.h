// Copies the host arrays of one launch to the GPU and back, through memory that is kept for the next.
//
// CUDA's own copy from pageable memory goes through one pinned buffer on one thread, at a fifth of what the
// bus carries. Here several threads fill one pinned buffer while others are on their way.
#pragma once

#include "runtime/arrays.h"

typedef struct Staging Staging;

// These return CUDA's status. Uploading points the host arrays' slots to their copies.
int staging_upload(const Operand *operands, size_t count, const Device *device, void *stream,
                   Staging **staging);
// Waits for the stream, and copies back the arrays that may have been written to.
int staging_download(Staging *self);
// `self` may be NULL. Unless `drained`, copies may still be under way.
void staging_end(Staging *self, bool drained);

// Frees the device memory that is kept for host arrays.
void staging_release_memory(void);
