#include "binary/cubin.h"

#include "binary/bytes.h"
#include "binary/elf.h"

enum { SIZED_ATTRIBUTE = 4, FRAME_SIZE = 0x11, STACK_SIZE = 0x12, REGISTER_COUNT = 0x2f };
enum { RESERVED_SHARED_BYTES = 1024 };

// Each attribute has a format, a kind and two bytes, which in one format are the size of what follows.
static void read_attributes(Bytes info, KernelResources *resources) {
    for (uint64_t at = 0; bytes_hold(info, at, 4);) {
        uint64_t kind = bytes_number(info, at + 1, 1),
                 size = bytes_number(info, at, 1) == SIZED_ATTRIBUTE ? bytes_number(info, at + 2, 2) : 0;
        size_t value = (size_t)bytes_number(info, at + 8, 4);
        bool is_ours = size == 8 && bytes_number(info, at + 4, 4) == resources->symbol;
        if (is_ours && kind == REGISTER_COUNT) resources->registers = value;
        // Recursion leaves the size of the whole stack unknown.
        if (is_ours && (kind == FRAME_SIZE || kind == STACK_SIZE) && value != UINT32_MAX &&
            value > resources->local_bytes)
            resources->local_bytes = value;
        at += 4 + size;
    }
}

bool cubin_find_kernel(Arena *arena, Bytes cubin, const char *name, KernelResources *resources) {
    Elf elf;
    if (!elf_read(arena, cubin, name, &elf, &(Error){.arena = arena})) return false;
    *resources = (KernelResources){0};
    ElfSymbols symbols = elf_symbols(arena, &elf, SECTION_SYMTAB);
    bool reserves = false;
    EACH(i, symbols) {
        const ElfSymbol *symbol = &symbols.items[i];
        if (symbol->type == SYMBOL_FUNCTION && symbol->section && str_equal(symbol->name, name))
            resources->symbol = i;
        reserves |= str_starts(symbol->name, ".nv.reservedSmem.");
    }
    const ElfSection *info = elf_section_named(&elf, ".nv.info"),
                     *shared = elf_section_named(&elf, str_format(arena, ".nv.shared.%s", name));
    if (info) read_attributes(info->content, resources);
    if (shared) resources->shared_bytes = (size_t)shared->size;
    // From sm_90 on, the section starts with the driver's own part.
    if (reserves && resources->shared_bytes >= RESERVED_SHARED_BYTES)
        resources->shared_bytes -= RESERVED_SHARED_BYTES;
    return resources->symbol;
}

// A cubin that was linked from several has a section for each.
Bytes cubin_debug_ptx(Arena *arena, Bytes cubin) {
    Elf elf = {0};
    Buf ptx = {.arena = arena};
    if (!elf_read(arena, cubin, "", &elf, &(Error){.arena = arena})) return buf_bytes(&ptx);
    EACH(i, elf.sections) {
        ElfSection section = elf.sections.items[i];
        if (str_starts(section.name, ".nv_debug_ptx_txt"))
            buf_add(&ptx, section.content.data, section.content.size);
    }
    return buf_bytes(&ptx);
}
