// Parts the output of `gcc -E -dD [-dI]` into the plain output and the macros that are defined at its end.
#pragma once

#include "base/map.h"

// A macro with this value is an error in #if and shows anywhere else, so its use is always noticed.
#define UNKNOWN_WORD "cuweld_unknown_value"
#define UNKNOWN_VALUE UNKNOWN_WORD " " UNKNOWN_WORD

#define MACROS_FILE "cuweld-macros" // where the directives below say that they stand

// gcc does not print what `#pragma pop_macro` brings back, so these macros' last state is in doubt.
typedef struct {
    Map names;
    bool any; // a name could not be read
} PushedMacros;

// Whether the header may push any.
bool add_pushed_macros(Arena *arena, Bytes header, PushedMacros *pushed);

typedef struct {
    Bytes text;
    Bytes directives; // lead from the predefined macros to the final ones
    Strs unknown;     // the macros that they give UNKNOWN_VALUE
    Strs bound;       // those that need more than macros: a stack of pushed ones, or the source's own file
} MacroState;

MacroState macro_state_read(Arena *arena, Bytes output, const PushedMacros *pushed);
// The macro that a line of that output defines or undefines, or NULL.
const char *changed_macro(Arena *arena, const char *line);
bool names_any_of(Arena *arena, const char *text, Strs macros);
