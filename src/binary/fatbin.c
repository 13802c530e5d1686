#include "binary/fatbin.h"

#include "binary/bytes.h"
#include "binary/lz4.h"
#include "os/library.h"

#include <stdlib.h>

#define CONTAINER_MAGIC 0xba55ed50u
enum { CONTAINER_HEADER_SIZE = 16, IMAGE_HEADER_SIZE = 64 };
enum {
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000
};

static bool damaged(Error *error, const char *what) {
    return fail(error, ERR_BINARY_UNREADABLE, "the device code in %s is truncated or damaged", what);
}

// PTX 8.0 came with CUDA 12.0 and so on, but 12.6 brought no new version.
static int cuda_of_ptx(uint64_t major, uint64_t minor) {
    if (major < 6 || major > 95 || minor > 9) return 0;
    return (int)((major + 4) * 10 + minor) + (major == 8 && minor >= 6 && minor < 9);
}

static bool read_images(Arena *arena, Bytes rest, size_t container, FatbinImages *images) {
    while (rest.size) {
        uint64_t header_size = bytes_number(rest, 4, 4), size = bytes_number(rest, 8, 8),
                 flags = bytes_number(rest, 40, 8);
        if (header_size < IMAGE_HEADER_SIZE || !bytes_hold(rest, header_size, size)) return false;
        FatbinImage image = {.container = container,
                             .kind = (unsigned)bytes_number(rest, 0, 2),
                             .arch = (int)bytes_number(rest, 28, 2),
                             .suffix = (char)(flags & FLAG_ARCH_SPECIFIC     ? 'a'
                                              : flags & FLAG_FAMILY_SPECIFIC ? 'f'
                                                                             : 0),
                             .packing = flags & FLAG_ZSTD  ? PACKED_ZSTD
                                        : flags & FLAG_LZ4 ? PACKED_LZ4
                                                           : PACKED_NOT,
                             .stored = bytes_part(rest, header_size, size),
                             .unpacked_size = size};
        if (image.kind == FATBIN_PTX)
            image.ptx_cuda = cuda_of_ptx(bytes_number(rest, 26, 2), bytes_number(rest, 24, 2));
        if (image.packing != PACKED_NOT) {
            image.stored = bytes_part(image.stored, 0, bytes_number(rest, 16, 4));
            image.unpacked_size = bytes_number(rest, 56, 8);
        }
        PUSH(arena, images, image);
        rest = bytes_from(rest, header_size + size);
    }
    return true;
}

bool fatbin_read_next(Arena *arena, Bytes *rest, size_t container, const char *what, FatbinImages *images,
                      Error *error) {
    while (rest->size && !*rest->data) *rest = bytes_from(*rest, 1); // the linker's padding
    if (!rest->size) return true;
    uint64_t header_size = bytes_number(*rest, 6, 2), size = bytes_number(*rest, 8, 8);
    if (bytes_number(*rest, 0, 4) != CONTAINER_MAGIC || header_size < CONTAINER_HEADER_SIZE ||
        !bytes_hold(*rest, header_size, size) ||
        !read_images(arena, bytes_part(*rest, header_size, size), container, images))
        return damaged(error, what);
    *rest = bytes_from(*rest, header_size + size);
    return true;
}

bool fatbin_read(Arena *arena, Bytes section, const char *what, FatbinImages *images, Error *error) {
    *images = (FatbinImages){0};
    for (size_t container = 0; section.size; container++)
        if (!fatbin_read_next(arena, &section, container, what, images, error)) return false;
    return true;
}

static void set_number(char *header, size_t offset, unsigned size, uint64_t value) {
    for (unsigned i = 0; i < size; i++) header[offset + i] = (char)(value >> 8 * i);
}

// From the line ".version 8.4".
static void set_ptx_version(char *header, Bytes ptx) {
    const char *line = bytes_find(ptx, "\n.version ");
    if (!line) return;
    char *end;
    set_number(header, 26, 2, strtoul(line + strlen("\n.version "), &end, 10));
    if (*end == '.') set_number(header, 24, 2, strtoul(end + 1, NULL, 10));
}

void fatbin_write(Buf *out, FatbinImages images) {
    char container[CONTAINER_HEADER_SIZE] = {0};
    uint64_t size = 0;
    EACH(i, images) size += IMAGE_HEADER_SIZE + images.items[i].stored.size;
    set_number(container, 0, 4, CONTAINER_MAGIC);
    set_number(container, 6, 2, sizeof container);
    set_number(container, 8, 8, size);
    buf_add(out, container, sizeof container);
    EACH(i, images) {
        const FatbinImage *image = &images.items[i];
        char header[IMAGE_HEADER_SIZE] = {0};
        set_number(header, 0, 2, image->kind);
        set_number(header, 4, 4, sizeof header);
        set_number(header, 8, 8, image->stored.size);
        set_number(header, 28, 2, (uint64_t)image->arch);
        set_number(header, 40, 8,
                   image->suffix == 'a'   ? FLAG_ARCH_SPECIFIC
                   : image->suffix == 'f' ? FLAG_FAMILY_SPECIFIC
                                          : 0);
        if (image->kind == FATBIN_PTX) set_ptx_version(header, image->stored);
        buf_add(out, header, sizeof header);
        buf_add(out, image->stored.data, image->stored.size);
    }
}

void fatbin_join(Buf *out, Bytes container) {
    if (!out->size) buf_add(out, container.data, CONTAINER_HEADER_SIZE);
    Bytes images = bytes_part(container, bytes_number(container, 6, 2), bytes_number(container, 8, 8));
    buf_add(out, images.data, images.size);
    set_number(out->data, 6, 2, CONTAINER_HEADER_SIZE);
    set_number(out->data, 8, 8, out->size - CONTAINER_HEADER_SIZE);
}

typedef size_t (*ZstdDecompress)(void *out, size_t capacity, const void *in, size_t size);

bool fatbin_unpack(Arena *arena, const FatbinImage *image, const char *what, Bytes *content, Error *error) {
    *content = image->stored;
    if (image->packing == PACKED_NOT) return true;
    if (image->unpacked_size > LARGEST_FATBIN_IMAGE)
        return fail(error, ERR_BINARY_UNREADABLE, "a device image in %s claims to unpack to more than 1 GiB",
                    what);
    size_t size = (size_t)image->unpacked_size;
    char *out = arena_alloc(arena, size + 1);
    *content = (Bytes){out, size};
    if (image->packing == PACKED_LZ4)
        return lz4_unpack(image->stored, out, size) == size || damaged(error, what);
    ZstdDecompress decompress =
        (ZstdDecompress)os_library_function(os_load_library("libzstd.so.1"), "ZSTD_decompress");
    if (decompress)
        return decompress(out, size, image->stored.data, image->stored.size) == size || damaged(error, what);
    fail(error, ERR_LIBRARY_NOT_FOUND, "the device code in %s is compressed, and libzstd.so.1 was not found",
         what);
    return error_hint(error, "install your system's libzstd package");
}
