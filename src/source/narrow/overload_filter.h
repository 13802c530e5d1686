// Keeps out a declaration that a kept name finds but no kept code can select: a specialisation for
// a class that is dropped, an overload that needs an argument of such a class, a member of one.
#pragma once

#include "source/narrow/horizons.h"

// False only if their parameters surely differ.
bool may_be_same_function(const Reach *reach, const Decl *first, const Decl *second);

bool is_filtered(const Decl *decl);
// Whether it is a member such as `template <class T> operator T()`.
bool deduces_conversion(const Reach *reach, const Decl *decl);
// The horizon of the types that it needs: 0 if one is dropped, EVERYWHERE if it needs none.
Horizon filter_horizon(const Reach *reach, const Decl *decl);
// For a function that only argument-dependent lookup finds: that of what its first parameter points to.
// Most arguments may be null or convert to any pointer, so it holds only if each call starts with a sum.
Horizon first_pointer_horizon(const Reach *reach, const Decl *decl);
