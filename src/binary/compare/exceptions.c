#include "binary/compare/exceptions.h"

#include "binary/bytes.h"
#include "binary/compare/sorted.h"

// DWARF's encodings of a number: its form, with flags.
enum { ULEB = 1, TWO_BYTES = 2, FOUR_BYTES = 3, SIGNED = 8, RELATIVE = 0x10, OMITTED = 0xff };

typedef struct {
    const ElfSection *section;
    uint64_t at;
} Reader;

static bool has_more(const Reader *reader) { return reader->at < reader->section->content.size; }

static uint64_t read_fixed(Reader *reader, unsigned size) {
    reader->at += size;
    return bytes_number(reader->section->content, reader->at - size, size);
}

static unsigned fixed_size(uint64_t encoding) {
    return (encoding & 7) == TWO_BYTES ? 2 : (encoding & 7) == FOUR_BYTES ? 4 : 8;
}

static uint64_t read_number(Reader *reader, uint64_t encoding) {
    uint64_t address = reader->section->address + reader->at, value = 0;
    unsigned bits = 0;
    if ((encoding & 7) == ULEB) {
        for (uint64_t byte = 0x80; byte & 0x80 && bits < 64; bits += 7) {
            byte = read_fixed(reader, 1);
            value |= (byte & 0x7f) << bits;
        }
    } else {
        bits = 8 * fixed_size(encoding);
        value = read_fixed(reader, bits / 8);
    }
    if (encoding & SIGNED && bits < 64 && value >> (bits - 1)) value |= UINT64_MAX << bits;
    return value && encoding & RELATIVE ? address + value : value;
}

typedef struct {
    uint64_t function, table;
} Encodings;

// From a common information entry, after its length and id.
static Encodings read_encodings(Reader reader) {
    Encodings encodings = {0, OMITTED};
    uint64_t version = read_fixed(&reader, 1);
    const char *letters = bytes_string(reader.section->content, reader.at);
    if (!letters || *letters != 'z') return encodings;
    reader.at += strlen(letters) + 1;
    // Two alignment factors, the return address's register, and the size of what the letters describe.
    for (int i = 0; i < 4; i++)
        (void)(i == 2 && version == 1 ? read_fixed(&reader, 1) : read_number(&reader, ULEB));
    for (const char *letter = letters + 1; *letter; letter++) {
        if (*letter == 'P') read_number(&reader, read_fixed(&reader, 1));
        if (*letter == 'L') encodings.table = read_fixed(&reader, 1);
        if (*letter == 'R') encodings.function = read_fixed(&reader, 1);
    }
    return encodings;
}

ExceptionTables exception_tables_read(Arena *arena, const Elf *elf) {
    ExceptionTables tables = {0};
    Reader reader = {elf_section_named(elf, ".eh_frame"), 0};
    for (uint64_t end; reader.section && has_more(&reader); reader.at = end) {
        end = read_fixed(&reader, 4);
        end += reader.at;
        uint64_t back = read_fixed(&reader, 4);
        if (!back || reader.at > end) continue;
        Encodings encodings = read_encodings((Reader){reader.section, reader.at - back + 4});
        ExceptionTable entry = {.function = read_number(&reader, encodings.function)};
        read_number(&reader, encodings.function & 15); // its size
        read_number(&reader, ULEB);
        if (encodings.table != OMITTED) entry.table = read_number(&reader, encodings.table);
        PUSH(arena, &tables, entry);
    }
    SORT(tables, order_addresses);
    return tables;
}

// An action names a type by counting back from the end of their list, and leads on to the next action.
static void read_actions(Arena *arena, Reader actions, Reader types, uint64_t encoding, CallSite *site) {
    enum { MOST_ACTIONS = 256 }; // a damaged table may go round in a circle
    for (int i = 0; i < MOST_ACTIONS; i++) {
        int64_t filter = (int64_t)read_number(&actions, ULEB | SIGNED);
        Reader type = {types.section, types.at - (uint64_t)filter * fixed_size(encoding)}, link = actions;
        if (filter > 0) PUSH(arena, &site->caught, read_number(&type, encoding));
        uint64_t distance = read_number(&link, ULEB | SIGNED);
        if (!distance) break;
        actions.at += distance;
    }
}

bool exception_call_sites(Arena *arena, const Elf *elf, ExceptionTables tables, uint64_t function,
                          CallSites *sites) {
    *sites = (CallSites){0};
    const ExceptionTable *found = ITEM_AT(tables, function);
    const ElfSection *section = found && found->table ? elf_section_at(elf, found->table) : NULL;
    if (!section) return false;
    Reader reader = {section, found->table - section->address}, types = reader;
    uint64_t base_encoding = read_fixed(&reader, 1),
             base = base_encoding == OMITTED ? function : read_number(&reader, base_encoding),
             type_encoding = read_fixed(&reader, 1);
    if (type_encoding != OMITTED) {
        types.at = read_number(&reader, ULEB);
        types.at += reader.at;
    }
    uint64_t encoding = read_fixed(&reader, 1), end = read_number(&reader, ULEB);
    for (end += reader.at; reader.at < end && has_more(&reader);) {
        CallSite site = {.start = read_number(&reader, encoding)};
        site.size = read_number(&reader, encoding);
        site.landing_pad = read_number(&reader, encoding);
        if (site.landing_pad) site.landing_pad += base - function;
        uint64_t action = read_number(&reader, ULEB);
        if (action) read_actions(arena, (Reader){section, end + action - 1}, types, type_encoding, &site);
        PUSH(arena, sites, site);
    }
    return true;
}
