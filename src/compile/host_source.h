// Two changes to the host source that cudafe++ writes.
//
// The bodies of device functions, which it leaves under `#if 0`, go: then an edit inside a kernel leaves
// the text, and so the host object, as it was. cudafe++ is not given the bodies that narrowing takes for
// such; if DEVICE_BODY_MARK is left in the result, that guess was wrong.
//
// A kernel template's stub is specialised for each instance that cicc compiled. The unspecialised stub,
// which would launch nothing, becomes a compile error. That is the check that the device pass, which does
// not see all host code, made every kernel that the host uses.
#pragma once

#include "base/text.h"

// False if there is a kernel template whose stub is not in a known form.
bool host_source_rewrite(Arena *arena, Bytes source, Bytes *rewritten);
// Puts back the bodies that narrowing set aside (source/narrow/narrow.h).
bool host_source_restore_bodies(Arena *arena, Bytes source, Bytes bodies, Bytes *restored);
