#include "binary/compare/layout.h"

#include "binary/bytes.h"
#include "binary/compare/sorted.h"
#include "binary/compare/stable_names.h"
#include "binary/compare/x86.h"

enum { POINTER_SIZE = 8 };
enum { RELOCATION_COPY = 5, RELOCATION_RELATIVE = 8, RELOCATION_TLS_MODULE = 16 };

// Of several names for one address the search finds the last, so that must not depend on the linker.
static int order_placed(const void *first, const void *second) {
    const Placed *a = first, *b = second;
    return a->address != b->address ? order_addresses(a, b) : strcmp(b->name, a->name);
}

static void note_start(Layout *layout, uint64_t address) {
    if (address - layout->constants_section->address < layout->constants.size)
        PUSH(layout->arena, &layout->constant_starts, address);
}

static void note_starts_in_code(Layout *layout, const ElfSection *section) {
    X86Instruction instruction;
    for (size_t at = 0, next = 0; x86_decode(bytes_from(section->content, at), &instruction);) {
        uint64_t start = section->address + at, end = start + instruction.size;
        while (next < layout->placed.count && layout->placed.items[next].address <= start) next++;
        // Filling between functions need not be whole instructions.
        if (next < layout->placed.count && layout->placed.items[next].address < end)
            end = layout->placed.items[next].address;
        else if (instruction.kind == X86_ADDRESS || instruction.kind == X86_MEMORY)
            note_start(layout, end + (uint64_t)instruction.distance);
        at += end - start;
    }
}

static void find_constants(Layout *layout) {
    const ElfSection *section = layout->constants_section = elf_section_named(layout->elf, ".rodata");
    if (!section) return;
    Buf copy = {.arena = layout->arena};
    buf_add(&copy, section->content.data, section->content.size);
    layout->constants = buf_bytes(&copy);
    EACH(i, layout->placed) note_start(layout, layout->placed.items[i].address);
    EACH(i, layout->labels) note_start(layout, layout->labels.items[i].value);
    EACH(i, layout->relocations) {
        if (layout->relocations.items[i].type == RELOCATION_RELATIVE)
            note_start(layout, layout->relocations.items[i].addend);
    }
    EACH(i, layout->elf->sections) {
        if (layout->elf->sections.items[i].flags & SECTION_CODE)
            note_starts_in_code(layout, &layout->elf->sections.items[i]);
    }
    SORT(layout->constant_starts, order_addresses);
}

// The value of a thread-local symbol counts from the first of their sections.
static void add_thread_local(Layout *layout, const ElfSymbol *symbol) {
    const ElfSection *first = elf_section_named(layout->elf, ".tdata");
    ElfSymbol variable = *symbol;
    variable.value += first ? first->address : symbol->section->address;
    layout->thread_local_start = variable.value - symbol->value;
    PUSH(layout->arena, &layout->thread_locals, variable);
}

// The linker's own labels, and those of the C library's start files, are not the program's.
static bool is_label(const ElfSymbol *symbol) {
    return symbol->section && !symbol->size && is_word_char(*symbol->name) && *symbol->name != '_' &&
           str_in(symbol->section->name, LIST(".text", ".rodata")) &&
           !str_in(symbol->name, LIST("etext", "frame_dummy", "register_tm_clones", "deregister_tm_clones"));
}

static int order_symbols(const void *first, const void *second) {
    return order_addresses(&((const ElfSymbol *)first)->value, &((const ElfSymbol *)second)->value);
}

// Code after a label reaches up to the next symbol.
static void place_labelled_code(Layout *layout, ElfSymbols symbols) {
    ElfSymbols code = {0};
    EACH(i, symbols) {
        if (symbols.items[i].section && symbols.items[i].section->flags & SECTION_CODE)
            PUSH(layout->arena, &code, symbols.items[i]);
    }
    SORT(code, order_symbols);
    uint64_t covered = 0;
    EACH(i, code) {
        ElfSymbol *symbol = &code.items[i];
        uint64_t end = symbol->section->address + symbol->section->size;
        if (i + 1 < code.count && code.items[i + 1].value < end) end = code.items[i + 1].value;
        if (is_label(symbol) && symbol->value >= covered && symbol->value < end) {
            symbol->size = end - symbol->value;
            symbol->type = SYMBOL_FUNCTION;
            PUSH(layout->arena, &layout->placed,
                 (Placed){symbol->value, symbol, stable_symbol(layout->arena, symbol->name)});
        }
        if (symbol->value + symbol->size > covered) covered = symbol->value + symbol->size;
    }
}

Layout layout_read(Arena *arena, const Elf *elf, ElfSymbols symbols) {
    Layout layout = {
        .arena = arena, .elf = elf, .constants = {"", 0}, .dynamic = elf_symbols(arena, elf, SECTION_DYNSYM)};
    EACH(i, symbols) {
        const ElfSymbol *symbol = &symbols.items[i];
        if (symbol->section && symbol->size && symbol->type == SYMBOL_THREAD_LOCAL)
            add_thread_local(&layout, symbol);
        if (is_label(symbol) && !(symbol->section->flags & SECTION_CODE))
            PUSH(arena, &layout.labels, *symbol);
        // gold gives the linker's own tables a size.
        if (symbol->section && symbol->size &&
            !str_in(symbol->name, LIST("_GLOBAL_OFFSET_TABLE_", "_DYNAMIC")) &&
            (symbol->type == SYMBOL_FUNCTION || symbol->type == SYMBOL_OBJECT))
            PUSH(arena, &layout.placed, (Placed){symbol->value, symbol, stable_symbol(arena, symbol->name)});
    }
    place_labelled_code(&layout, symbols);
    elf_add_relocations(arena, elf_section_named(elf, ".rela.dyn"), &layout.relocations);
    elf_add_relocations(arena, elf_section_named(elf, ".rela.plt"), &layout.relocations);
    SORT(layout.placed, order_placed);
    SORT(layout.relocations, order_addresses);
    find_constants(&layout);
    return layout;
}

const Placed *layout_symbol_at(const Layout *layout, uint64_t address) {
    size_t low = COUNT_BELOW(layout->placed, address + 1);
    const Placed *found = low ? &layout->placed.items[low - 1] : NULL;
    return found && address - found->symbol->value < found->symbol->size ? found : NULL;
}

static const ElfRelocation *relocation_at(const Layout *layout, uint64_t address) {
    return ITEM_AT(layout->relocations, address);
}

static Bytes bytes_at(const ElfSection *section, uint64_t address) {
    return section ? bytes_from(section->content, address - section->address) : (Bytes){"", 0};
}

uint64_t layout_pointer_at(const Layout *layout, uint64_t address) {
    const ElfRelocation *relocation = relocation_at(layout, address);
    if (!relocation)
        return bytes_number(bytes_at(elf_section_at(layout->elf, address), address), 0, POINTER_SIZE);
    if (relocation->type == RELOCATION_RELATIVE) return relocation->addend;
    const ElfSymbol *symbol =
        relocation->symbol < layout->dynamic.count ? &layout->dynamic.items[relocation->symbol] : NULL;
    return symbol && symbol->section ? symbol->value + relocation->addend : 0;
}

bool layout_is_copy(const Layout *layout, const ElfSymbol *variable) {
    const ElfRelocation *relocation = relocation_at(layout, variable->value);
    return relocation && relocation->type == RELOCATION_COPY;
}

// A constructor or destructor has a second name only if something in the file asks for it.
static const char *as_base_variant(Arena *arena, const char *name) {
    return str_replace(arena, str_replace(arena, str_replace(arena, name, "C1E", "C2E"), "C1I", "C2I"),
                       "D1Ev", "D2Ev");
}

static void describe_symbol(const Layout *layout, Meaning *meaning, const ElfSymbol *symbol,
                            const char *stable, uint64_t offset) {
    stable = as_base_variant(layout->arena, stable);
    hash_str(&meaning->hasher, "symbol", stable);
    hash_number(&meaning->hasher, "offset", offset);
    meaning->symbol = symbol;
    meaning->name = stable;
}

static void describe_target(const Layout *layout, Meaning *meaning, uint64_t address, size_t size, int depth);

static void describe_pointer(const Layout *layout, Meaning *meaning, const ElfRelocation *relocation,
                             int depth) {
    const ElfSymbol *symbol = relocation->symbol && relocation->symbol < layout->dynamic.count
                                  ? &layout->dynamic.items[relocation->symbol]
                                  : NULL;
    if (relocation->type == RELOCATION_RELATIVE)
        describe_target(layout, meaning, relocation->addend, 0, depth + 1);
    else if (symbol && symbol->binding != SYMBOL_LOCAL) // only gold names these
        describe_symbol(layout, meaning, symbol, stable_symbol(layout->arena, symbol->name),
                        relocation->addend);
}

// Text has no control characters but white space, and none of the bytes that UTF-8 never uses.
static const char *text_in(Bytes bytes) {
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        if (!byte) return bytes.data;
        if (byte >= 0xf8 || (byte < ' ' && byte != '\033' && !is_space((char)byte))) break;
    }
    return NULL;
}

static void describe_value(const Layout *layout, Meaning *meaning, const ElfSymbol *variable, int depth) {
    Bytes content = elf_symbol_content(variable);
    const char *text = text_in(content);
    if (text && *text && strlen(text) + 1 == content.size) {
        meaning_add_literal(meaning, (Literal){.text = text});
        return;
    }
    hash_number(&meaning->hasher, "size", variable->size);
    for (size_t at = 0; at < content.size; at += POINTER_SIZE) {
        const ElfRelocation *relocation = relocation_at(layout, variable->value + at);
        size_t left = content.size - at;
        uint64_t word = bytes_number(content, at, left < POINTER_SIZE ? (unsigned)left : POINTER_SIZE);
        // Zeros are left out, since the file need not hold them.
        if (relocation || word)
            hash_raw(&meaning->hasher, (uint64_t[]){at, relocation ? 0 : word}, 2 * sizeof word);
        if (relocation) describe_pointer(layout, meaning, relocation, depth);
    }
}

// A stub in the procedure linkage table jumps through a slot that names the function.
static uint64_t slot_of_stub(Bytes code, uint64_t address) {
    X86Instruction instruction;
    for (int i = 0; i < 2 && x86_decode(code, &instruction); i++) {
        address += instruction.size;
        if (instruction.kind == X86_MEMORY) return address + (uint64_t)instruction.distance;
        code = bytes_from(code, instruction.size);
    }
    return 0;
}

Bytes layout_jump_table(const Layout *layout, uint64_t address) {
    Bytes bytes = bytes_at(elf_section_at(layout->elf, address), address);
    uint64_t distance = bytes_number(bytes, 0, 4);
    const ElfSection *target =
        distance >> 31 ? elf_section_at(layout->elf, address + distance - ((uint64_t)1 << 32)) : NULL;
    return address % 4 == 0 && target && target->flags & SECTION_CODE ? bytes : (Bytes){"", 0};
}

// Up to the next place that anything refers to, without the zeros that may only align that.
static Bytes unclaimed_from(const Layout *layout, uint64_t address) {
    size_t low = COUNT_BELOW(layout->constant_starts, address);
    Bytes rest = bytes_from(layout->constants, address - layout->constants_section->address);
    if (low < layout->constant_starts.count)
        rest = bytes_part(rest, 0, layout->constant_starts.items[low] - address);
    while (rest.size && !rest.data[rest.size - 1]) rest.size--;
    return rest;
}

static void describe_constant(const Layout *layout, Meaning *meaning, const ElfSection *section,
                              uint64_t address, size_t size) {
    enum { LEAST_ARRAY = 4 };
    if (!size && layout_jump_table(layout, address).size) return;
    Bytes bytes = bytes_at(section, address);
    const char *text = size ? NULL : text_in(bytes);
    size_t known = size ? size : text ? strlen(text) + 1 : LEAST_ARRAY;
    if (!text) hash_field(&meaning->hasher, "constant", bytes_part(bytes, 0, known));
    if (size) return;
    Literal literal = {.text = text ? text : ""};
    if (section == layout->constants_section) literal.rest = unclaimed_from(layout, address + known);
    meaning_add_literal(meaning, literal);
}

static void describe_target(const Layout *layout, Meaning *meaning, uint64_t address, size_t size,
                            int depth) {
    enum { DEEPEST = 3 };
    const ElfSection *section = elf_section_at(layout->elf, address);
    if (!section || depth > DEEPEST || str_in(section->name, LIST(".nv_fatbin", ".nvFatBinSegment"))) return;
    if (str_starts(section->name, ".plt")) {
        describe_target(layout, meaning, slot_of_stub(bytes_at(section, address), address), POINTER_SIZE,
                        depth + 1);
        return;
    }
    const Placed *placed = layout_symbol_at(layout, address);
    const ElfRelocation *relocation = placed ? NULL : relocation_at(layout, address);
    if (placed) {
        bool is_variable = placed->symbol->type == SYMBOL_OBJECT;
        if (is_variable && strchr(placed->symbol->name, '.')) // its name is only a number
            describe_value(layout, meaning, placed->symbol, depth + 1);
        // A place inside another function, such as its cold part, moves with that function's padding.
        describe_symbol(layout, meaning, placed->symbol, placed->name,
                        is_variable ? address - placed->symbol->value : 0);
    } else if (relocation) {
        describe_pointer(layout, meaning, relocation, depth);
    } else if (!(section->flags & (SECTION_WRITABLE | SECTION_CODE))) {
        describe_constant(layout, meaning, section, address, size);
    }
}

void layout_describe_target(const Layout *layout, Meaning *meaning, uint64_t address, size_t size) {
    describe_target(layout, meaning, address, size, 0);
}

void layout_describe_value(const Layout *layout, Meaning *meaning, const ElfSymbol *variable) {
    describe_value(layout, meaning, variable, 0);
}

void layout_describe_label(const Layout *layout, Meaning *meaning, const ElfSymbol *label) {
    if (label->section != layout->constants_section) return;
    Bytes all = bytes_from(layout->constants, label->value - label->section->address);
    size_t size = 1 + unclaimed_from(layout, label->value + 1).size;
    meaning_add_literal(meaning, (Literal){.text = "", .rest = bytes_part(all, 0, size)});
}

void layout_describe_thread_local(const Layout *layout, Meaning *meaning, uint64_t slot) {
    const ElfRelocation *relocation = relocation_at(layout, slot);
    if (!relocation || relocation->type != RELOCATION_TLS_MODULE || meaning->symbol) return;
    uint64_t address = layout->thread_local_start + layout_pointer_at(layout, slot + POINTER_SIZE);
    EACH(i, layout->thread_locals) {
        const ElfSymbol *variable = &layout->thread_locals.items[i];
        if (variable->value == address)
            describe_symbol(layout, meaning, variable, stable_symbol(layout->arena, variable->name), 0);
    }
}
