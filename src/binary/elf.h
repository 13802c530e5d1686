// Reads 64-bit little-endian ELF files: host binaries and cubins. Any input is safe. Results point into it.
#pragma once

#include "base/error.h"

enum { ELF_MACHINE_X86_64 = 62, ELF_MACHINE_CUDA = 190 };
enum { ELF_RELOCATABLE = 1, ELF_EXECUTABLE = 2, ELF_SHARED = 3 };
enum { SECTION_SYMTAB = 2, SECTION_RELA = 4, SECTION_NOBITS = 8, SECTION_REL = 9, SECTION_DYNSYM = 11 };
enum { SECTION_WRITABLE = 1, SECTION_LOADED = 2, SECTION_CODE = 4, SECTION_THREAD_LOCAL = 0x400 };
enum { SYMBOL_OBJECT = 1, SYMBOL_FUNCTION = 2, SYMBOL_FILE = 4, SYMBOL_THREAD_LOCAL = 6 };
enum { SYMBOL_LOCAL, SYMBOL_GLOBAL, SYMBOL_WEAK };

typedef struct {
    const char *name;
    uint32_t type, link;
    uint64_t flags, address, size, alignment;
    Bytes content; // empty if the file holds none
} ElfSection;

typedef struct {
    unsigned type, machine;
    VEC(ElfSection) sections;
} Elf;

typedef struct {
    const char *name;
    uint64_t value, size;
    unsigned type, binding, other;
    bool undefined;
    const ElfSection *section; // NULL if it is undefined or absolute
} ElfSymbol;

typedef VEC(ElfSymbol) ElfSymbols;

typedef struct {
    uint64_t offset;
    uint32_t type, symbol;
    uint64_t addend;
} ElfRelocation;

typedef VEC(ElfRelocation) ElfRelocations;

// `what` names the input in the error.
bool elf_read(Arena *arena, Bytes file, const char *what, Elf *elf, Error *error);

const char *elf_cpu_name(const Elf *elf);                              // as in a target triple
const ElfSection *elf_section_named(const Elf *elf, const char *name); // or NULL
const ElfSection *elf_section_at(const Elf *elf, uint64_t address);    // loaded there, or NULL
// Or NULL. `names` gets the string table that it is linked to.
const ElfSection *elf_section_of_type(const Elf *elf, uint32_t type, Bytes *names);
// The table of SECTION_SYMTAB or SECTION_DYNSYM, in order; empty if there is none.
ElfSymbols elf_symbols(Arena *arena, const Elf *elf, uint32_t section_type);
// Adds none unless the section, which may be NULL, is SECTION_RELA or SECTION_REL.
void elf_add_relocations(Arena *arena, const ElfSection *section, ElfRelocations *relocations);
// What the file holds of the symbol.
Bytes elf_symbol_content(const ElfSymbol *symbol);
