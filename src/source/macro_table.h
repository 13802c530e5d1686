// Expands the macros of the user's own files. A library's macros are unknown here, and stay as they are.
#pragma once

#include "source/words.h"
#include "source/conditions.h"

// Start with `MacroTable table = {.arena = arena}`.
typedef struct {
    Arena *arena;
    Map by_name;
    size_t words_made;
} MacroTable;

// `line` is what follows #define. Unless `certain`, an #if that only the compiler can decide is around it.
void macro_table_define(MacroTable *table, Words line, bool certain);
void macro_table_undefine(MacroTable *table, const char *name, bool certain);
void macro_table_expand(MacroTable *table, Words words, Words *expanded);

// Decides what follows #if. For TRUTH_MAYBE, `rest` is the condition with all that is known filled in.
Truth macro_table_decide(MacroTable *table, Words condition, const char **rest);
