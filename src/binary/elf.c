#include "binary/elf.h"

#include "binary/bytes.h"

enum { HEADER_SIZE = 64, SECTION_HEADER_SIZE = 64, SYMBOL_SIZE = 24 };
// Section numbers from here on are markers, and the last says that the true number is elsewhere.
enum { FIRST_RESERVED_SECTION = 0xff00, EXTENDED_SECTION = 0xffff };

// A cubin has section types of its own that take no room in the file, such as shared memory.
static bool read_section(Bytes file, Bytes header, bool is_cubin, ElfSection *section) {
    *section = (ElfSection){.type = (uint32_t)bytes_number(header, 4, 4),
                            .flags = bytes_number(header, 8, 8),
                            .address = bytes_number(header, 16, 8),
                            .size = bytes_number(header, 32, 8),
                            .link = (uint32_t)bytes_number(header, 40, 4),
                            .alignment = bytes_number(header, 48, 8),
                            .content = {"", 0}};
    if (!section->type || section->type == SECTION_NOBITS) return true;
    section->content = bytes_part(file, bytes_number(header, 24, 8), section->size);
    return section->content.size == section->size || (is_cubin && section->type >= 0x70000000);
}

bool elf_read(Arena *arena, Bytes file, const char *what, Elf *elf, Error *error) {
    if (file.size < 4 || memcmp(file.data, "\177ELF", 4) != 0)
        return fail(error, ERR_BINARY_UNREADABLE, "%s is not an ELF file", what);
    if (file.size < HEADER_SIZE) return binary_damaged(error, what, "its header is incomplete");
    if (file.data[4] != 2 || file.data[5] != 1)
        return fail(error, ERR_BINARY_UNREADABLE, "%s is not a 64-bit little-endian ELF file", what);
    *elf = (Elf){.type = (unsigned)bytes_number(file, 16, 2), .machine = (unsigned)bytes_number(file, 18, 2)};
    if (!bytes_number(file, 40, 8))
        return fail(error, ERR_BINARY_UNREADABLE, "%s has no section table", what);

    Bytes table = bytes_from(file, bytes_number(file, 40, 8));
    uint64_t count = bytes_number(file, 60, 2), names = bytes_number(file, 62, 2);
    if (!count) count = bytes_number(table, 32, 8);
    if (names == EXTENDED_SECTION) names = bytes_number(table, 40, 4);
    if (bytes_number(file, 58, 2) != SECTION_HEADER_SIZE || count > table.size / SECTION_HEADER_SIZE ||
        names >= count)
        return binary_damaged(error, what, "its section table is incomplete");
    for (uint64_t i = 0; i < count; i++) {
        ElfSection section;
        if (!read_section(file, bytes_from(table, i * SECTION_HEADER_SIZE), elf->machine == ELF_MACHINE_CUDA,
                          &section))
            return binary_damaged(error, what, "a section lies outside the file");
        PUSH(arena, &elf->sections, section);
    }
    EACH(i, elf->sections) {
        const char *name =
            bytes_string(elf->sections.items[names].content, bytes_number(table, i * SECTION_HEADER_SIZE, 4));
        if (!name) return binary_damaged(error, what, "a section has no name");
        elf->sections.items[i].name = name;
    }
    return true;
}

const char *elf_cpu_name(const Elf *elf) {
    enum { PPC64 = 21, AARCH64 = 183, RISCV = 243 };
    return elf->machine == ELF_MACHINE_X86_64 ? "x86_64"
           : elf->machine == AARCH64          ? "aarch64"
           : elf->machine == PPC64            ? "ppc64le"
           : elf->machine == RISCV            ? "riscv64"
                                              : "unknown";
}

const ElfSection *elf_section_named(const Elf *elf, const char *name) {
    EACH(i, elf->sections) {
        if (str_equal(elf->sections.items[i].name, name)) return &elf->sections.items[i];
    }
    return NULL;
}

// Thread-local sections are templates, whose addresses overlap those of others.
const ElfSection *elf_section_at(const Elf *elf, uint64_t address) {
    EACH(i, elf->sections) {
        const ElfSection *section = &elf->sections.items[i];
        bool loaded = (section->flags & (SECTION_LOADED | SECTION_THREAD_LOCAL)) == SECTION_LOADED;
        if (loaded && address >= section->address && address - section->address < section->size)
            return section;
    }
    return NULL;
}

const ElfSection *elf_section_of_type(const Elf *elf, uint32_t type, Bytes *names) {
    EACH(i, elf->sections) {
        const ElfSection *section = &elf->sections.items[i];
        if (section->type != type || section->link >= elf->sections.count) continue;
        *names = elf->sections.items[section->link].content;
        return section;
    }
    return NULL;
}

ElfSymbols elf_symbols(Arena *arena, const Elf *elf, uint32_t section_type) {
    Bytes names = {0};
    const ElfSection *table = elf_section_of_type(elf, section_type, &names);
    ElfSymbols symbols = {0};
    for (size_t at = 0; table && bytes_hold(table->content, at, SYMBOL_SIZE); at += SYMBOL_SIZE) {
        Bytes entry = bytes_from(table->content, at);
        const char *name = bytes_string(names, bytes_number(entry, 0, 4));
        uint64_t info = bytes_number(entry, 4, 1), index = bytes_number(entry, 6, 2);
        bool in_section = index && index < FIRST_RESERVED_SECTION && index < elf->sections.count;
        PUSH(arena, &symbols,
             (ElfSymbol){.name = name ? name : "",
                         .value = bytes_number(entry, 8, 8),
                         .size = bytes_number(entry, 16, 8),
                         .type = (unsigned)(info & 0xf),
                         .binding = (unsigned)(info >> 4),
                         .other = (unsigned)bytes_number(entry, 5, 1),
                         .undefined = !index,
                         .section = in_section ? &elf->sections.items[index] : NULL});
    }
    return symbols;
}

void elf_add_relocations(Arena *arena, const ElfSection *section, ElfRelocations *relocations) {
    if (!section) return;
    size_t size = section->type == SECTION_RELA ? 24 : section->type == SECTION_REL ? 16 : 0;
    for (size_t at = 0; size && bytes_hold(section->content, at, size); at += size) {
        Bytes entry = bytes_part(section->content, at, size);
        PUSH(arena, relocations,
             (ElfRelocation){.offset = bytes_number(entry, 0, 8),
                             .type = (uint32_t)bytes_number(entry, 8, 4),
                             .symbol = (uint32_t)bytes_number(entry, 12, 4),
                             .addend = bytes_number(entry, 16, 8)});
    }
}

Bytes elf_symbol_content(const ElfSymbol *symbol) {
    if (!symbol->section) return (Bytes){"", 0};
    return bytes_part(symbol->section->content, symbol->value - symbol->section->address, symbol->size);
}
