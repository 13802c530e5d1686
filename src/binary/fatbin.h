// Reads the device code in a binary's .nv_fatbin section. Any input is safe.
// NVIDIA does not document the format; this is what CUDA 12 and 13 write.
#pragma once

#include "base/error.h"

enum { FATBIN_PTX = 1, FATBIN_CUBIN = 2 };
enum { LARGEST_FATBIN_IMAGE = 1 << 30 }; // bytes, once unpacked

typedef enum { PACKED_NOT, PACKED_LZ4, PACKED_ZSTD } Packing;

typedef struct {
    size_t container; // counts from 0; each compiled file has its own
    unsigned kind;
    int arch;     // 90 for sm_90
    char suffix;  // 'a', 'f' or 0
    int ptx_cuda; // of PTX: the first CUDA whose driver reads it, 124 for 12.4
    Packing packing;
    Bytes stored;
    uint64_t unpacked_size;
} FatbinImage;

typedef VEC(FatbinImage) FatbinImages;

// `what` names the input in the error.
bool fatbin_read(Arena *arena, Bytes section, const char *what, FatbinImages *images, Error *error);
// Appends the images of one container, and moves `rest` past it.
bool fatbin_read_next(Arena *arena, Bytes *rest, size_t container, const char *what, FatbinImages *images,
                      Error *error);
// Appends one container, whose images are not packed. It has only the fields that are read here.
void fatbin_write(Buf *out, FatbinImages images);
// Adds the images of a sound container to the one that `out` holds, if it holds any.
void fatbin_join(Buf *out, Bytes container);
// The cubin, or the PTX's text. Zstandard needs the system's libzstd, which is opened only then.
bool fatbin_unpack(Arena *arena, const FatbinImage *image, const char *what, Bytes *content, Error *error);
