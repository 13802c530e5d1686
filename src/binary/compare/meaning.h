// What a piece of code or data means, in terms that hold for any build of it.
#pragma once

#include "base/hash.h"
#include "base/map.h"
#include "binary/elf.h"

// How far two things agree, from best to worst. Those in between name what may explain a difference.
typedef enum {
    MATCH_EXACT,
    MATCH_SAME_FILES, // but for the way in which __FILE__ names one file
    MATCH_LEFTOVERS,  // constants of discarded code follow a literal, or seem to
    MATCH_SPELLING,   // of the template arguments in __PRETTY_FUNCTION__
    MATCH_UNUSED,     // only one program exports this weak symbol
    MATCH_FOLDER,     // of a source file, which may be __FILE__ or an ordinary string
    MATCH_ALIGNMENT,
    MATCH_HANDLERS, // the same instructions, with exception handlers for other calls
    MATCH_OPTIMISER,
    MATCH_OTHER_COPY, // of an inline function that units compile in different ways
    MATCH_STRIPPED,   // only one program has names for what it refers to
    MATCH_NONE
} MatchGrade;

static inline MatchGrade match_worse(MatchGrade a, MatchGrade b) { return a > b ? a : b; }

// A constant that has no name. Nothing in the file says where it ends.
typedef struct {
    const char *text; // up to the first NUL; empty if it is no text
    bool is_signature;
    Bytes rest; // what follows, and may belong to it
} Literal;

typedef VEC(Literal) Literals;

typedef struct {
    Arena *arena; // for the literals
    Hasher hasher;
    Literals literals;
    const ElfSymbol *symbol; // the last that was added, or NULL
    const char *name;        // its stable name
} Meaning;

static inline Meaning meaning_begin(Arena *arena) {
    return (Meaning){.arena = arena, .hasher = hash_begin()};
}
// Copies the text, and hashes only its outline: what no other build of the program could change.
void meaning_add_literal(Meaning *meaning, Literal literal);

// What the rest of a program says about its literals.
typedef struct {
    Bytes constants;
    Map units; // the stems of the files that were compiled
} Surroundings;

// For two literals with one outline.
MatchGrade literals_match(Arena *arena, const Literal *pair[2], const Surroundings *surroundings[2]);
