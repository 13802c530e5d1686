// Expands the macros of the user's own files. A library's macros are unknown here, and stay as they are.
#pragma once

#include "base/map.h"
#include "source/words.h"

typedef enum { TRUTH_NO, TRUTH_MAYBE, TRUTH_YES } Truth;

// Start with `MacroTable table = {.arena = arena}`.
typedef struct {
    Arena *arena;
    Map by_name;
    // Nobody will decide the conditions that stay open. More names then count as undefined, as most are, and
    // so no value is sure enough to compare.
    bool presumes;
    size_t work;
} MacroTable;

// `line` is what follows #define. Unless `certain`, an #if that only the compiler can decide is around it.
void macro_table_define(MacroTable *table, Words line, bool certain);
void macro_table_undefine(MacroTable *table, const char *name, bool certain);
void macro_table_expand(MacroTable *table, Words words, Words *expanded);
// The same, but a macro that has several possible definitions takes the last.
Words macro_table_guess(MacroTable *table, Words words);

// Decides what follows #if. For TRUTH_MAYBE, `rest` is the condition with all that is known filled in, unless
// the table presumes.
Truth macro_table_decide(MacroTable *table, Words condition, const char **rest);
