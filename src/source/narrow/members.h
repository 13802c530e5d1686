// Which class members a name may mean. Types are not known, so `x.name` may mean a member of any class;
// these rules set aside the cases where it cannot.
#pragma once

#include "source/narrow/outline.h"

typedef enum {
    USE_ANY,
    USE_VALUE,      // `x.name` with no call: not a function that needs an object
    USE_TYPE,       // `name::`
    USE_EMPTY_CALL, // `x.name()`: not a tensor's operator that needs arguments
    USE_FOREIGN,    // by a library that knows nothing of tensors: not one of their operators
    USE_COUNT
} MemberUse;

// How the name at `at`, in `user`, uses a member.
MemberUse member_use(const Outline *outline, const Decl *user, TokenIndex at);
bool serves(const Outline *outline, const Decl *member, MemberUse use);

typedef struct {
    void (*visit)(void *context, DeclIndex member, Horizon horizon);
    void *context;
    Horizon horizon;
} MemberVisitor;

typedef enum {
    MEMBER_MAYBE,  // those that it may mean were visited
    MEMBER_HIDES,  // it is a member of the user's own class, and so nothing else
    MEMBER_UNKNOWN // it may be a member of any class
} MemberSearch;

// Looks an unqualified name up in the classes around `user` and in their bases.
MemberSearch visit_own_members(const Outline *outline, const Decl *user, Symbol name, MemberVisitor visitor);
// For `Class::name`. False if the class is not known.
bool visit_qualified_member(const Outline *outline, TokenIndex at, const Decl *user, MemberVisitor visitor);

// Whether the `class` or `struct` at `at` starts a definition with bases.
bool has_bases(const Outline *outline, TokenIndex at);
