// The programs that cuweld runs: finding one, asking it something, and telling when it has changed.
#pragma once

#include "host/machine.h"

// ccache and its like, which stand in front of a compiler.
bool is_launcher(const char *program);
// A program by name or path. A launcher's link of that name is passed over for the program behind it.
const char *find_tool(Arena *arena, const Machine *machine, const char *name);

// Runs a tool for its answer, in the C locale and without the variables that add flags.
// True if it ended well; if it could not start, `completed->err` says why.
bool probe_ask(Arena *arena, const Machine *machine, const char *const *argv, Completed *completed);
// For a tool that makes temporary files, which on Windows go to `folder`.
bool probe_ask_in(Arena *arena, const Machine *machine, const char *folder, const char *const *argv,
                  Completed *completed);
// The first line of what a failed tool said that names an error.
const char *first_error_line(Arena *arena, const Completed *completed);

// A key's part for a program. A script's covers the variables it reads, since they may choose what it runs.
void hash_program(Arena *arena, Hasher *hasher, const Machine *machine, const char *program);
void hash_script_variables(Arena *arena, Hasher *hasher, const Machine *machine, const char *program);
bool is_script(const char *program);
// The same for equal files on two machines: no inode, no folder.
void hash_tool(Hasher *hasher, const char *path);
// The cuweld executable that belongs with this code, or NULL.
const char *own_executable(Arena *arena);
