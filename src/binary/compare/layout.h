// What lies at each address of a linked x86-64 program, in terms that hold for any build of it.
#pragma once

#include "binary/compare/meaning.h"

typedef struct {
    uint64_t address;
    const ElfSymbol *symbol;
    const char *name; // stable
} Placed;

typedef struct {
    Arena *arena;
    const Elf *elf;
    ElfSymbols dynamic;
    VEC(Placed) placed;         // the functions and variables, by address
    ElfRelocations relocations; // the loader's, by address
    ElfSymbols thread_locals;   // with the addresses of their initial values
    ElfSymbols labels;          // of constants: assembly need not give a symbol a size
    uint64_t thread_local_start;
    const ElfSection *constants_section; // or NULL
    Bytes constants;                     // a copy of it
    VEC(uint64_t) constant_starts;       // the addresses in it that anything refers to, in order
} Layout;

Layout layout_read(Arena *arena, const Elf *elf, ElfSymbols symbols);
// The function or variable that holds the address, or NULL.
const Placed *layout_symbol_at(const Layout *layout, uint64_t address);
// What follows the address, if it starts with a distance back to code; else nothing.
Bytes layout_jump_table(const Layout *layout, uint64_t address);
// Where the pointer that is stored at an address points, within this program; 0 if elsewhere.
uint64_t layout_pointer_at(const Layout *layout, uint64_t address);
// Whether it is a program's room for a variable of a shared library.
bool layout_is_copy(const Layout *layout, const ElfSymbol *variable);

// Adds what an address stands for: a name, or the value of a constant that has none. `size` is how much of
// it is read, or 0 if only its address is taken.
void layout_describe_target(const Layout *layout, Meaning *meaning, uint64_t address, size_t size);
// Adds a variable's size and initial value, with the pointers in it as their targets.
void layout_describe_value(const Layout *layout, Meaning *meaning, const ElfSymbol *variable);
// Adds the bytes after a label.
void layout_describe_label(const Layout *layout, Meaning *meaning, const ElfSymbol *label);
// Adds the variable that a slot for __tls_get_addr stands for, if the loader knows it by no name.
void layout_describe_thread_local(const Layout *layout, Meaning *meaning, uint64_t slot);
