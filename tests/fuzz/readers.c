// libFuzzer's entry to the binary readers. The input's first bytes choose the reader, so the seeds do.
#include "binary/bytes.h"
#include "binary/compare/fingerprint.h"
#include "binary/contents.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Unpacking is bounded by what an image declares, and the fuzzer's memory by less.
static bool declares_little(Arena *arena, Bytes section) {
    FatbinImages images;
    uint64_t total = 0;
    if (!fatbin_read(arena, section, "input", &images, &(Error){.arena = arena})) return true;
    EACH(i, images)
        total += images.items[i].unpacked_size < 1 << 20 ? images.items[i].unpacked_size : 1 << 20;
    return total < 1 << 20;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena *arena = arena_new();
    Error error = {.arena = arena};
    Bytes input = {(const char *)data, size};
    Contents contents;
    Elf elf;
    contents_of_bytes(arena, input, "input", &contents, &error);
    if (elf_read(arena, input, "input", &elf, &error)) {
        Dynamic dynamic = dynamic_read(arena, &elf);
        dynamic_defines(&dynamic, "PyInit_demo");
        fingerprint_host_code(arena, &elf, "input", &(Fingerprint){0});
    } else if (declares_little(arena, input)) {
        ElfSection section = {.name = ".nv_fatbin", .content = input};
        fingerprint_device_code(arena, &(Elf){.sections = {&section, 1, 1}}, "input", &(Fingerprint){0},
                                &error);
    }
    arena_free(arena);
    return 0;
}
