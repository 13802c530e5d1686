// Expands the macros of the user's own files. A library's macros are unknown here, and stay as they are.
#pragma once

#include "base/map.h"
#include "source/words.h"

typedef enum { TRUTH_NO, TRUTH_MAYBE, TRUTH_YES } Truth;

// Whether code is compiled. With TRUTH_MAYBE, `guard` has the conditions of the nested #ifs, one on each
// line, unless the table presumes.
typedef struct {
    Truth truth;
    const char *guard;
} Liveness;

// Start with `MacroTable table = {.arena = arena}`.
typedef struct {
    Arena *arena;
    Map by_name;
    // Nobody will decide the conditions that stay open. More names then count as undefined, as most are, and
    // so no value is sure enough to compare.
    bool presumes;
    // The compiler reads guards after the whole source, so it cannot be asked about macros that change.
    Map changed_after_use; // those that guards named all the same
    Map spelled_out;       // those for which guards are to give the conditions of their definitions
    size_t work;
    bool passed_unknown; // a macro pasted or passed on an argument that only the compiler can expand
} MacroTable;

// `line` is what follows #define, and `live` says whether the directive counts.
void macro_table_define(MacroTable *table, Words line, Liveness live);
void macro_table_undefine(MacroTable *table, const char *name, Liveness live);
void macro_table_expand(MacroTable *table, Words words, Words *expanded);
// The same, but a macro that has several possible definitions takes the last.
Words macro_table_guess(MacroTable *table, Words words);

// Decides what follows #if. The guard has all that is known filled in.
Liveness macro_table_decide(MacroTable *table, Words condition);
