// What each of nvcc's two passes must see of a unit.
//
// The device pass keeps all of the user's code but for host functions, since the rest can change a kernel
// without being named. A host function goes if it is no member and no kept code has its name, and else loses
// its body for one that device code cannot have. It stays whole if it may decide which device code is
// emitted: if it names a kernel template, a kernel with internal linkage or a device variable, directly or
// through other functions.
#pragma once

#include "source/narrow/reach.h"

// Changes the selection that gave `whole`. Leaves it, and returns false, where a wrong guess would not be a
// compile error; and if the code reaches a library's kernels, as with Thrust, or its templates of device
// variables.
bool select_device_code(const Reach *whole, bool keeps_user_code, Selection *selection);
bool has_device_code(const TokenList *tokens, const Decl *decl);
// By symbol: something of that name is declared as device code, and may be defined without saying so.
bool *find_device_names(const Outline *outline);
bool is_only_for_device(const Decl *decl);
bool device_code_has_file(const Reach *reach, const bool *hollow);

// By declaration, the functions whose bodies the host pass does without. Each is NULL for none.
typedef struct {
    const bool *copied;      // a library's, which cudafe++ would only check and copy
    const bool *device_only; // the user's, which it would disable; compile/host_source.h checks that it did
} HiddenBodies;

HiddenBodies find_hidden_bodies(const Reach *reach, bool keeps_user_code);
