// The instances of kernel templates: how their arguments are spelled, and which a program has.
#pragma once

#include "kernels/program.h"

// Whether an array library calls a number type so, as in "float32".
bool is_dtype_name(const char *name);
// As C++, with one spelling for the usual ways to write the same arguments.
const char *instance_arguments(Arena *arena, const KernelSources *sources, const char *text);
const char *instance_name(Arena *arena, const Program *program, const Instance *instance); // "fill<float>"

// An entry for each template of that name that may take the arguments.
bool program_add_instance(Arena *arena, Program *program, const Instance *instance, Error *error);
// The same for those that its request lists.
bool program_add_listed_instances(Arena *arena, Program *program, Error *error);
// After the build, since an #if that only the compiler could decide may have left a template out.
bool program_check_instances(const Program *program, Error *error);
// The first entry that was built for it, or NULL.
const ProgramEntry *program_find_instance(Arena *arena, const Program *program, const Instance *instance);
// For a program without sources, which lacks the instance. Returns false.
bool program_refuse_instance(Arena *arena, const Program *program, const Instance *instance, Error *error);
