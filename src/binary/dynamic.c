#include "binary/dynamic.h"

#include "binary/bytes.h"

enum {
    SECTION_DYNAMIC = 6,
    SECTION_GNU_HASH = 0x6ffffff6,
    SECTION_VERSIONS_DEFINED = 0x6ffffffd,
    SECTION_VERSIONS_NEEDED = 0x6ffffffe
};
enum { TAG_NEEDED = 1, TAG_SONAME = 14, TAG_RPATH = 15, TAG_RUNPATH = 29 };
enum { ENTRY_SIZE = 16, SYMBOL_SIZE = 24 };
// No real file comes near it, and it keeps the work small for a damaged one.
enum { MOST_ENTRIES = 4096 };

static void read_entries(Arena *arena, Bytes entries, Bytes names, Dynamic *dynamic) {
    for (size_t i = 0; i < MOST_ENTRIES && bytes_number(entries, i * ENTRY_SIZE, 8); i++) {
        uint64_t tag = bytes_number(entries, i * ENTRY_SIZE, 8);
        if (tag != TAG_NEEDED && tag != TAG_SONAME && tag != TAG_RPATH && tag != TAG_RUNPATH) continue;
        const char *text = bytes_string(names, bytes_number(entries, i * ENTRY_SIZE + 8, 8));
        if (!text) continue;
        if (tag == TAG_NEEDED) strs_add(arena, &dynamic->needed, text);
        if (tag == TAG_SONAME) dynamic->soname = text;
        if (tag == TAG_RUNPATH || (tag == TAG_RPATH && !dynamic->run_path)) {
            dynamic->run_path = text;
            dynamic->inherited = tag == TAG_RPATH;
        }
    }
}

// The entries of these lists each hold the distance to the next, or 0.
static Bytes next_entry(Bytes entry, uint64_t field) {
    uint64_t distance = bytes_number(entry, field, 4);
    return bytes_from(entry, distance ? distance : entry.size);
}

static void read_versions_needed(Arena *arena, Bytes entry, Bytes names, Dynamic *dynamic) {
    enum { WEAK = 2 };
    for (size_t seen = 0; entry.size && seen < MOST_ENTRIES; entry = next_entry(entry, 12), seen++) {
        const char *library = bytes_string(names, bytes_number(entry, 4, 4));
        for (Bytes item = next_entry(entry, 8); item.size && seen < MOST_ENTRIES;
             item = next_entry(item, 12), seen++) {
            const char *name = bytes_string(names, bytes_number(item, 8, 4));
            if (library && name && !(bytes_number(item, 4, 2) & WEAK))
                PUSH(arena, &dynamic->versions_needed, (VersionNeed){library, name});
        }
    }
}

static void read_versions_defined(Arena *arena, Bytes entry, Bytes names, Dynamic *dynamic) {
    for (size_t seen = 0; entry.size && seen < MOST_ENTRIES; entry = next_entry(entry, 16), seen++) {
        const char *name = bytes_string(names, bytes_number(next_entry(entry, 12), 0, 4));
        if (name) strs_add(arena, &dynamic->versions_defined, name);
    }
}

Dynamic dynamic_read(Arena *arena, const Elf *elf) {
    Dynamic dynamic = {0};
    const ElfSection *section;
    Bytes names;
    if ((section = elf_section_of_type(elf, SECTION_DYNAMIC, &names)))
        read_entries(arena, section->content, names, &dynamic);
    if ((section = elf_section_of_type(elf, SECTION_VERSIONS_NEEDED, &names)))
        read_versions_needed(arena, section->content, names, &dynamic);
    if ((section = elf_section_of_type(elf, SECTION_VERSIONS_DEFINED, &names)))
        read_versions_defined(arena, section->content, names, &dynamic);
    if ((section = elf_section_of_type(elf, SECTION_GNU_HASH, &names))) dynamic.hashes = section->content;
    if ((section = elf_section_of_type(elf, SECTION_DYNSYM, &dynamic.names)))
        dynamic.symbols = section->content;
    return dynamic;
}

static bool entry_defines(const Dynamic *dynamic, uint64_t index, const char *symbol) {
    Bytes entry = bytes_part(dynamic->symbols, index * SYMBOL_SIZE, SYMBOL_SIZE);
    return bytes_number(entry, 6, 2) && bytes_number(entry, 4, 1) >> 4 != SYMBOL_LOCAL &&
           str_equal(bytes_string(dynamic->names, bytes_number(entry, 0, 4)), symbol);
}

// GNU's table: four counts, a Bloom filter, the buckets, then each symbol's hash, odd at a bucket's end.
bool dynamic_defines(const Dynamic *dynamic, const char *symbol) {
    Bytes table = dynamic->hashes;
    uint64_t buckets = bytes_number(table, 0, 4), first = bytes_number(table, 4, 4),
             count = dynamic->symbols.size / SYMBOL_SIZE;
    if (!buckets) {
        for (uint64_t i = 0; i < count; i++)
            if (entry_defines(dynamic, i, symbol)) return true;
        return false;
    }
    uint32_t hash = 5381;
    for (const char *at = symbol; *at; at++) hash = hash * 33 + (uint8_t)*at;
    table = bytes_from(table, 16 + 8 * bytes_number(table, 8, 4));
    for (uint64_t i = bytes_number(table, 4 * (hash % buckets), 4); i && i >= first && i < count; i++) {
        uint64_t stored = bytes_number(table, 4 * (buckets + i - first), 4);
        if ((stored | 1) == (hash | 1) && entry_defines(dynamic, i, symbol)) return true;
        if (stored & 1) break;
    }
    return false;
}
