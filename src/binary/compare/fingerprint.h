// A linked program as a list of parts, each with a digest that does not depend on where things were placed.
#pragma once

#include "binary/compare/meaning.h"

typedef enum {
    PART_KERNEL,      // or device function; one for each architecture
    PART_DEVICE_DATA, // the initial values of device variables, and device code's strings
    PART_EXPORT,
    PART_INITIALISER, // runs when the program is loaded or ends
    PART_FUNCTION,
    PART_DATA,
    PART_KIND_COUNT
} PartKind;

// What tells a function that was optimised in another way from one that was changed.
typedef struct {
    Digest shape; // the instructions and registers, without what they operate on
    // Sums of digests, so that the order does not count.
    uint64_t operands, fixed_callees, inlinable_callees;
    Strs callees; // in order
    // The optimiser has a say in its operands too, as in a clone that it made for a constant argument.
    bool has_loose_operands;
    Digest without_handlers; // of all but where its calls' exceptions land
    bool is_global;
} CodeOutline;

typedef struct {
    PartKind kind;
    const char *key;    // the same in every build; several parts may share one
    const char *symbol; // as the binary has it
    const char *arch;   // "sm_90" for device parts, else NULL
    uint64_t address;   // of a host function, else 0
    Digest digest;
    Literals literals;       // the digest holds only their outlines
    const CodeOutline *code; // of a host function, else NULL
    MatchGrade if_alone, if_changed;
} Part;

typedef struct {
    VEC(Part) parts;
    Digest image; // of all that is loaded, as it is
    Surroundings surroundings;
    bool is_stripped;
    Strs gaps; // what could not be looked at, and why
} Fingerprint;

// The result does not point into the file. Its parts are sorted by part_order, and then by digest.
bool fingerprint_file(Arena *arena, const char *path, Fingerprint *fingerprint, Error *error);
int part_order(const Part *a, const Part *b);

// The two halves of fingerprint_file.
bool fingerprint_device_code(Arena *arena, const Elf *elf, const char *path, Fingerprint *fingerprint,
                             Error *error);
void fingerprint_host_code(Arena *arena, const Elf *elf, const char *path, Fingerprint *fingerprint);
// Copies the names, and makes the key from them. The result lasts until the next part is added.
Part *fingerprint_add(Fingerprint *fingerprint, PartKind kind, const char *symbol, const char *arch,
                      Meaning *meaning);
