// Tokens that have been through macro expansion, and what the readers of them share.
#pragma once

#include "source/tokens.h"

typedef struct {
    const char *text;
    ScanKind kind;
    bool spaced;  // blank space comes before it
    bool settled; // a macro's name inside its own expansion, which stays as it is
    const char *file;
    const char *guard; // the #if conditions around it that only the compiler can decide, or NULL
} Word;

typedef VEC(Word) Words;

static inline Words words_part(Words words, size_t begin, size_t end) {
    return end > begin ? (Words){words.items + begin, end - begin, 0} : (Words){0};
}

// Both are false past the end.
bool word_is(Words words, size_t at, const char *text);
bool word_is_identifier(Words words, size_t at); // a name, but no keyword or compiler attribute
bool words_have(Words words, const char *text);

// The place after the word at `at`, or after the brackets that it opens.
size_t words_step(Words words, size_t at);
// The same, but it also passes the template arguments that follow a name.
size_t words_step_type(Words words, size_t at);

typedef VEC(Words) WordLists;

// The items of a list of parameters, declarators or template arguments.
WordLists words_split(Arena *arena, Words words);
// Up to an item's default value or initialiser.
Words words_before_value(Words words);

Words words_of(Arena *arena, const char *text);
const char *words_text(Arena *arena, Words words);
