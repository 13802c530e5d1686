#include "binary/compare/fingerprint.h"

#include "base/path.h"
#include "binary/bytes.h"
#include "binary/compare/fingerprint_function.h"
#include "binary/compare/stable_names.h"

typedef struct {
    Fingerprint *fingerprint;
    Layout layout;
    ExceptionTables exceptions;
} Host;

static Part *add_number(Host *host, PartKind kind, const char *name, uint64_t number) {
    Meaning meaning = meaning_begin(host->layout.arena);
    hash_number(&meaning.hasher, "number", number);
    return fingerprint_add(host->fingerprint, kind, name, NULL, &meaning);
}

static void add_exports(Host *host) {
    EACH(i, host->layout.dynamic) {
        const ElfSymbol *symbol = &host->layout.dynamic.items[i];
        if (!symbol->section || symbol->binding == SYMBOL_LOCAL || str_starts(symbol->name, "__cuweld_") ||
            layout_is_copy(&host->layout, symbol))
            continue;
        bool is_strong = symbol->binding == SYMBOL_GLOBAL;
        Part *part = add_number(host, PART_EXPORT, symbol->name, is_strong);
        if (!is_strong) part->if_alone = MATCH_UNUSED;
        if (symbol->type == SYMBOL_FUNCTION) part->address = symbol->value;
    }
}

// CUDA's static runtime is the same archive in both programs, under names that say nothing.
static bool is_toolkits(const char *symbol) { return str_starts(symbol, "libcudart_static_"); }

// For nvlink, cudafe++ lists the device symbols that host code names. The local ones hold the module id.
static void describe_host_references(Arena *arena, Meaning *meaning, const ElfSymbol *list) {
    Bytes bytes = bytes_part(list->section->content, list->value - list->section->address, list->size);
    const char *names = str_slice(arena, bytes.data, bytes.size);
    for (const char *name = names; name < names + bytes.size; name += strlen(name) + 1)
        hash_str(&meaning->hasher, "name", without_module_ids(arena, name));
}

static Part *add_variable(Host *host, const ElfSymbol *variable) {
    Meaning meaning = meaning_begin(host->layout.arena);
    if (variable->section && str_starts(variable->section->name, ".nvHR"))
        describe_host_references(host->layout.arena, &meaning, variable);
    else
        layout_describe_value(&host->layout, &meaning, variable);
    return fingerprint_add(host->fingerprint, PART_DATA, variable->name, NULL, &meaning);
}

static void add_definitions(Host *host) {
    EACH(i, host->layout.placed) {
        const ElfSymbol *symbol = host->layout.placed.items[i].symbol;
        if (is_toolkits(symbol->name)) continue;
        if (symbol->type == SYMBOL_FUNCTION)
            fingerprint_function(host->fingerprint, &host->layout, host->exceptions, symbol);
        else if (!strchr(symbol->name, '.') && !strstr(symbol->section->name, "nv_") &&
                 !str_starts(symbol->section->name, ".note"))
            add_variable(host, symbol);
    }
    EACH(i, host->layout.thread_locals) add_variable(host, &host->layout.thread_locals.items[i]);
    EACH(i, host->layout.labels) {
        if (is_toolkits(host->layout.labels.items[i].name)) continue;
        Meaning meaning = meaning_begin(host->layout.arena);
        layout_describe_label(&host->layout, &meaning, &host->layout.labels.items[i]);
        fingerprint_add(host->fingerprint, PART_DATA, host->layout.labels.items[i].name, NULL, &meaning);
    }
}

// As after `strip -x`, which leaves a symbol table without the local ones.
static bool has_nameless_function(const Host *host) {
    EACH(i, host->exceptions) {
        uint64_t address = host->exceptions.items[i].function;
        const ElfSection *section = elf_section_at(host->layout.elf, address);
        if (section && str_equal(section->name, ".text") && !layout_symbol_at(&host->layout, address))
            return true;
    }
    return false;
}

static void add_sections(Host *host) {
    enum { COMPILERS_OWN_ALIGNMENT = 32 };
    Arena *arena = host->layout.arena;
    EACH(i, host->layout.elf->sections) {
        const ElfSection *section = &host->layout.elf->sections.items[i];
        // A linked file has no alignment for each variable, only the largest in each section.
        if (str_in(section->name, LIST(".data", ".data.rel.ro", ".bss", ".rodata", ".tdata", ".tbss"))) {
            uint64_t alignment = section->alignment > COMPILERS_OWN_ALIGNMENT ? section->alignment : 0;
            add_number(host, PART_DATA, str_format(arena, "section %s", section->name), alignment)
                ->if_changed = MATCH_ALIGNMENT;
        }
        // A program may walk a section of its own from end to end, and so use what nothing names.
        if (is_word_char(*section->name) && !strstr(section->name, "nv_") &&
            (section->flags & (SECTION_LOADED | SECTION_CODE)) == SECTION_LOADED) {
            ElfSymbol whole = {.name = str_format(arena, "section %s", section->name),
                               .value = section->address,
                               .size = section->size,
                               .section = section};
            add_variable(host, &whole)->if_alone = MATCH_NONE;
        }
    }
}

// They are told apart by their order, which matters too.
static void add_initialisers(Host *host, const char *section_name) {
    enum { POINTER_SIZE = 8 };
    const Layout *layout = &host->layout;
    const ElfSection *table = elf_section_named(layout->elf, section_name);
    for (size_t i = 0; table && i < table->content.size / POINTER_SIZE; i++) {
        const Placed *placed =
            layout_symbol_at(layout, layout_pointer_at(layout, table->address + i * POINTER_SIZE));
        Part *part = placed && !is_toolkits(placed->name)
                         ? fingerprint_function(host->fingerprint, layout, host->exceptions, placed->symbol)
                         : add_number(host, PART_INITIALISER, placed ? placed->symbol->name : "(no name)", 0);
        part->kind = PART_INITIALISER;
        part->if_alone = MATCH_NONE;
        part->key = str_format(layout->arena, "%s %06zu", section_name, i);
    }
}

// nvcc compiles a.cu's host code as tmpxft_00000001_00000000-6_a.cudafe1.cpp.
static void note_units(Arena *arena, ElfSymbols symbols, Map *units) {
    EACH(i, symbols) {
        const char *name = symbols.items[i].name, *dash = strchr(name, '-');
        if (symbols.items[i].type != SYMBOL_FILE) continue;
        if (str_starts(name, "tmpxft_") && dash && strchr(dash, '_')) name = strchr(dash, '_') + 1;
        const char *stem = path_stem(arena, name);
        if (str_ends(stem, ".cudafe1")) stem = path_stem(arena, stem);
        if (str_starts(path_suffix(stem), ".compute_")) stem = path_stem(arena, stem);
        map_add(arena, units, stem);
    }
}

void fingerprint_host_code(Arena *arena, const Elf *elf, const char *path, Fingerprint *fingerprint) {
    ElfSymbols symbols = elf_symbols(arena, elf, SECTION_SYMTAB);
    fingerprint->is_stripped = !symbols.count;
    if (!symbols.count) symbols = elf_symbols(arena, elf, SECTION_DYNSYM);
    Host host = {fingerprint, layout_read(arena, elf, symbols), exception_tables_read(arena, elf)};
    fingerprint->is_stripped |= has_nameless_function(&host);
    if (fingerprint->is_stripped)
        strs_add_format(arena, &fingerprint->gaps,
                        "%s is stripped, so of its host code only what has a name was compared", path);
    fingerprint->surroundings.constants = host.layout.constants;
    note_units(arena, symbols, &fingerprint->surroundings.units);
    add_exports(&host);
    if (elf->machine != ELF_MACHINE_X86_64 || elf->type != ELF_SHARED) {
        strs_add_format(arena, &fingerprint->gaps,
                        "%s is not position-independent x86-64 code, so its host code was not compared",
                        path);
        return;
    }
    add_definitions(&host);
    add_sections(&host);
    for (const char *const *name = LIST(".preinit_array", ".init_array", ".fini_array"); *name; name++)
        add_initialisers(&host, *name);
}
