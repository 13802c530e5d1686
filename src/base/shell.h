// Words as a POSIX shell, or on Windows a program's start-up code, reads and writes them. Nothing here
// runs a shell.
#pragma once

#include "base/text.h"

typedef enum { SHELL_POSIX, SHELL_WINDOWS } ShellSyntax;

#define THIS_SHELL (ON_WINDOWS ? SHELL_WINDOWS : SHELL_POSIX)

// Appends the words of `text`, honouring quotes and backslashes and expanding nothing.
// False on a quote that is not closed.
bool shell_split_as(Arena *arena, ShellSyntax syntax, const char *text, Strs *words);
bool shell_split(Arena *arena, const char *text, Strs *words); // as on this machine
// The same, for a line that a tool would have given to a shell: $NAME is taken from `variables`.
// False on anything else that a shell would act on (other expansions, redirections, globs).
bool shell_split_command(Arena *arena, const char *text, Strs variables, Strs *words);

typedef struct {
    const char *arguments; // the text with its operators escaped, so that it is only a list of arguments
    bool has_operators;    // such as ; | > and #, outside quotes and substitutions
    bool expands; // shell_split cannot tell its words: it has a variable, a substitution or a pattern
} ShellText;

// What a POSIX shell would do with the text.
ShellText shell_read(Arena *arena, const char *text);

const char *shell_quote_as(Arena *arena, ShellSyntax syntax, const char *word);
// As on this machine.
const char *shell_quote(Arena *arena, const char *word);
const char *shell_join(Arena *arena, Strs words);

// Commands for a hint, for a POSIX shell or for cmd.exe. `settings` holds names and values in turn.
const char *shell_set_command(Arena *arena, const char *const *settings);
const char *shell_prepend_command(Arena *arena, const char *variable, const char *folders);
