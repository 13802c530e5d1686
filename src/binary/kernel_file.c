#include "binary/kernel_file.h"

#include "base/pack.h"
#include "binary/bytes.h"

static const char mark[] = "cuweld kernels\n";

enum { FORMAT_VERSION = 1 };

bool is_kernel_file(Bytes file) { return file.size >= sizeof mark && !memcmp(file.data, mark, sizeof mark); }

Bytes kernel_file_write(Arena *arena, KernelFile parts) {
    Buf body = {.arena = arena}, out = {.arena = arena};
    pack_bytes(&body, parts.device_code);
    pack_bytes(&body, parts.description);
    buf_add(&out, mark, sizeof mark);
    pack_number(&out, FORMAT_VERSION);
    pack_digest(&out, digest_of(buf_bytes(&body)));
    buf_add(&out, body.data, body.size);
    return buf_bytes(&out);
}

bool kernel_file_read(Bytes file, const char *what, KernelFile *parts, Error *error) {
    if (!is_kernel_file(file)) return fail(error, ERR_BINARY_UNREADABLE, "%s holds no built kernels", what);
    Unpacker in = {.rest = bytes_from(file, sizeof mark)};
    if (unpack_number(&in) > FORMAT_VERSION) {
        fail(error, ERR_UNSUPPORTED, "%s is in the format of a newer cuweld", what);
        return error_hint(error, "upgrade cuweld");
    }
    Digest digest = unpack_digest(&in);
    if (!digest_equal(digest, digest_of(in.rest)))
        return binary_damaged(error, what, "its checksum is wrong");
    parts->device_code = unpack_bytes(&in);
    parts->description = unpack_bytes(&in);
    return !in.failed || binary_damaged(error, what, "it ends too early");
}
